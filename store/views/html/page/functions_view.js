// The table of functions, with all metrics side by side.
import { selfCostColumns, summaryColumn, verdictColumn } from "./cost_columns.js";
import { BASE, column, data, isDiff } from "./data.js";
import { fill, html } from "./dom.js";
import { counted, intervalText } from "./format.js";
import { LongTable, rankedRows } from "./long_table.js";
import { VERDICTS, changeIn, measureOf } from "./measure.js";
import { chosenFunction, searchMatches, setState, state } from "./state.js";
import { functionPlace } from "./tree.js";
import { functionLink, menu } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

/**
 * Most important first: as the engine has ranked them, or in a range of time by size.
 * @param {Measure} measure
 */
export function rankedFunctions(measure) {
  const ranking = Array.from(column(measure.metric.ranking));
  if (!measure.inRange) return ranking;
  return rankedRows(ranking, (id) => {
    const costs = measure.functionCosts("self", id);
    return Math.abs(isDiff ? changeIn(costs) : costs[BASE]);
  });
}

/** @param {number} id */
function nameCell(id) {
  const was = data.functions.was[id];
  const place = was ? `was ${was}` : functionPlace(id);
  return html(
    "span",
    { class: "with-place" },
    functionLink(id),
    html("span", { class: "dim" }, place),
  );
}

/**
 * @param {Measure} measure
 * @returns {import("./long_table.js").TableColumn[]}
 */
function functionColumns(measure) {
  const judge = (/** @type {number} */ id) => measure.judgement(id);
  const judged = [
    {
      id: "interval",
      title: "95% interval",
      width: 128,
      style: "number dim spare",
      cell: (/** @type {number} */ id) => intervalText(judge(id), measure.ownUnit),
    },
    verdictColumn(judge),
  ];
  const hasIntervals = !state.share && !["threshold", "none"].includes(measure.metric.method);
  const others = data.metrics
    .filter((metric) => metric !== measure.metric)
    .map((metric) => measureOf(metric));
  return [
    {
      id: "name",
      title: "Function",
      width: innerWidth < 700 ? 170 : 300,
      style: "text wide",
      cell: nameCell,
      rank: (id) => -id,
    },
    ...selfCostColumns(measure, (id) => measure.functionCosts("self", id), judge),
    ...(measure.hasVerdicts ? judged.slice(hasIntervals ? 0 : 1) : []),
    summaryColumn("total", "With callees", measure, (id) => measure.functionCosts("total", id)),
    ...others.map((other) =>
      summaryColumn(
        `metric:${other.name}`,
        other.name + (measure.inRange && !other.inRange ? " (all)" : ""),
        other,
        (id) => other.functionCosts("self", id),
        (id) => other.judgement(id),
      ),
    ),
  ];
}

/** @param {Measure} measure */
function functionRows(measure) {
  const matches = searchMatches();
  const verdict = measure.hasVerdicts && VERDICTS.find((each) => each === state.verdict);
  const measures = measure.inRange ? [measure] : data.metrics.map((metric) => measureOf(metric));
  return rankedFunctions(measure).filter(
    (id) =>
      (!matches || matches[id]) &&
      (!verdict || measure.judgement(id)?.verdict === verdict) &&
      measures.some((each) => each.functionCosts("total", id).some(Boolean)),
  );
}

/** @returns {View} */
export function functionsView() {
  const controls = html("div", { class: "controls" });
  const table = new LongTable("Functions", "sort", (id, isConfirmed) =>
    setState({ function: String(id), ...(isConfirmed && { view: "function" }) }, isConfirmed),
  );

  function update() {
    const measure = measureOf();
    const count = html("span", { role: "status" });
    /** @type {[string, string][]} */
    const verdicts = VERDICTS.map((verdict) => [verdict, verdict]);
    const what = `${isDiff ? "Self cost" : "Cost"} in ${measure.name}`;
    const rest =
      data.metrics.length > 1
        ? `, then ${isDiff ? "the change in " : ""}self cost in the other metrics`
        : "";
    fill(
      controls,
      measure.hasVerdicts && menu("Verdict", "verdict", [["", "any"], ...verdicts.reverse()]),
      count,
      html("span", { class: "legend" }, what + rest),
    );
    const inputs = [measure.name, state.range, state.share, state.search, state.verdict];
    table.show(functionColumns(measure), inputs, () => functionRows(measure), chosenFunction());
    count.textContent = counted(table.rows.length, "function");
  }

  return { element: html("div", { class: "pane" }, controls, table.element), update };
}
