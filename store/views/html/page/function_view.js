// All that is known of one function.
import { semanticRemark } from "./causes.js";
import { historyCard, runsCard } from "./charts.js";
import { figure } from "./cost_columns.js";
import { BASE, column, data, isDiff } from "./data.js";
import { fill, html } from "./dom.js";
import { flowCard } from "./flow.js";
import {
  amountText,
  changeText,
  costsText,
  growthText,
  intervalText,
  shareText,
} from "./format.js";
import { rankedFunctions } from "./functions_view.js";
import { changeIn, measureOf } from "./measure.js";
import { sourceCard } from "./source.js";
import { chosenFunction, searchMatches } from "./state.js";
import { functionName, functionPlace, reasonText } from "./tree.js";
import { card, functionLink, note, plainTable, verdictBadge } from "./widgets.js";

/**
 * @param {import("./measure.js").Measure} measure
 * @param {number} id
 * @returns {Child[]}
 */
function costCells(measure, id) {
  const { unit } = measure;
  const [self, total] = [measure.functionCosts("self", id), measure.functionCosts("total", id)];
  const name = measure.name + (measureOf().inRange && !measure.inRange ? " (whole runs)" : "");
  if (!isDiff) {
    const whole = measure.shownWhole(BASE);
    return [
      name,
      ...[self, total].flatMap(([cost]) => [
        figure(amountText(cost, unit), cost),
        shareText(cost, whole),
      ]),
    ];
  }
  const judgement = measure.judgement(id);
  return [
    name,
    ...self.map((cost) => figure(amountText(cost, unit), cost)),
    figure(changeText(changeIn(self), unit), changeIn(self), judgement?.verdict),
    growthText(self[BASE], changeIn(self)),
    intervalText(judgement, measure.ownUnit),
    verdictBadge(judgement),
    costsText(total, unit),
  ];
}

/** @param {number} id */
function costsCard(id) {
  const number = (/** @type {string} */ title) =>
    /** @type {[string, string]} */ ([title, "number"]);
  /** @type {import("./widgets.js").Heading[]} */
  const headings = isDiff
    ? [
        ...["Self before", "After", "Change", "Relative"].map(number),
        ["95% interval", "number dim"],
        ["Verdict", ""],
        number("With callees"),
      ]
    : ["Self", "Share", "With callees", "Share"].map(number);
  const measures = data.metrics
    .map((metric) => measureOf(metric))
    .filter(
      (measure) => measure === measureOf() || measure.functionCosts("total", id).some(Boolean),
    );
  return card(
    "costs",
    "Costs",
    plainTable(
      [["Metric", ""], ...headings],
      measures.map((each) => costCells(each, id)),
    ),
  );
}

/** @param {import("./measure.js").Measure} measure */
function matchingLinks(measure) {
  const matches = searchMatches();
  if (!matches) return null;
  const links = rankedFunctions(measure)
    .filter((id) => matches[id])
    .slice(0, 8)
    .map(functionLink);
  const label = html("span", { class: "dim" }, links.length ? "Go to" : "No function matches");
  return html("div", { class: "controls" }, label, ...links);
}

/** @returns {View} */
export function functionView() {
  const element = html("div", { class: "sheet" });

  function update() {
    const measure = measureOf();
    const id = chosenFunction() >= 0 ? chosenFunction() : rankedFunctions(measure)[0];
    const was = data.functions.was[id];
    const reasons = reasonText(column(data.functions.reasons)[id]);
    const remarks = [
      functionPlace(id),
      was && `was ${was}`,
      reasons && `paired across: ${reasons}`,
      semanticRemark(id),
    ];
    const charts = [runsCard(measure, id), historyCard(measure, id)];
    const source = sourceCard(measure, id);
    fill(
      element,
      matchingLinks(measure),
      html(
        "div",
        { class: "headline" },
        html("h1", { class: "name" }, functionName(id)),
        html("p", {}, remarks.filter(Boolean).join(" · ")),
      ),
      costsCard(id),
      flowCard(measure, id),
      charts.some(Boolean) && html("div", { class: "pair" }, ...charts),
      source,
      !source &&
        data.listingsAreCut &&
        note("The page has source lines only for the functions that rank highest."),
    );
  }

  return { element, update };
}
