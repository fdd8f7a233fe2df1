// Small parts that several views use. A control has an id, by which it gets the focus back.
import { html } from "./dom.js";
import { counted } from "./format.js";
import { setState, state } from "./state.js";
import { functionName } from "./tree.js";

/** @typedef {import("./state.js").State} State */

/**
 * Buttons of which one is pressed. The first is the default.
 * @param {string} label
 * @param {keyof State} key
 * @param {[value: string, text: string][]} choices
 * @param {Partial<State>} alongside
 */
export function switcher(label, key, choices, alongside = {}) {
  const chosen = choices.find(([value]) => value === state[key]) ?? choices[0];
  const buttons = choices.map((choice) =>
    html(
      "button",
      {
        id: `${key}-${choice[0]}`,
        "aria-pressed": String(choice === chosen),
        onclick: () => setState({ [key]: choice[0], ...alongside }),
      },
      choice[1],
    ),
  );
  return html("div", { class: "switcher", role: "group", "aria-label": label }, ...buttons);
}

/**
 * @param {string} label
 * @param {keyof State} key
 * @param {[value: string, text: string][]} choices
 */
export function menu(label, key, choices) {
  const options = choices.map(([value, text]) =>
    html("option", { value, selected: value === state[key] }, text),
  );
  const onchange = () => setState({ [key]: select.value });
  const select = html("select", { id: key, onchange }, ...options);
  return html("label", { class: "menu" }, html("span", {}, label), select);
}

/** @param {Judgement | {verdict: Verdict, more_runs?: undefined} | null} judgement */
export function verdictBadge(judgement) {
  if (!judgement) return "";
  const { verdict, more_runs: runs } = judgement;
  const title = runs ? `About ${counted(runs, "more run")} a side would settle it` : null;
  return html("span", { class: `verdict ${verdict}`, title }, verdict);
}

/** @param {number} id */
export function functionLink(id) {
  const name = functionName(id);
  if (id < 0) return html("span", { class: "name dim" }, name);
  const onclick = () => setState({ view: "function", function: String(id) });
  return html("button", { class: "link name", title: name, onclick }, name);
}

/**
 * @param {number} part from 0 to 1
 * @param {string} kind
 */
export function bar(part, kind = "") {
  const style = `width: ${Math.min(100, Math.abs(100 * part) || 0).toFixed(1)}%`;
  return html("span", { class: "bar" }, html("span", { class: kind, style }));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} content
 */
export function card(id, title, ...content) {
  return html("section", { class: "card", id }, html("h2", {}, title), ...content);
}

/** @param {Child[]} content */
export function note(...content) {
  return html("p", { class: "note" }, ...content);
}

/**
 * @param {string} colour
 * @param {Child} label
 */
export function swatch(colour, label) {
  return html("span", { class: "swatch" }, html("i", { style: `background: ${colour}` }), label);
}

/** @typedef {[title: string, style: string]} Heading */

/**
 * A short table. The style of a heading is the class of its column's cells.
 * @param {Heading[]} headings
 * @param {Child[][]} rows
 */
export function plainTable(headings, rows) {
  const head = headings.map(([title, style]) => html("th", { class: style, scope: "col" }, title));
  const body = rows.map((cells) =>
    html("tr", {}, ...cells.map((cell, i) => html("td", { class: headings[i][1] }, cell))),
  );
  const table = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...head)),
    html("tbody", {}, ...body),
  );
  return html("div", { class: "scrolls" }, table);
}
