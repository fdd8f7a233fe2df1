// The first screen: what changed, by how much, whether it is real, and where.
import { causesCard, semanticCard } from "./causes.js";
import { environmentCard, errorsCard, lossCard } from "./circumstances.js";
import { figure } from "./cost_columns.js";
import { BASE, column, data, isDiff, metricName } from "./data.js";
import { fill, html } from "./dom.js";
import { flameView } from "./flame_view.js";
import {
  amountText,
  changeText,
  costsText,
  countText,
  counted,
  growthText,
  intervalText,
  shareText,
} from "./format.js";
import { rankedFunctions } from "./functions_view.js";
import { rankedRows } from "./long_table.js";
import { VERDICTS, changeIn, isSignificant, measureOf } from "./measure.js";
import { chosenMetric, metricNamed, setState } from "./state.js";
import { bar, card, functionLink, note, plainTable, verdictBadge } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

const LEADING_FUNCTIONS = 5;

/** @param {MetricSummary} metric */
function verdictTitle({ name, unit, verdict, base, target }) {
  const change = changeIn([base, target]);
  const growth = base && target ? growthText(base, change) : changeText(change, unit);
  if (unit === "%") return `Shares of ${name}`;
  if (verdict === "same") return `No change in ${name}`;
  if (verdict === "unclear") return `No clear change in ${name}: ${growth} may be noise`;
  return html(
    "span",
    {},
    `${name} got `,
    html("span", { class: `${verdict}-text` }, `${verdict}: ${growth}`),
  );
}

/** @param {Metric} metric */
function verdictCounts(metric) {
  const counts = VERDICTS.map(() => 0);
  for (const verdict of column(metric.verdicts)) counts[verdict]++;
  const [worse, better] = [counts[VERDICTS.indexOf("worse")], counts[VERDICTS.indexOf("better")]];
  if (!worse && !better) return "No function has clearly changed.";
  return `${counted(worse, "function")} got worse, and ${countText(better)} better.`;
}

function headline() {
  const chosen = /** @type {Metric | undefined} */ (chosenMetric());
  const metric = data.summary.metrics[chosen?.index ?? 0];
  const { name, unit } = metric;
  if (!isDiff) {
    const title = html("h1", {}, `${name}: ${amountText(metric.total, unit)}`);
    const runs =
      data.summary.runs.length > 1
        ? "Each figure is the mean of the runs that have its metric."
        : "";
    return html("div", { class: "headline" }, title, runs && html("p", {}, runs));
  }
  const interval = intervalText(metric, unit);
  const sentences = [
    unit !== "%" &&
      costsText([metric.base, metric.target], unit) +
        (interval ? `; the 95% interval of the change is ${interval}.` : "."),
    chosen && verdictCounts(chosen),
    metric.more_runs && `About ${counted(metric.more_runs, "more run")} a side would settle it.`,
  ];
  return html(
    "div",
    { class: "headline" },
    html("h1", {}, verdictTitle(metric)),
    html("p", {}, sentences.filter(Boolean).join(" ")),
  );
}

/** @param {string} name */
function metricCell(name) {
  if (!metricNamed(name) || data.metrics.length < 2) return name;
  const isChosen = name === metricName(chosenMetric());
  const onclick = () => setState({ metric: name });
  return html(
    "button",
    { id: `choose-${name}`, class: "link", "aria-current": String(isChosen), onclick },
    name,
  );
}

function metricsCard() {
  const { metrics, unpaired_metrics: unpaired = [] } = data.summary;
  if (!isDiff) {
    const rows = metrics.map(({ name, unit, total }) => [
      metricCell(name),
      figure(amountText(total, unit), total),
    ]);
    return card(
      "metrics",
      "Totals",
      plainTable(
        [
          ["Metric", ""],
          ["Total", "number"],
        ],
        rows,
      ),
    );
  }
  const rows = metrics.map((metric) => {
    const { name, unit, base, target, verdict } = metric;
    const change = changeIn([base, target]);
    return [
      metricCell(name),
      ...[base, target].map((cost) => figure(amountText(cost, unit), cost)),
      figure(growthText(base, change), change, verdict),
      intervalText(metric, unit) || (metric.low === null ? "" : "exact"),
      verdictBadge(metric),
    ];
  });
  const oneSided = unpaired.map(({ name, unit, base, target }) => [
    name,
    ...[base, target].map((cost) => (cost === null ? "–" : amountText(cost, unit))),
    ...["", "", ""],
  ]);
  /** @type {import("./widgets.js").Heading[]} */
  const headings = [
    ["Metric", ""],
    ["Before", "number spare"],
    ["After", "number spare"],
    ["Change", "number"],
    ["95% interval", "number dim"],
    ["Verdict", ""],
  ];
  return card(
    "metrics",
    "Verdict by metric",
    plainTable(headings, [...rows, ...oneSided]),
    methodNote(),
  );
}

