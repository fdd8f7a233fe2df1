// One track for each thread: its cost over time, its waits, its markers and its calls.
import { cached, column, runningSums } from "./data.js";
import { blankCanvas, drawLabel, hideTooltip, html, showTooltip, themeColour } from "./dom.js";
import { nameColours } from "./flame_colours.js";
import { amountText, counted, momentText } from "./format.js";
import { timedPlaces } from "./measure.js";
import { chosenFunction, state } from "./state.js";
import { framesUnder, functionName } from "./tree.js";

/** @typedef {import("./measure.js").Measure} Measure */
/** @typedef {import("./time_view.js").Axis} Axis */
/** @typedef {import("./time_view.js").Track} Track */
/** @typedef {{start: number, length: number, name: string, level: number}} Stretch */
/** @typedef {{calls: Stretch[], markers: Stretch[], waits: Stretch[], levels: number}} Stretches */

const MOST_TRACKS = 24;
const MOST_LEVELS = 12;
const [BARS_HEIGHT, STRIP_HEIGHT, CALL_HEIGHT] = [30, 8, 16];

/** By lane. A call lies below those that have not ended when it starts. */
export const stretchesOf = cached((/** @type {Activity} */ { lanes, stretches }) => {
  /** @type {Stretches[]} */
  const all = lanes.map(() => ({ calls: [], markers: [], waits: [], levels: 0 }));
  const [kinds, lengths, names] = [stretches.kinds, stretches.lengths, stretches.nameIds].map(
    column,
  );
  const starts = runningSums(stretches.startSteps);
  /** @type {number[]} */
  let ends = [];
  column(stretches.lanes).forEach((lane, i, order) => {
    const own = all[lane];
    const stretch = {
      start: starts[i],
      length: lengths[i],
      name: stretches.names[names[i]],
      level: 0,
    };
    const list = [own.calls, own.markers, own.waits][kinds[i]];
    list.push(stretch);
    if (lane !== order[i - 1]) ends = [];
    if (list !== own.calls) return;
    while (ends.length && ends[ends.length - 1] <= stretch.start) ends.pop();
    stretch.level = ends.push(stretch.start + stretch.length) - 1;
    own.levels = Math.max(own.levels, ends.length);
  });
  return all;
});

/**
 * Each track's cost in buckets of whole slots, and the part of it under the chosen function.
 * @param {Activity} activity
 * @param {Measure} measure
 * @param {Int32Array} trackOf by lane; -1 for one that is not shown
 * @param {number} count of tracks
 * @param {number} slotsInBucket
 */
function bucketCosts(activity, measure, trackOf, count, slotsInBucket) {
  const buckets = Math.floor(activity.duration / activity.slotWidth / slotsInBucket) + 1;
  const [all, chosen] = [0, 1].map(() =>
    Array.from({ length: count }, () => new Float64Array(buckets)),
  );
  const { lanes, frames, slots } = timedPlaces(activity);
  const id = chosenFunction();
  const under = framesUnder((other) => other === id);
  column(activity.costs[measure.metric.index].values).forEach((value, i) => {
    const track = trackOf[lanes[i]];
    if (track < 0) return;
    const bucket = Math.floor(slots[i] / slotsInBucket);
    all[track][bucket] += value;
    if (under[frames[i]]) chosen[track][bucket] += value;
  });
  return { all, chosen };
}

/**
 * The busiest lanes of each side get a track each, and the others share one.
 * @param {Activity} activity
 * @param {Measure | undefined} measure
 * @param {(lane: Activity["lanes"][0]) => boolean} isShown
 * @returns {number[][]} by track: its lanes
 */
