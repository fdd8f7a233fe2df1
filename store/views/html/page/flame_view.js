// The flame graph with its controls. In a difference a box is as wide as both sides together.
import { BASE, TARGET, data, isDiff, metricName, sides } from "./data.js";
import { fill, html } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { colouringByChange, colouringByName, colouringByRatio } from "./flame_colours.js";
import { boxAt, rootBox } from "./flame_frames.js";
import { changeText, costsText, growthText, shareText } from "./format.js";
import { changeIn, measureOf } from "./measure.js";
import { chosenFunction, metricNamed, searchMatches, setState, state } from "./state.js";
import { framesUnder, functionName, functionPlace } from "./tree.js";
import { menu, switcher, verdictBadge } from "./widgets.js";

/** @typedef {import("./flame_frames.js").Box} Box */
/** @typedef {import("./measure.js").Measure} Measure */

function flameSides() {
  const side = ["before", "after"].indexOf(state.side);
  return isDiff && side >= 0 ? [side] : sides;
}

/** @param {Box} box */
function boxName({ id }) {
  return (state.side === "before" && data.functions.was[id]) || functionName(id);
}

/**
 * @param {Box} box
 * @param {Measure} measure
 */
function boxCosts(box, measure) {
  const shown = flameSides();
  return shown.map((side) => box.cost(measure, side, shown.length > 1) * measure.scales[side]);
}

/**
 * @param {Box} box
 * @param {Measure} measure
 */
function boxFigures(box, measure) {
  const costs = boxCosts(box, measure);
  const line = html("div", {}, `${measure.name}: ${costsText(costs, measure.unit)}`);
  if (costs.length > 1) {
    const change = changeIn(costs);
    const verdict = box.verdict(measure);
    line.append(`, ${changeText(change, measure.unit)} (${growthText(costs[BASE], change)}) `);
    line.append(verdictBadge(verdict && { verdict }));
  } else if (measure.unit !== "%") {
    line.append(` (${shareText(costs[0], measure.shownWhole(flameSides()[0]))})`);
  }
  return line;
}

/**
 * @param {Measure} measure
 * @param {Uint8Array} matches
 */
function matchedText(measure, matches) {
  if (!matches.includes(1)) return "No function matches";
  const under = framesUnder((id) => matches[id] > 0);
  const shares = flameSides().map((side) => {
    const costs = measure.frames(side);
    let sum = 0;
    for (let frame = 0; frame < costs.length; frame++) if (under[frame]) sum += costs[frame];
    return shareText(sum * measure.scales[side], measure.shownWhole(side));
  });
  return `Matches have ${data.tree.leftOut ? "at least " : ""}${shares.join(" → ")}`;
}

/** @param {Measure} width */
function flameControls(width) {
  const own = flameSides().length > 1 ? `change in ${width.name}` : "function";
  const others = data.metrics.map(metricName).filter((name) => name !== width.name);
  const prefix = flameSides().length > 1 ? "change in " : "";
  /** @type {[string, string][]} */
  const colours = others.map((name) => [name, prefix + name]);
  return [
    isDiff &&
      switcher("Side", "side", [
        ["", "Difference"],
        ["before", "Before"],
        ["after", "After"],
      ]),
    switcher(
      "Direction",
      "inverted",
      [
        ["", "Top down"],
        ["1", "Inverted"],
      ],
      { zoom: "" },
    ),
    others.length > 0 && menu("Colour", "colour", [["", own], ...colours]),
    state.zoom &&
      html("button", { id: "reset-zoom", onclick: () => setState({ zoom: "" }) }, "Reset zoom"),
  ];
}

/** @returns {View} */
export function flameView() {
  const graph = new FlameCanvas((box) =>
    setState({ zoom: box.path, function: box.id >= 0 ? String(box.id) : "" }),
  );
  const controls = html("div", { class: "controls" });

  function update() {
    const width = measureOf();
    const colour = measureOf(metricNamed(state.colour) ?? width.metric);
    const shown = flameSides();
    const isPaired = shown.length > 1;
    const colouring = isPaired
      ? colouringByChange(colour)
      : colour === width
        ? colouringByName()
        : colouringByRatio(width, colour, shown[0]);
    const matches = searchMatches();
    fill(
      controls,
      ...flameControls(width),
      matches && html("span", { id: "matched", role: "status" }, matchedText(width, matches)),
      html("span", { class: "legend" }, ...colouring.legend),
    );
    graph.show({
      zoomed: boxAt(rootBox(Boolean(state.inverted)), state.zoom),
      weightOf(box) {
        let weight = 0;
        for (const side of shown)
          weight += Math.abs(box.cost(width, side, isPaired, true)) * width.scales[side];
        return weight;
      },
      colourOf: colouring.of,
      labelOf(box) {
        const costs = isPaired && box.id >= 0 ? boxCosts(box, width) : [1, 1];
        return (costs[BASE] ? (costs[TARGET] ? "" : "− ") : "+ ") + boxName(box);
      },
      describe: (box) => [
        html("div", { class: "name" }, boxName(box)),
        html("div", { class: "dim" }, functionPlace(box.id)),
        ...[...new Set([width, colour])].map((measure) => boxFigures(box, measure)),
      ],
      matches,
      chosen: chosenFunction(),
    });
  }

  return { element: html("div", { class: "pane" }, controls, graph.element), update };
}
