// Why it got worse, and which functions DiffKemp found to have changed.
import { figure } from "./cost_columns.js";
import { data } from "./data.js";
import { html } from "./dom.js";
import { changeText, shareText } from "./format.js";
import { rankedRows } from "./long_table.js";
import { changeIn } from "./measure.js";
import { chosenMetric } from "./state.js";
import { card, functionLink, note, plainTable } from "./widgets.js";

const MOST_SEMANTIC_ROWS = 200;

/** @param {number} id */
export function semanticRemark(id) {
  const mark = data.semantic?.marks[id];
  return mark && `DiffKemp: ${mark}`;
}

/** @param {Cause} cause */
function causePlace({ file, first_line: first, last_line: last, commit, subject, author }) {
  const lines = first === null ? "" : first === last ? `:${first}` : `:${first}-${last}`;
  // Git's paths are short; those of debug information start at the root.
  const path = file?.replace(/^\/.*\//, "");
  return [path && path + lines, commit && `${commit.slice(0, 10)} “${subject}” (${author})`];
}

/**
 * @param {Cause} cause
 * @param {string} unit
 */
function causeItem(cause, unit) {
  const facts = [
    `${changeText(cause.change, unit)}${cause.verdict === "worse" ? "" : ", may be noise"}`,
    ...causePlace(cause),
    semanticRemark(cause.id),
  ];
  return html(
    "li",
    {},
    html("b", { class: `${cause.verdict}-text` }, shareText(cause.share, 1)),
    functionLink(cause.id),
    html("div", {}, html("p", {}, cause.reason), note(facts.filter(Boolean).join(" · "))),
  );
}

export function causesCard() {
  const explanation = /** @type {Metric | undefined} */ (chosenMetric())?.explanation;
  if (!explanation?.causes.length) return null;
  const { causes, notes, regression, unit } = explanation;
  return card(
    "causes",
    regression ? "Why it got worse" : "What may have got worse",
    html("ol", {}, ...causes.map((cause) => causeItem(cause, unit))),
    notes.length > 0 && note(notes.join(" ")),
  );
}

/** @param {import("./measure.js").Measure} measure */
export function semanticCard(measure) {
  if (!data.semantic) return null;
  const { marks, caveat } = data.semantic;
  const changeOf = (/** @type {number} */ id) => changeIn(measure.functionCosts("total", id));
  const ids = rankedRows(Object.keys(marks).map(Number), (id) => Math.abs(changeOf(id)));
  const rows = [...ids]
    .slice(0, MOST_SEMANTIC_ROWS)
    .map((id) => [
      functionLink(id),
      figure(changeText(changeOf(id), measure.unit), changeOf(id)),
      marks[id],
    ]);
  /** @type {import("./widgets.js").Heading[]} */
  const headings = [
    ["Function", "fills"],
    ["With callees", "number"],
    ["DiffKemp", "wraps"],
  ];
  return card(
    "semantic",
    "Semantic changes",
    rows.length > 0 && plainTable(headings, rows),
    ids.length > rows.length && note(`${ids.length - rows.length} more changed less in cost.`),
    note(caveat),
  );
}
