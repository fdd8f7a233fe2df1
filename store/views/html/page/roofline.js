// Each loop's FLOP/s over its FLOP per byte, under what one core can do. Both axes are logarithmic.
import { data } from "./data.js";
import { hideTooltip, html, showTooltip, svg } from "./dom.js";
import { amountText } from "./format.js";

/** @typedef {{loop: Loop, before?: Loop, isChosen: boolean, isFaint: boolean, choose: () => void}} Mark */
/** @typedef {[intensity: number, rate: number]} Point */

const PLOT = { left: 52, right: 12, top: 24, bottom: 40, height: 340 };

/** @param {Loop} loop */
export function loopPlace({ file, line, address }) {
  return line ? `${file?.replace(/.*\//, "")}:${line}` : (address ?? "(no line)");
}

/**
 * @param {Loop | undefined} loop
 * @returns {Point | null}
 */
export function rooflinePoint(loop) {
  return loop?.intensity && loop.flop_per_second ? [loop.intensity, loop.flop_per_second] : null;
}

/**
 * @param {number[]} values
 * @param {number} from in pixels
 * @param {number} to
 */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.1);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    at: (/** @type {number} */ value) =>
      from + ((to - from) * (Math.log10(value) - low)) / (high - low),
  };
}

/** @typedef {ReturnType<typeof logAxis>} Axis */

/**
 * @param {Axis} x
 * @param {Axis} y
 * @param {Point} from
 * @param {Point} to
 * @param {string} style
 */
function segment(x, y, from, to, style) {
  return svg("line", {
    x1: x.at(from[0]),
    y1: y.at(from[1]),
    x2: x.at(to[0]),
    y2: y.at(to[1]),
    class: style,
  });
}

/**
 * @param {Axis} x
 * @param {Axis} y
 */
function rooflineGrid(x, y) {
  const [left, right, bottom, top] = [x, y].flatMap(({ ticks }) => [
    ticks[0],
    ticks[ticks.length - 1],
  ]);
  const label = (/** @type {number} */ tick) => amountText(tick, "").replace(/\.0+(?=\D)/, "");
  return [
    ...x.ticks.flatMap((tick) => [
      segment(x, y, [tick, bottom], [tick, top], "grid"),
      svg("text", { x: x.at(tick), y: y.at(bottom) + 16, "text-anchor": "middle" }, label(tick)),
    ]),
    ...y.ticks.flatMap((tick) => [
      segment(x, y, [left, tick], [right, tick], "grid"),
      svg("text", { x: x.at(left) - 6, y: y.at(tick) + 4, "text-anchor": "end" }, label(tick)),
    ]),
    svg("text", { x: 0, y: 12 }, "FLOP/s"),
    svg("text", { x: x.at(right), y: PLOT.height - 6, "text-anchor": "end" }, "FLOP per byte"),
  ];
}

/**
 * @param {Axis} x
 * @param {Axis} y
 * @param {Roofs} roofs
 */
function roofLines(x, y, { scalarFlop, vectorFlop, vectorBits, cacheBytes, memoryBytes }) {
  const right = x.ticks[x.ticks.length - 1];
  const flat = (
    /** @type {number} */ rate,
    /** @type {string} */ name,
    /** @type {number} */ lift,
  ) => [
    segment(x, y, [rate / cacheBytes, rate], [right, rate], "roof"),
    svg(
      "text",
      { x: x.at(right) - 4, y: y.at(rate) + lift, "text-anchor": "end" },
      `${name} ${amountText(rate, "")}`,
    ),
  ];
  const sloped = (/** @type {number} */ bytes, /** @type {string} */ name) => {
    const start = Math.max(x.ticks[0], y.ticks[0] / bytes);
    const [left, top] = [x.at(start), y.at(start * bytes)];
    const angle = (Math.atan2(y.at(10) - y.at(1), x.at(10) - x.at(1)) * 180) / Math.PI;
    return [
      segment(x, y, [start, start * bytes], [vectorFlop / bytes, vectorFlop], "roof"),
      svg(
        "text",
        { x: 12, y: -5, transform: `translate(${left} ${top}) rotate(${angle})` },
        `${name} ${amountText(bytes, "bytes")}/s`,
      ),
    ];
  };
  return [
    ...flat(vectorFlop, `${vectorBits}-bit vectors`, -5),
    ...flat(scalarFlop, "scalar", 14),
    ...sloped(cacheBytes, "cache"),
    ...sloped(memoryBytes, "memory"),
  ];
}

