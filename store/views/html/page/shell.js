// What surrounds the views: the tabs, the choices that all share, and the keys.
import { leftOutText } from "./circumstances.js";
import { data, isDiff, metricName, profiles } from "./data.js";
import { fill, hideTooltip, html } from "./dom.js";
import { flameView } from "./flame_view.js";
import { momentText } from "./format.js";
import { functionView } from "./function_view.js";
import { functionsView } from "./functions_view.js";
import { loopsView } from "./loops_view.js";
import { measureOf } from "./measure.js";
import { overview } from "./overview.js";
import { stacksView } from "./stacks_view.js";
import { chosenFunction, chosenRange, setState, state } from "./state.js";
import { timeView } from "./time_view.js";
import { functionLink, menu, switcher } from "./widgets.js";

/** @typedef {{id: string, title: string, create: () => View, view?: View, scrollTop?: number}} Tab */

/** @returns {Tab[]} those that have data */
function presentTabs() {
  const ofStacks = [
    { id: "flame", title: "Flame graph", create: flameView },
    { id: "functions", title: "Functions", create: functionsView },
    { id: "stacks", title: "Stacks", create: stacksView },
    { id: "function", title: "Details", create: functionView },
  ];
  return [
    { id: "", title: "Overview", create: overview },
    ...(data.metrics.length ? ofStacks : []),
    ...(data.activity || data.heap ? [{ id: "time", title: "Time", create: timeView }] : []),
    ...(data.surveys.length ? [{ id: "loops", title: "Loops", create: loopsView }] : []),
  ];
}

/**
 * @param {string} id
 * @param {Child} content
 * @param {Partial<import("./state.js").State>} cleared
 */
function chip(id, content, cleared) {
  const close = html(
    "button",
    { "aria-label": `Clear the ${id}`, onclick: () => setState(cleared) },
    "×",
  );
  return html("span", { class: "chip", id: `chosen-${id}` }, content, close);
}

/** @param {[number, number]} range */
function rangeRemarks(range) {
  const measure = measureOf();
  const timed = data.activity?.costs[measure.metric.index];
  if (!timed) return [`${measure.name} has no times, so it is shown for whole runs.`];
  const option = `--time ${range.map((time) => momentText(time, range[1])).join("..")}`
    .replace(/ (?=\D?s)/g, "")
    .replace(/µ/g, "u");
  return [
    timed.isByEvents && "Costs in a range are estimated from the events.",
    isDiff &&
      `A range has no verdicts${timed.isByEvents ? "" : `; ‘perun diff ${option}’ gives them`}.`,
    data.tree.leftOut > 0 && "In a range, functions lack the cost of frames that are left out.",
  ];
}

/** @param {Tab} tab */
function remarksFor({ id }) {
  const range = chosenRange();
  const filtered = data.filters && `Filtered with ${data.filters}.`;
  if (id === "loops") return `${filtered} ${range ? "Loops are of whole runs." : ""}`.trim();
  if (!data.metrics.length || id === "time") return filtered;
  return [
    filtered,
    id &&
      !range &&
      measureOf().metric.isAdjusted &&
      "Whole runs varied in speed; verdicts and intervals leave that out.",
    ...(range ? rangeRemarks(range) : []),
    range && !id && "The headline and the totals are of whole runs.",
    isDiff &&
      state.share &&
      !range &&
      "Verdicts are of costs; ‘perun diff --shares’ judges shares.",
    ["flame", "stacks"].includes(id) &&
      measureOf().metric.isEstimated &&
      "Stacks are estimated from caller-callee edges.",
    ["flame", "stacks"].includes(id) && leftOutText(),
  ]
    .filter(Boolean)
    .join(" ");
}

