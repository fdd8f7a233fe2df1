// A function's self cost in each run, and from commit to commit.
import { column, data, isDiff, reals, sideName } from "./data.js";
import { html, svg } from "./dom.js";
import { amountText, dateText, roundTicks } from "./format.js";
import { VERDICTS, isSignificant, ranksOf } from "./measure.js";
import { card, note } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

/**
 * @param {number} x in percent
 * @param {number} y
 * @param {string} style
 * @param {string} title
 */
function dot(x, y, style, title) {
  return svg("circle", { cx: `${x}%`, cy: y, r: 4.5, class: style }, svg("title", {}, title));
}

/**
 * @param {[x: number, y: number]} from with x in percent
 * @param {[x: number, y: number]} to
 * @param {string} style
 */
function stroke([x1, y1], [x2, y2], style) {
  return svg("line", { x1: `${x1}%`, y1, x2: `${x2}%`, y2, class: style });
}

/**
 * @param {Measure} measure
 * @param {number} id
 */
export function runsCard({ metric, name, ownUnit }, id) {
  const rank = ranksOf(metric)[id];
  const bySide = (metric.runs ?? []).map(({ count, costs }) =>
    Array.from(reals(costs).subarray(rank * count, (rank + 1) * count)),
  );
  const all = bySide.flat();
  if (!all.some(Boolean) || bySide.some((costs) => !costs.length)) return null;
  const [least, most] = [
    all.reduce((a, b) => Math.min(a, b)),
    all.reduce((a, b) => Math.max(a, b)),
  ];
  const margin = Math.max((most - least) * 0.15, Math.abs(most) * 0.02);
  const [low, high] = [least < 0 ? least - margin : Math.max(0, least - margin), most + margin];
  const xOf = (/** @type {number} */ cost) => (100 * (cost - low)) / (high - low);
  const bottom = 44 * bySide.length;
  const axis = roundTicks(low, high, 4).flatMap((tick) => [
    stroke([xOf(tick), 0], [xOf(tick), bottom], "grid"),
    svg(
      "text",
      { x: `${xOf(tick)}%`, y: bottom + 15, "text-anchor": "middle" },
      amountText(tick, ownUnit),
    ),
  ]);
  const rows = bySide.flatMap((costs, side) => {
    const y = 22 + 44 * side;
    const mean = xOf(costs.reduce((a, b) => a + b) / costs.length);
    return [
      svg("text", { x: -12, y: y + 4, "text-anchor": "end" }, isDiff ? sideName(side) : "Runs"),
      stroke([mean, y - 17], [mean, y + 17], "mean"),
      ...costs.map((cost, run) =>
        dot(xOf(cost), y + 7 * ((run % 3) - 1), "run", amountText(cost, ownUnit)),
      ),
    ];
  });
  const picture = svg(
    "svg",
    { class: "chart", height: bottom + 20, role: "img", "aria-label": "Runs" },
    ...axis,
    ...rows,
  );
  return card(
    "runs",
    `Self cost in each run, in ${name}`,
    picture,
    note("A dot is a run, and the line is their mean."),
  );
}

/**
 * @param {Measure} measure
 * @param {number} id
 */
export function historyCard({ metric: { history }, name, ownUnit }, id) {
  const series = history?.functions.find((each) => each.name === data.functions.names[id]);
  const costs = series ? Array.from(reals(series.costs)) : [];
  if (!history || !series || !costs.some(Boolean)) return null;
  const steps = Array.from(column(series.steps), (step) => VERDICTS[step]);
  const [low, high, bottom] = [Math.min(0, ...costs), Math.max(0, ...costs) * 1.1, 110];
  const yOf = (/** @type {number} */ cost) => bottom - (bottom * (cost - low)) / (high - low);
  /** @type {[number, number][]} */
  const places = costs.map((cost, i) => [2 + (96 * i) / (costs.length - 1), yOf(cost)]);
  const labels = history.points.map(({ commit, date }) => commit?.slice(0, 8) ?? dateText(date));
  const describe = (/** @type {number} */ i) =>
    [labels[i], history.points[i].subject].filter(Boolean).join(" ");
  const picture = svg(
    "svg",
    { class: "chart", height: bottom + 22, role: "img", "aria-label": "History" },
    ...roundTicks(low, high, 4).flatMap((tick) => [
      stroke([0, yOf(tick)], [100, yOf(tick)], "grid"),
      svg("text", { x: -8, y: yOf(tick) + 4, "text-anchor": "end" }, amountText(tick, ownUnit)),
    ]),
    ...places.slice(1).map((place, i) => stroke(places[i], place, "trend")),
    ...places.map(([x, y], i) =>
      dot(x, y, steps[i], `${describe(i)}: ${amountText(costs[i], ownUnit)}`),
    ),
    svg("text", { x: 0, y: bottom + 18 }, labels[0]),
    svg("text", { x: "100%", y: bottom + 18, "text-anchor": "end" }, labels[labels.length - 1]),
  );
  const remarks = steps.map(
    (step, i) =>
      isSignificant(step) &&
      note(html("span", { class: `${step}-text` }, `Got ${step}`), ` at ${describe(i)}`),
  );
  const title = `History of ‘${history.name}’ by ${history.isByDate ? "date" : "commit"}, in ${name}`;
  return card("history", title, picture, ...remarks);
}
