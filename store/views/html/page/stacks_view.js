// The table of whole stacks: in a diff those that are new, missing, changed or modified, and why.
import { selfCostColumns, verdictColumn } from "./cost_columns.js";
import { BASE, cached, column, data, isDiff, sides } from "./data.js";
import { fill, html } from "./dom.js";
import { pathOf } from "./flame_frames.js";
import { countText, counted } from "./format.js";
import { LongTable, rankedRows } from "./long_table.js";
import { changeIn, measureOf } from "./measure.js";
import { chosenFunction, searchMatches, setState, state } from "./state.js";
import { LEFT_OUT, framesUnder, functionName, reasonText, stackOf, tree } from "./tree.js";
import { functionLink, menu, note } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

const STACK_KINDS = ["same", "new", "missing", "changed", "modified"];
const FRAMES_IN_A_ROW = 24;
const FRAMES_IN_DETAILS = 1000;

const pairingsOf = cached((/** @type {Metric} */ { pairings }) => {
  const [toBase, reasons] = [column(pairings.toBase), column(pairings.reasons)];
  return new Map(
    Array.from(column(pairings.frames), (frame, i) => [
      frame,
      { base: frame + toBase[i], reasons: reasons[i] },
    ]),
  );
});

/**
 * @param {Measure} measure
 * @param {number} frame
 */
function stackKind(measure, frame) {
  return STACK_KINDS[column(measure.metric.marks)[frame] >> 4];
}

/** @param {Measure} measure */
function stackCosts(measure) {
  const stored = sides.map((side) => measure.frames(side, true));
  return (/** @type {number} */ frame) => measure.scaled((side) => stored[side][frame]);
}

/**
 * @param {Measure} measure
 * @param {number} frame
 */
function stackCell(measure, frame) {
  const [leaf, ...callers] = stackOf(frame, FRAMES_IN_A_ROW).map(functionName);
  const rest = html("span", { class: "dim" }, callers.map((name) => ` ← ${name}`).join(""));
  const pairing = measure.hasVerdicts && pairingsOf(measure.metric).get(frame);
  const why = pairing && html("span", { class: "reason" }, reasonText(pairing.reasons));
  return html("span", {}, why, html("span", { class: "name" }, leaf, rest));
}

/**
 * @param {Measure} measure
 * @returns {import("./long_table.js").TableColumn[]}
 */
function stackColumns(measure) {
  const judge = (/** @type {number} */ frame) => ({
    verdict: measure.frameVerdict("self", frame) ?? "same",
  });
  const judged = () => [
    { ...verdictColumn(judge), style: "text spare" },
    {
      id: "kind",
      title: "Kind",
      width: 84,
      style: "text",
      cell: (/** @type {number} */ frame) => stackKind(measure, frame),
      rank: (/** @type {number} */ frame) => -STACK_KINDS.indexOf(stackKind(measure, frame)),
    },
  ];
  return [
    ...selfCostColumns(measure, stackCosts(measure), judge),
    ...(measure.hasVerdicts ? judged() : []),
    {
      id: "stack",
      title: "Stack, innermost first",
      width: 170,
      style: "text wide",
      cell: (frame) => stackCell(measure, frame),
      rank: (frame) => -tree.functions[frame],
    },
  ];
}

/** @param {Measure} measure */
function stackRows(measure) {
  const costsOf = stackCosts(measure);
  const matches = searchMatches();
  const chosen = chosenFunction();
  const filters = [
    ...(matches ? [framesUnder((id) => matches[id] > 0)] : []),
    ...(chosen >= 0 ? [framesUnder((id) => id === chosen)] : []),
  ];
  const stored = sides.map((side) => measure.frames(side, true));
  const wantedKind = STACK_KINDS.includes(state.kind) && state.kind;
  const rows = [];
  for (let frame = 1; frame < tree.size; frame++) {
    if (tree.functions[frame] === LEFT_OUT || !stored.some((costs) => costs[frame])) continue;
    const kind = measure.hasVerdicts && stackKind(measure, frame);
    const isWanted = !kind || (wantedKind ? kind === wantedKind : kind !== "same");
    if (!isWanted) continue;
    const base = (kind === "modified" && pairingsOf(measure.metric).get(frame)?.base) || frame;
    if (filters.every((under) => under[frame] || under[base])) rows.push(frame);
  }
  return rankedRows(rows, (frame) =>
    Math.abs(isDiff ? changeIn(costsOf(frame)) : costsOf(frame)[BASE]),
  );
}