export class Shell {
  constructor() {
    this.tabs = presentTabs();
    this.darkness = matchMedia("(prefers-color-scheme: dark)");
    this.search = html("input", {
      id: "search",
      type: "search",
      placeholder: "Search functions  /",
      "aria-label": "Search functions, by text or regular expression",
      oninput: () => setState({ search: this.search.value }, false),
    });
    this.nav = html("nav", { "aria-label": "Views" });
    this.choices = html("div", { class: "choices" });
    this.chips = html("div", { class: "choices" });
    this.remarks = html("p", { id: "remarks", role: "status" });
    this.theme = html("button", {
      id: "theme",
      onclick: () => setState({ theme: this.isDark ? "light" : "dark" }, false),
    });
    this.main = html("main", { tabindex: -1 });
    /** @type {Tab | null} */
    this.shown = null;
    const title = profiles.map(({ name }) => name).join(" → ");
    const brand = html(
      "div",
      { class: "brand", title },
      html("b", { title: `Perun ${data.version}` }, "Perun"),
      title,
    );
    const toolbar =
      data.metrics.length > 0 &&
      html("div", { class: "controls toolbar" }, this.choices, this.search, this.chips);
    document.body.append(
      html("header", {}, brand, this.nav, this.theme),
      toolbar || "",
      this.remarks,
      this.main,
    );
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("resize", () => this.update());
    this.darkness.addEventListener("change", () => this.update());
  }

  get isDark() {
    return state.theme ? state.theme === "dark" : this.darkness.matches;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isTyping =
      event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const tab = /^\d$/.test(event.key) ? this.tabs[Number(event.key) - 1] : undefined;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") {
      const chosen = /** @type {const} */ (["search", "stack", "zoom", "function", "range"]).find(
        (key) => state[key],
      );
      if (chosen) setState({ [chosen]: "" });
      this.search.blur();
    } else if (isTyping || (!tab && event.key !== "/")) {
      return;
    } else if (tab) {
      setState({ view: tab.id });
      this.inner.focus({ preventScroll: true });
    } else {
      this.search.focus();
    }
    event.preventDefault();
  }

  updateChoices() {
    if (!data.metrics.length) return;
    const range = chosenRange();
    /** @type {[string, string][]} */
    const metrics = data.metrics.map(metricName).map((name, i) => [i ? name : "", name]);
    fill(
      this.choices,
      metrics.length > 1 && menu("Metric", "metric", metrics),
      measureOf().ownUnit !== "%" &&
        switcher("Numbers", "share", [
          ["", "Absolute"],
          ["1", "Share"],
        ]),
    );
    fill(
      this.chips,
      chosenFunction() >= 0 && chip("function", functionLink(chosenFunction()), { function: "" }),
      range &&
        chip("range", range.map((time) => momentText(time, range[1])).join(" to "), {
          range: "",
          fit: "",
        }),
    );
    if (this.search.value !== state.search) this.search.value = state.search;
  }

  update() {
    const focused = document.activeElement;
    const tab = this.tabs.find(({ id }) => id === state.view) ?? this.tabs[0];
    document.documentElement.dataset.theme = this.isDark ? "dark" : "light";
    this.theme.textContent = this.isDark ? "Light" : "Dark";
    const buttons = this.tabs.map(({ id, title }, i) =>
      html(
        "button",
        {
          id: `tab-${id}`,
          title: `Key ${i + 1}`,
          "aria-current": String(id === tab.id),
          onclick: () => setState({ view: id }),
        },
        title,
      ),
    );
    fill(this.nav, ...(buttons.length > 1 ? buttons : []));
    this.updateChoices();
    this.remarks.textContent = remarksFor(tab);
    hideTooltip();
    tab.view = tab.view ?? tab.create();
    const isNew = tab !== this.shown;
    if (isNew && this.shown) this.shown.scrollTop = this.main.scrollTop;
    if (isNew) fill(this.main, tab.view.element);
    tab.view.update();
    if (isNew) this.main.scrollTop = tab.scrollTop ?? 0;
    this.shown = tab;
    if (focused && !focused.isConnected)
      ((focused.id && document.getElementById(focused.id)) || this.inner).focus({
        preventScroll: true,
      });
  }

  /** What takes the arrow keys in the current view. */
  get inner() {
    return (
      /** @type {HTMLElement | null} */ (this.main.querySelector(":scope > .pane [tabindex]")) ??
      this.main
    );
  }
}
