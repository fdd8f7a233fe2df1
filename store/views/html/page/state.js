// What the user has chosen. All of it lives in the URL's fragment, and all views share it.
import { data, metricName } from "./data.js";

const EMPTY_STATE = {
  view: "",
  metric: "",
  share: "",
  search: "",
  function: "",
  range: "",
  theme: "",
  side: "",
  inverted: "",
  colour: "",
  zoom: "",
  sort: "",
  verdict: "",
  order: "",
  kind: "",
  stack: "",
  run: "",
  fit: "",
  loop: "",
};

/** @typedef {typeof EMPTY_STATE} State */

/** An empty string stands for the default. Values come from a URL, and may be anything. */
export const state = { ...EMPTY_STATE };

let onStateChange = () => {};

function readFragment() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
    state[key] = given.get(key) ?? "";
  }
  onStateChange();
}

/** @param {() => void} listener is called now, and after each change */
export function watchState(listener) {
  onStateChange = listener;
  addEventListener("hashchange", readFragment);
  readFragment();
}

/**
 * @param {Partial<State>} changes
 * @param {boolean} isStep whether the browser's Back button undoes it by itself
 */
export function setState(changes, isStep = true) {
  Object.assign(state, changes);
  const fragment = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  try {
    if (fragment !== (location.hash || "#")) {
      history[isStep ? "pushState" : "replaceState"](null, "", fragment);
    }
  } catch {
    // A viewer that shows the page in a sandbox may forbid this.
  }
  onStateChange();
}

/** @param {string} name */
export function metricNamed(name) {
  return data.metrics.find((metric) => metricName(metric) === name);
}

export function chosenMetric() {
  return metricNamed(state.metric) ?? data.metrics[0];
}

/** @returns {number} -1 if there is none */
export function chosenFunction() {
  const id = /^\d+$/.test(state.function) ? Number(state.function) : -1;
  return id < data.functions.names.length ? id : -1;
}

/** @returns {[number, number] | null} in nanoseconds, on the edges of slots */
export function chosenRange() {
  const found = /^(\d+)-(\d+)$/.exec(state.range);
  if (!found || !data.activity) return null;
  const { slotWidth, duration } = data.activity;
  const from = Math.floor(Number(found[1]) / slotWidth) * slotWidth;
  const until = Math.ceil(Math.min(Number(found[2]), duration + 1) / slotWidth) * slotWidth;
  return from < until ? [from, until] : null;
}

let lastSearch = { text: "", matches: new Uint8Array() };

/**
 * A name matches as plain text, so that "operator[]" finds itself, or as a regular expression.
 * @returns {Uint8Array | null} by function
 */
export function searchMatches() {
  const text = state.search;
  if (!text) return null;
  if (text === lastSearch.text) return lastSearch.matches;
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  let pattern;
  try {
    pattern = new RegExp(text === literal ? text : `${literal}|${RegExp(text).source}`, "i");
  } catch {
    pattern = new RegExp(literal, "i");
  }
  const { names, was } = data.functions;
  const matches = new Uint8Array(names.length);
  for (let id = 0; id < names.length; id++) {
    matches[id] = Number(pattern.test(names[id]) || (id in was && pattern.test(was[id])));
  }
  lastSearch = { text, matches };
  return matches;
}