/**
 * @param {string} title
 * @param {number} frame
 * @param {Record<number, string>} names in place of the functions' own
 */
function stackList(title, frame, names) {
  const stack = stackOf(frame);
  const items = stack
    .slice(0, FRAMES_IN_DETAILS)
    .map((id) =>
      html("li", {}, id in names ? html("span", { class: "name" }, names[id]) : functionLink(id)),
    );
  const rest = stack.length - items.length;
  return [
    html("h2", {}, title),
    html("ol", {}, ...items),
    rest > 0 && note(`and ${counted(rest, "more frame")}`),
  ];
}

/**
 * @param {Measure} measure
 * @param {number} frame
 */
function stackDetails(measure, frame) {
  const pairing = measure.hasVerdicts && pairingsOf(measure.metric).get(frame);
  const zoom = () =>
    setState({ view: "flame", inverted: "", zoom: pathOf(stackOf(frame).reverse()) });
  return [
    html(
      "div",
      { class: "controls" },
      html("button", { onclick: zoom }, "Show in the flame graph"),
      html("button", { onclick: () => setState({ stack: "" }) }, "Close"),
    ),
    pairing && note(`Paired across: ${reasonText(pairing.reasons)}`),
    ...stackList(pairing ? "After" : "Stack", frame, {}),
    ...(pairing ? stackList("Before", pairing.base, data.functions.was) : []),
  ];
}

/** @param {Measure} measure */
function kindMenu({ metric: { stacks } }) {
  /** @type {[string, string][]} */
  const kinds = [...STACK_KINDS.slice(1), "same"]
    .filter((kind) => stacks[kind])
    .map((kind) => [kind, `${kind} (${countText(stacks[kind])})`]);
  return menu("Kind", "kind", [["", "all that differ"], ...kinds]);
}

/** @returns {View} */
export function stacksView() {
  const controls = html("div", { class: "controls" });
  const details = html("aside", { id: "stack-details" });
  const table = new LongTable("Stacks", "order", (frame) =>
    setState({ stack: String(frame) }, false),
  );

  function update() {
    const measure = measureOf();
    const frame =
      /^[1-9]\d*$/.test(state.stack) && Number(state.stack) < tree.size ? Number(state.stack) : -1;
    const count = html("span", { role: "status" });
    const isNarrowed = chosenFunction() >= 0 ? " with the selected function" : "";
    fill(
      controls,
      measure.hasVerdicts && kindMenu(measure),
      count,
      html("span", { class: "legend" }, `Self cost in ${measure.name}`),
    );
    fill(details, ...(frame > 0 ? stackDetails(measure, frame) : [])).hidden = frame < 0;
    const inputs = [
      measure.name,
      state.range,
      state.share,
      state.search,
      state.kind,
      state.function,
    ];
    table.show(stackColumns(measure), inputs, () => stackRows(measure), frame);
    const { stacks } = measure.metric;
    const listed =
      measure.hasVerdicts &&
      (stacks[state.kind] ?? stacks.new + stacks.missing + stacks.changed + stacks.modified);
    const isCut =
      data.tree.leftOut > 0 && listed !== table.rows.length && !state.search && !isNarrowed;
    count.textContent =
      counted(table.rows.length, "stack") + isNarrowed + (isCut ? "; the others are left out" : "");
  }

  const both = html("div", { class: "beside" }, table.element, details);
  return { element: html("div", { class: "pane" }, controls, both), update };
}
