// A function's callers and callees as ribbons. Each side adds up to its cost with callees.
import { BASE, isDiff, sides } from "./data.js";
import { html, svg } from "./dom.js";
import { changeText, costsText, counted, shareText } from "./format.js";
import { changeIn, inclusive, isSignificant } from "./measure.js";
import { LEFT_OUT, ROOT, tree } from "./tree.js";
import { card, functionLink, note } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

/**
 * @typedef {object} Ribbon
 * @property {Child} label
 * @property {number[]} costs
 * @property {Verdict | null} verdict
 * @property {number} largestChange among its frames; the verdict is that frame's
 */

const RIBBON_ROW = 44;
const MOST_RIBBONS = 8;

/** @param {number[]} costs */
function ribbonWeight(costs) {
  return costs.reduce((sum, cost) => sum + Math.abs(cost), 0);
}

/**
 * In recursion the caller is that of the outermost call, and the callee that of the innermost.
 * @param {Measure} measure
 * @param {number} id
 */
function findRibbons(measure, id) {
  const self = sides.map((side) => measure.frames(side));
  /** @type {Map<number, Ribbon>[]} */
  const [callers, callees] = [new Map(), new Map()];
  /** @type {(ribbons: Map<number, Ribbon>, other: number) => Ribbon} */
  const ribbonFor = (ribbons, other) => {
    let ribbon = ribbons.get(other);
    if (ribbon) return ribbon;
    const own = other === id ? "its own code" : other === ROOT ? "no caller" : "";
    const label = own ? html("span", { class: "dim" }, own) : functionLink(other);
    ribbons.set(
      other,
      (ribbon = { label, costs: sides.map(() => 0), verdict: null, largestChange: 0 }),
    );
    return ribbon;
  };
  /** @type {(ribbon: Ribbon, frame: number) => void} */
  const noteVerdict = (ribbon, frame) => {
    const change = isDiff ? changeIn(measure.scaled((side) => inclusive(self[side])[frame])) : 0;
    if (Math.abs(change) <= Math.abs(ribbon.largestChange)) return;
    Object.assign(ribbon, { largestChange: change, verdict: measure.frameVerdict("total", frame) });
  };
  /** @type {Ribbon[]} by frame */
  const through = [];
  for (
    let top = tree.functions.indexOf(id);
    top >= 0;
    top = tree.functions.indexOf(id, tree.ends[top])
  ) {
    const caller = ribbonFor(callers, tree.functions[tree.parents[top]]);
    noteVerdict(caller, top);
    for (let frame = top; frame < tree.ends[top]; frame++) {
      const parent = tree.parents[frame];
      const begins = tree.functions[frame] === id || tree.functions[parent] === id;
      const callee = begins ? ribbonFor(callees, tree.functions[frame]) : through[parent - top];
      through[frame - top] = callee;
      if (begins && tree.functions[frame] !== id) noteVerdict(callee, frame);
      for (const side of sides) {
        caller.costs[side] += self[side][frame];
        callee.costs[side] += self[side][frame];
      }
    }
  }
  const own = ribbonFor(callees, id);
  own.costs = sides.map((side) => measure.storedCost("self", id, side));
  own.verdict = measure.judgement(id)?.verdict ?? null;
  own.largestChange = isDiff ? changeIn(measure.scaled((side) => own.costs[side])) : 0;
  return [callers, callees].map((ribbons) => {
    const missing = sides.map((side) =>
      [...ribbons.values()].reduce(
        (rest, { costs }) => rest - costs[side],
        measure.storedCost("total", id, side),
      ),
    );
    missing.forEach((cost, side) => cost > 0 && (ribbonFor(ribbons, LEFT_OUT).costs[side] += cost));
    return [...ribbons.values()]
      .map((ribbon) => ({ ...ribbon, costs: measure.scaled((side) => ribbon.costs[side]) }))
      .filter(({ costs }) => costs.some(Boolean))
      .sort((a, b) => ribbonWeight(b.costs) - ribbonWeight(a.costs));
  });
}

/**
 * @param {Ribbon[]} ribbons
 * @returns {Ribbon[]}
 */
function withRestJoined(ribbons) {
  if (ribbons.length <= MOST_RIBBONS) return ribbons;
  const rest = ribbons.slice(MOST_RIBBONS - 1);
  const costs = sides.map((side) => rest.reduce((sum, ribbon) => sum + ribbon.costs[side], 0));
  const label = html("span", { class: "dim" }, counted(rest.length, "other"));
  return [...ribbons.slice(0, MOST_RIBBONS - 1), { label, costs, verdict: null, largestChange: 0 }];
}

/**
 * Coloured if one frame that has really changed makes half of the ribbon's change.
 * @param {Ribbon} ribbon
 */
function ribbonStyle({ costs, verdict, largestChange }) {
  const part = largestChange / changeIn(costs);
  return isSignificant(verdict) && part >= 0.5 && part <= 2 ? verdict : "";
}

/**
 * @param {Ribbon[]} ribbons
 * @param {number} height
 * @param {boolean} areCallers
 */
function ribbonPicture(ribbons, height, areCallers) {
  const thickness = RIBBON_ROW - 8;
  const whole = ribbons.reduce((sum, { costs }) => sum + ribbonWeight(costs), 0);
  const [far, near] = areCallers ? [0, 100] : [100, 0];
  let joint = (height - thickness) / 2;
  const paths = ribbons.map((ribbon, i) => {
    const size = (thickness * ribbonWeight(ribbon.costs)) / whole;
    const [start, end] = [
      (height + (2 * i + 1 - ribbons.length) * RIBBON_ROW) / 2,
      joint + size / 2,
    ];
    joint += size;
    const [up, down] = [-1, 1].map((way) => (way * Math.max(size, 1.2)) / 2);
    const d =
      `M${far} ${start + up}C50 ${start + up} 50 ${end + up} ${near} ${end + up}V${end + down}` +
      `C50 ${end + down} 50 ${start + down} ${far} ${start + down}Z`;
    return svg("path", { d, class: ribbonStyle(ribbon) });
  });
  const shape = { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", height };
  return svg("svg", { ...shape, "aria-hidden": "true" }, ...paths);
}

/**
 * @param {Measure} measure
 * @param {number} id
 */
export function flowCard(measure, id) {
  const total = measure.functionCosts("total", id);
  if (!total.some(Boolean)) return null;
  const [callers, callees] = findRibbons(measure, id).map(withRestJoined);
  const height = RIBBON_ROW * Math.max(callers.length, callees.length);
  /** @type {(ribbon: Ribbon) => HTMLElement} */
  const end = (ribbon) => {
    const { label, costs } = ribbon;
    const remark = isDiff
      ? changeText(changeIn(costs), measure.unit)
      : shareText(costs[BASE], total[BASE]);
    const figures = [
      `${costsText(costs, measure.unit)} `,
      html("span", { class: `${ribbonStyle(ribbon)}-text` }, `(${remark})`),
    ];
    return html("li", {}, label, html("small", {}, ...figures));
  };
  const picture = html(
    "div",
    { class: "flow" },
    html("ul", { class: "callers", "aria-label": "Callers" }, ...callers.map(end)),
    ribbonPicture(callers, height, true),
    html("div", { class: "hub" }, costsText(total, measure.unit)),
    ribbonPicture(callees, height, false),
    html("ul", { class: "callees", "aria-label": "Callees" }, ...callees.map(end)),
  );
  const remark = measure.metric.isEstimated && note("These come from estimated stacks.");
  return card("flow", `Callers and callees, by ${measure.name}`, picture, remark);
}