/**
 * @param {Axis} x
 * @param {Axis} y
 * @param {Mark} mark
 * @param {number} longest the time of the slowest loop
 */
function loopDot(x, y, { loop, before, isChosen, isFaint, choose }, longest) {
  const point = /** @type {Point} */ (rooflinePoint(loop));
  const earlier = rooflinePoint(before);
  const figures = `${amountText(point[1], "")} FLOP/s, ${amountText(point[0], "")} FLOP per byte, ${amountText(loop.time ?? 0, "ns")}`;
  const circle = svg("circle", {
    cx: x.at(point[0]),
    cy: y.at(point[1]),
    r: 4 + 8 * Math.sqrt((loop.time ?? 0) / longest),
    class: `${loop.vectorised ? "vector" : "scalar"}${isChosen ? " chosen" : ""}`,
    "data-loop": loop.id ?? "",
    onclick: choose,
    onpointermove: (event) =>
      showTooltip(
        event,
        html("div", { class: "name" }, `${loop.function} ${loopPlace(loop)}`),
        html("div", {}, figures),
      ),
    onpointerleave: hideTooltip,
  });
  return svg(
    "g",
    { opacity: isFaint ? 0.15 : 1 },
    earlier && segment(x, y, earlier, point, "trend"),
    circle,
  );
}

/**
 * The slowest loops are named, as far as their names stay apart.
 * @param {Axis} x
 * @param {Axis} y
 * @param {Mark[]} marks
 * @param {number} width
 */
function dotLabels(x, y, marks, width) {
  const places = marks
    .filter(({ isFaint }) => !isFaint)
    .slice(0, 8)
    .map(({ loop }) => ({
      name: loop.function.slice(0, 24),
      left: x.at(loop.intensity ?? 1),
      top: y.at(loop.flop_per_second ?? 1),
    }));
  return places
    .filter(({ left, top }, i) =>
      places
        .slice(0, i)
        .every((other) => Math.abs(other.left - left) > 180 || Math.abs(other.top - top) > 16),
    )
    .map(({ name, left, top }) => {
      const isRight = left > width - 200;
      return svg(
        "text",
        {
          x: left + (isRight ? -16 : 16),
          y: top + 4,
          "text-anchor": isRight ? "end" : "start",
          class: "label",
        },
        name,
      );
    });
}

/**
 * @param {Mark[]} marks each has a point
 * @param {number} width
 */
export function roofline(marks, width) {
  const { roofs } = data;
  const ridges = roofs
    ? [
        [roofs.scalarFlop / roofs.cacheBytes, roofs.scalarFlop / 10],
        [roofs.vectorFlop / roofs.memoryBytes, roofs.vectorFlop],
      ]
    : [];
  const ofLoops = marks.flatMap(({ loop, before }) => [rooflinePoint(loop), rooflinePoint(before)]);
  const points = /** @type {Point[]} */ ([...ofLoops.filter(Boolean), ...ridges]);
  const x = logAxis(
    points.map(([intensity]) => intensity),
    PLOT.left,
    width - PLOT.right,
  );
  const y = logAxis(
    points.map(([, rate]) => rate),
    PLOT.height - PLOT.bottom,
    PLOT.top,
  );
  const largestFirst = [...marks].sort((a, b) => (b.loop.time ?? 0) - (a.loop.time ?? 0));
  return svg(
    "svg",
    { id: "roofline", class: "chart", height: PLOT.height, role: "img", "aria-label": "Roofline" },
    ...rooflineGrid(x, y),
    ...(roofs ? roofLines(x, y, roofs) : []),
    ...largestFirst.map((mark) => loopDot(x, y, mark, largestFirst[0].loop.time ?? 1)),
    ...dotLabels(x, y, largestFirst, width),
  );
}
