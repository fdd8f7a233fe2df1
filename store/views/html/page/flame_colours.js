// What colour a box has: by its name, by how it changed, or by a second metric.
import { BASE, TARGET, column, data } from "./data.js";
import { themeColour } from "./dom.js";
import { changeIn, isSignificant } from "./measure.js";
import { swatch } from "./widgets.js";

/** @typedef {import("./flame_frames.js").Box} Box */
/** @typedef {import("./measure.js").Measure} Measure */
/** @typedef {{of: (box: Box) => string, legend: Child[]}} Colouring */

const SHADES = 16;

/**
 * From a faint to a full colour. Orange and blue stay apart in all common colour blindness.
 * @param {"worse" | "better"} direction
 */
function shades(direction) {
  const channels = (/** @type {string} */ name) =>
    [1, 3, 5].map((at) => parseInt(themeColour(name).slice(at, at + 2), 16));
  const [faint, full] = [channels(`${direction}-faint`), channels(`${direction}-full`)];
  const steps = Array.from(
    { length: SHADES + 1 },
    (_, step) =>
      `rgb(${faint.map((value, i) => Math.round(value + (step / SHADES) * (full[i] - value)))})`,
  );
  return (/** @type {number} */ strength) =>
    steps[Math.round(SHADES * Math.min(1, Math.abs(strength) || 0) ** 0.55)];
}

/** A function has the same colour everywhere. */
export function nameColours() {
  const saturation = themeColour("frame-saturation");
  const lightness = Number(themeColour("frame-lightness"));
  return (/** @type {string} */ name, isInKernel = false) => {
    let hash = 0;
    for (let i = 0; i < Math.min(name.length, 200); i++)
      hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
    const hue = isInKernel ? 178 + (hash % 24) : 22 + (hash % 26);
    return `hsl(${hue} ${isInKernel ? 42 : saturation}% ${lightness + ((hash >>> 8) % 8)}%)`;
  };
}

/** @returns {Colouring} */
export function colouringByName() {
  const colourOf = nameColours();
  const grey = themeColour("frame");
  const inKernel = column(data.functions.inKernel);
  const { names } = data.functions;
  return {
    of: ({ id }) =>
      id < 0 || names[id] === "[unknown]" ? grey : colourOf(names[id], inKernel[id] > 0),
    legend: inKernel.includes(1)
      ? [swatch(colourOf("h"), "user code"), swatch(colourOf("h", true), "kernel")]
      : [],
  };
}

/**
 * Without verdicts, as in a range of time, any change has its colour.
 * @param {Measure} measure
 * @returns {Colouring}
 */
export function colouringByChange(measure) {
  const colours = { worse: shades("worse"), better: shades("better") };
  const grey = themeColour("frame");
  const [up, down] = [colours[measure.directionOf(1)], colours[measure.directionOf(-1)]];
  return {
    of(box) {
      const costs = measure.scaled((side) => box.cost(measure, side, true));
      const change = changeIn(costs);
      const verdict = measure.hasVerdicts ? box.verdict(measure) : measure.directionOf(change);
      if (!isSignificant(verdict) || (!change && !measure.hasVerdicts)) return grey;
      return colours[verdict](change / (Math.abs(costs[BASE]) + Math.abs(costs[TARGET])));
    },
    legend: [
      swatch(down(1), "− gone"),
      swatch(down(0.15), "less"),
      swatch(grey, measure.hasVerdicts ? "same or noise" : "same"),
      swatch(up(0.15), "more"),
      swatch(up(1), "+ new"),
    ],
  };
}

/**
 * By whether a box has more or less of `colour` than its share of `width` would suggest.
 * @param {Measure} width
 * @param {Measure} colour
 * @param {number} side
 * @returns {Colouring}
 */
export function colouringByRatio(width, colour, side) {
  const [more, less] = [shades("worse"), shades("better")];
  const grey = themeColour("frame");
  const shareIn = (/** @type {Measure} */ measure, /** @type {Box} */ box) =>
    Math.abs((box.cost(measure, side, false) * measure.scales[side]) / measure.shownWhole(side));
  return {
    of(box) {
      const doublings = Math.log2(shareIn(colour, box) / shareIn(width, box));
      return Math.abs(doublings) > 0.25 ? (doublings > 0 ? more : less)(doublings / 3) : grey;
    },
    legend: [
      `${colour.name} per ${width.name}:`,
      swatch(less(1), "⅛ or less"),
      swatch(grey, "average"),
      swatch(more(1), "8× or more"),
    ],
  };
}