function groupLanes(activity, measure, isShown) {
  const weights = stretchesOf(activity).map(
    (own) => own.calls.length + own.markers.length + own.waits.length,
  );
  const { lanes } = timedPlaces(activity);
  if (measure) {
    column(activity.costs[measure.metric.index].values).forEach(
      (value, i) => (weights[lanes[i]] += Math.abs(value)),
    );
  }
  return [0, 1].flatMap((side) => {
    const busy = activity.lanes
      .flatMap((lane, id) => (lane.side === side && weights[id] && isShown(lane) ? [id] : []))
      .sort((a, b) => weights[b] - weights[a]);
    const rest = busy.splice(busy.length > MOST_TRACKS ? MOST_TRACKS - 1 : Infinity);
    busy.sort(
      (a, b) =>
        activity.lanes[a].run - activity.lanes[b].run ||
        activity.lanes[a].tid - activity.lanes[b].tid,
    );
    return [...busy.map((id) => [id]), ...(rest.length ? [rest] : [])];
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Axis} axis
 * @param {Stretches} own
 * @param {{waits: number, markers: number, calls: number}} tops
 */
function drawStretches(pen, axis, own, tops) {
  /** @type {(stretch: Stretch, top: number, height: number, least: number) => [number, number]} */
  const draw = ({ start, length }, top, height, least) => {
    const left = Math.max(axis.xOf(start), -2);
    const width = Math.max(Math.min(axis.xOf(start + length), axis.width) - left, least);
    pen.fillRect(left, top, width > 4 ? width - 1 : width, height);
    return [left, width];
  };
  const isInSight = (/** @type {Stretch} */ { start, length }) =>
    start <= axis.until && start + length >= axis.from;
  pen.fillStyle = themeColour("wait");
  for (const wait of own.waits.filter(isInSight)) draw(wait, tops.waits + 1, STRIP_HEIGHT - 2, 0.3);
  const [ink, accent] = ["ink", "accent"].map(themeColour);
  pen.fillStyle = ink;
  for (const marker of own.markers.filter(isInSight))
    draw(marker, tops.markers + 1, STRIP_HEIGHT - 2, 1);
  const colourOf = nameColours();
  const chosen = chosenFunction() >= 0 ? functionName(chosenFunction()) : null;
  for (const call of own.calls.filter((each) => each.level < MOST_LEVELS && isInSight(each))) {
    const top = tops.calls + call.level * CALL_HEIGHT;
    pen.fillStyle = colourOf(call.name);
    const [left, width] = draw(call, top, CALL_HEIGHT - 1, 0.5);
    pen.fillStyle = accent;
    if (call.name === chosen) draw(call, top + CALL_HEIGHT - 4, 3, 1);
    pen.fillStyle = ink;
    drawLabel(pen, call.name, left, top + CALL_HEIGHT / 2, width);
  }
}

/**
 * @param {Stretch[]} stretches
 * @param {number} time
 * @param {Axis} axis
 */
function describeStretch(stretches, time, axis) {
  const slack = (2 * (axis.until - axis.from)) / axis.width;
  const distance = (/** @type {Stretch} */ { start, length }) =>
    Math.max(start - time, time - start - length, 0);
  const [found] = stretches
    .filter((each) => distance(each) <= slack)
    .sort((a, b) => distance(a) - distance(b));
  if (!found) return null;
  const lasts = found.length ? `${amountText(found.length, "ns")}, ` : "";
  return [
    html("div", { class: "name" }, found.name || "off CPU"),
    `${lasts}at ${momentText(found.start, found.start)}`,
  ];
}

/**
 * @param {Activity} activity
 * @param {Measure | undefined} measure one that has times
 * @param {(lane: Activity["lanes"][0]) => boolean} isShown
 * @param {Axis} axis
 * @returns {Track[]}
 */
export function laneTracks(activity, measure, isShown, axis) {
  const groups = groupLanes(activity, measure, isShown);
  const trackOf = new Int32Array(activity.lanes.length).fill(-1);
  groups.forEach((lanes, track) => lanes.forEach((lane) => (trackOf[lane] = track)));
  const slotsInBucket = Math.ceil((5 * (axis.until - axis.from)) / axis.width / activity.slotWidth);
  const span = slotsInBucket * activity.slotWidth;
  const costs = measure && bucketCosts(activity, measure, trackOf, groups.length, slotsInBucket);
  const highestIn = (/** @type {Float64Array} */ buckets) =>
    buckets.reduce((a, b) => Math.max(a, b), 0);
  const highest = Math.max(
    0,
    ...groups.map((lanes, i) => (costs && lanes.length === 1 ? highestIn(costs.all[i]) : 0)),
  );

  return groups.map((lanes, track) => {
    const { side, name, tid } = activity.lanes[lanes[0]];
    const own =
      lanes.length > 1
        ? { calls: [], markers: [], waits: [], levels: 0 }
        : stretchesOf(activity)[lanes[0]];
    const waits = costs ? BARS_HEIGHT : 0;
    const markers = waits + (own.waits.length && STRIP_HEIGHT);
    const calls = markers + (own.markers.length && STRIP_HEIGHT);
    const describe = (/** @type {number} */ time, /** @type {number} */ y) => {
      if (y >= calls) {
        return describeStretch(
          own.calls.filter(({ level }) => level === Math.floor((y - calls) / CALL_HEIGHT)),
          time,
          axis,
        );
      }
      if (y >= waits || !costs)
        return describeStretch(y >= markers ? own.markers : own.waits, time, axis);
      const bucket = Math.floor(time / span);
      const cost = amountText(
        (costs.all[track][bucket] ?? 0) / 10 ** measure.metric.scale,
        measure.ownUnit,
      );
      return [
        `${measure.name}: ${cost} in the ${momentText(span, span)} from ${momentText(bucket * span, axis.until)}`,
      ];
    };
    const canvas = html("canvas", {
      onmousemove(event) {
        const content = event.buttons ? null : describe(axis.timeAt(event.offsetX), event.offsetY);
        if (content) showTooltip(event, ...content);
        else hideTooltip();
      },
      onmouseleave: hideTooltip,
    });
    function draw() {
      const { pen } = blankCanvas(
        canvas,
        Math.max(calls + Math.min(own.levels, MOST_LEVELS) * CALL_HEIGHT, 18),
      );
      const top = lanes.length > 1 && costs ? highestIn(costs.all[track]) : highest;
      (costs ? [costs.all[track], costs.chosen[track]] : []).forEach((buckets, isChosen) => {
        pen.fillStyle = themeColour(isChosen ? "accent" : state.function ? "busy-faint" : "busy");
        buckets.forEach((cost, i) => {
          const [left, right] = [i, i + 1].map((edge) => Math.round(axis.xOf(edge * span)));
          const height = Math.max(1, ((BARS_HEIGHT - 2) * cost) / top);
          if (cost > 0) pen.fillRect(left, BARS_HEIGHT - height, right - left, height);
        });
      });
      drawStretches(pen, axis, own, { waits, markers, calls });
    }
    const title = lanes.length > 1 ? counted(lanes.length, "more thread") : name || "thread";
    const deeper = own.levels > MOST_LEVELS && `first ${MOST_LEVELS} of ${own.levels} levels`;
    const remarks = [lanes.length === 1 && tid >= 0 && String(tid), deeper]
      .filter(Boolean)
      .join(", ");
    return { side, title, remarks, canvas, draw };
  });
}
