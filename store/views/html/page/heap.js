// The heap over time, as one band for each allocation site.
import { column } from "./data.js";
import { blankCanvas, hideTooltip, html, showTooltip, themeColour } from "./dom.js";
import { amountText } from "./format.js";
import { chosenFunction } from "./state.js";
import { functionName } from "./tree.js";
import { functionLink, swatch } from "./widgets.js";

/** @typedef {NonNullable<PageData["heap"]>} Heap */

const HEAP_HEIGHT = 150;
/** Okabe and Ito's colours, which the colour-blind can tell apart. The last is for all others. */
const SITE_COLOURS = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#f0e442",
  "#999999",
];

/** @param {HeapCurve} curve */
function heapTotals(curve) {
  return column(curve.times).map((_, i) =>
    curve.bytes.reduce((sum, bytes) => sum + column(bytes)[i], 0),
  );
}

/** @param {HeapCurve} curve */
function heapPeak(curve) {
  return Math.max(0, ...heapTotals(curve));
}

/** @param {Heap} heap */
export function heapLegend({ sites, curves }) {
  const hasOthers = curves.some(({ bytes, hasSites }) =>
    column(bytes[bytes.length - 1]).some((held, i) => held && column(hasSites)[i]),
  );
  return [
    ...Array.from(
      column(sites),
      (id, place) => id >= 0 && swatch(SITE_COLOURS[place], functionLink(id)),
    ),
    hasOthers && swatch(SITE_COLOURS[SITE_COLOURS.length - 1], "others"),
  ];
}

/**
 * @param {Heap} heap
 * @param {HeapCurve} curve
 * @param {number} point
 */
function describeHeap({ sites }, curve, point) {
  const bands = curve.bytes.map((bytes, place) => {
    const held = column(curve.hasSites)[point] && column(bytes)[point];
    const name = place < column(sites).length ? functionName(column(sites)[place]) : "others";
    return (
      held > 0 &&
      html("div", {}, swatch(SITE_COLOURS[place], `${amountText(held, "bytes")} ${name}`))
    );
  });
  return [html("b", {}, amountText(heapTotals(curve)[point], "bytes")), ...bands.reverse()];
}

/**
 * @param {Heap} heap
 * @param {HeapCurve} curve
 * @param {import("./time_view.js").Axis} axis
 * @returns {import("./time_view.js").Track}
 */
export function heapTrack(heap, curve, axis) {
  const times = column(curve.times);
  const highest = Math.max(1, ...heap.curves.map(heapPeak));
  const yOf = (/** @type {number} */ bytes) =>
    HEAP_HEIGHT - 1 - ((HEAP_HEIGHT - 6) * bytes) / highest;
  const canvas = html("canvas", {
    onmousemove(event) {
      const distances = times.map((time) => Math.abs(time - axis.timeAt(event.offsetX)));
      if (event.buttons) hideTooltip();
      else
        showTooltip(event, ...describeHeap(heap, curve, distances.indexOf(Math.min(...distances))));
    },
    onmouseleave: hideTooltip,
  });

  function draw() {
    const { pen } = blankCanvas(canvas, HEAP_HEIGHT);
    const points = [...times.keys()].filter((i) => column(curve.hasSites)[i]);
    const chosen = chosenFunction() < 0 ? -1 : column(heap.sites).indexOf(chosenFunction());
    const floor = new Float64Array(times.length);
    curve.bytes.forEach((bytes, place) => {
      pen.beginPath();
      for (const i of [...points].reverse()) pen.lineTo(axis.xOf(times[i]), yOf(floor[i]));
      for (const i of points) pen.lineTo(axis.xOf(times[i]), yOf((floor[i] += column(bytes)[i])));
      pen.globalAlpha = chosen < 0 || chosen === place ? 0.9 : 0.3;
      pen.fillStyle = SITE_COLOURS[place];
      pen.fill();
    });
    pen.globalAlpha = 1;
    pen.beginPath();
    heapTotals(curve).forEach((total, i) => pen.lineTo(axis.xOf(times[i]), yOf(total)));
    pen.strokeStyle = pen.fillStyle = themeColour("dim");
    pen.stroke();
    const step = 2 ** Math.floor(Math.log2(highest / 2));
    for (let bytes = step; bytes <= highest; bytes += step) {
      pen.globalAlpha = 0.25;
      pen.fillRect(0, Math.round(yOf(bytes)), axis.width, 1);
      pen.globalAlpha = 1;
      pen.fillText(amountText(bytes, "bytes"), 4, yOf(bytes) + 9);
    }
  }

  return {
    side: curve.side,
    title: "heap",
    remarks: `peak ${amountText(heapPeak(curve), "bytes")}`,
    canvas,
    draw,
  };
}