function methodNote() {
  const metric = /** @type {Metric | undefined} */ (chosenMetric());
  if (metric?.isAdjusted)
    return note("Whole runs varied in speed; the verdicts on functions leave that out.");
  return (
    metric?.method === "counting" &&
    note("Verdicts allow for sampling noise, not for noise between runs; try --repeat 5.")
  );
}

/** @param {Measure} measure */
function costliestCard(measure) {
  const whole = measure.shownWhole(BASE);
  const rows = rankedFunctions(measure)
    .slice(0, LEADING_FUNCTIONS + 2)
    .map((id) => ({ id, cost: measure.functionCosts("self", id)[BASE] }))
    .filter(({ cost }) => cost)
    .map(({ id, cost }) => [
      functionLink(id),
      figure(amountText(cost, measure.unit), cost),
      html("span", { class: "with-bar" }, bar(cost / whole), shareText(cost, whole)),
    ]);
  const table = plainTable(
    [
      ["Function", "fills"],
      ["Self", "number"],
      ["Share", "number"],
    ],
    rows,
  );
  return (
    rows.length > 0 &&
    card("leaders", `Costliest functions${measure.inRange ? " in the range" : ""}`, table)
  );
}

/** @param {Measure} measure */
function changesCard(measure) {
  const changeOf = (/** @type {number} */ id) => changeIn(measure.functionCosts("self", id));
  const ranked = rankedFunctions(measure).filter(changeOf);
  const bySize = (/** @type {number[]} */ ids) => rankedRows(ids, (id) => Math.abs(changeOf(id)));
  const clear = ranked
    .slice(0, LEADING_FUNCTIONS)
    .filter((id) => isSignificant(measure.judgement(id)?.verdict));
  // A large change belongs to the story even if it is not certain.
  const floor = clear.length ? Math.abs(changeOf(clear[0])) / 2 : 0;
  const large = bySize(ranked).filter(
    (id) => !clear.includes(id) && Math.abs(changeOf(id)) >= floor,
  );
  const shown = bySize([...clear, ...large.slice(0, clear.length ? 2 : LEADING_FUNCTIONS)]);
  if (!shown.length) return null;
  const largest = Math.max(...shown.map((id) => Math.abs(changeOf(id))));
  const rows = shown.map((id) => {
    const verdict = measure.judgement(id)?.verdict;
    const change = changeOf(id);
    return [
      functionLink(id),
      html(
        "span",
        { class: "with-bar" },
        bar(change / largest, verdict),
        figure(changeText(change, measure.unit), change, verdict),
      ),
      growthText(measure.functionCosts("self", id)[BASE], change),
      verdictBadge(measure.judgement(id)),
    ];
  });
  const together = shown.reduce((sum, id) => sum + changeOf(id), 0);
  const overall = changeIn([0, 1].map((side) => measure.shownWhole(side)));
  const inUnit = (/** @type {number} */ change) => changeText(change, measure.unit);
  return card(
    "leaders",
    clear.length
      ? "Where the cost changed"
      : `Largest differences, ${measure.inRange ? "in the range" : "none of them clear"}`,
    plainTable(
      [
        ["Function", "fills"],
        ["Change in self cost", "number"],
        ["Relative", "number spare"],
        ["Verdict", ""],
      ],
      rows,
    ),
    measure.unit !== "%" && note(`Together ${inUnit(together)}, of ${inUnit(overall)} in all.`),
  );
}

/** @returns {View} */
export function overview() {
  const answer = html("div", { class: "answer" });
  const graph = data.metrics.length ? flameView() : null;

  function update() {
    const leaders = graph && (isDiff ? changesCard : costliestCard)(measureOf());
    fill(
      answer,
      headline(),
      graph && !measureOf().inRange && causesCard(),
      html("div", { class: "pair" }, metricsCard(), leaders),
      graph && semanticCard(measureOf()),
      errorsCard(),
      html("div", { class: "pair" }, environmentCard(), lossCard()),
    );
    graph?.update();
  }

  const picture = graph && html("section", { class: "card picture" }, graph.element);
  return { element: html("div", { class: "sheet" }, answer, picture), update };
}
