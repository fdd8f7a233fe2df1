// The columns of costs that the tables of functions and of stacks share.
import { BASE, isDiff, sideName, sides } from "./data.js";
import { html } from "./dom.js";
import { amountText, changeText, growthText, shareText } from "./format.js";
import { VERDICTS, changeIn, isSignificant } from "./measure.js";
import { bar, verdictBadge } from "./widgets.js";

/** @typedef {import("./long_table.js").TableColumn} TableColumn */
/** @typedef {import("./measure.js").Measure} Measure */
/** @typedef {(row: number) => Judgement | {verdict: Verdict} | null} Judge */

/**
 * Coloured only if the change is real. The title has all digits.
 * @param {string} text
 * @param {number} value
 * @param {Verdict} [verdict]
 */
export function figure(text, value, verdict) {
  const style = isSignificant(verdict) ? `${verdict}-text` : value ? null : "dim";
  return html("span", { class: style, title: Number(value.toPrecision(15)) }, text);
}

/**
 * A cost, or in a diff its change.
 * @param {string} id
 * @param {string} title
 * @param {Measure} measure
 * @param {(row: number) => number[]} costsOf
 * @param {Judge} [judge]
 * @returns {TableColumn}
 */
export function summaryColumn(id, title, measure, costsOf, judge) {
  const valueOf = (/** @type {number} */ row) =>
    isDiff ? changeIn(costsOf(row)) : costsOf(row)[BASE];
  const textOf = isDiff ? changeText : amountText;
  return {
    id,
    title,
    width: Math.min(170, Math.max(96, 32 + 7.2 * title.length)),
    cell: (row) => figure(textOf(valueOf(row), measure.unit), valueOf(row), judge?.(row)?.verdict),
    rank: valueOf,
  };
}

/**
 * @param {Measure} measure
 * @param {(row: number) => number[]} costsOf
 * @param {Judge} judge
 * @returns {TableColumn[]}
 */
export function selfCostColumns(measure, costsOf, judge) {
  if (!isDiff) {
    const whole = measure.shownWhole(BASE);
    /** @type {TableColumn["cell"]} */
    const cell = (row) => {
      const [cost] = costsOf(row);
      return html("span", { class: "with-bar" }, bar(cost / whole), shareText(cost, whole));
    };
    return [
      summaryColumn("self", "Self", measure, costsOf),
      { id: "share", title: "Share", width: 130, style: "number spare", cell },
    ];
  }
  return [
    ...sides.map((side) => ({
      id: sideName(side).toLowerCase(),
      title: sideName(side),
      width: 90,
      style: "number spare",
      cell: (/** @type {number} */ row) =>
        figure(amountText(costsOf(row)[side], measure.unit), costsOf(row)[side]),
      rank: (/** @type {number} */ row) => costsOf(row)[side],
    })),
    summaryColumn("change", "Change", measure, costsOf, judge),
    {
      id: "growth",
      title: "Relative",
      width: 88,
      style: "number spare",
      cell: (row) => growthText(costsOf(row)[BASE], changeIn(costsOf(row))),
      rank: (row) => changeIn(costsOf(row)) / Math.abs(costsOf(row)[BASE]),
    },
  ];
}

/**
 * @param {Judge} judge
 * @returns {TableColumn}
 */
export function verdictColumn(judge) {
  return {
    id: "verdict",
    title: "Verdict",
    width: 92,
    style: "text",
    cell: (row) => verdictBadge(judge(row)),
    rank: (row) => VERDICTS.indexOf(judge(row)?.verdict ?? "same"),
  };
}
