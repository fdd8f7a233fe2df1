// Threads and the heap along one axis of time. A range that is chosen here filters the other views.
import { column, data, isDiff, profiles, sideName, sides } from "./data.js";
import { fill, html } from "./dom.js";
import { amountText, countText, momentText, roundTicks } from "./format.js";
import { heapLegend, heapTrack } from "./heap.js";
import { laneTracks, stretchesOf } from "./lanes.js";
import { measureOf } from "./measure.js";
import { chosenFunction, chosenMetric, chosenRange, setState, state } from "./state.js";
import { card, menu, note, swatch, switcher } from "./widgets.js";

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} until
 * @property {number} width in pixels
 * @property {(time: number) => number} xOf
 * @property {(x: number) => number} timeAt
 */

/**
 * @typedef {{side: number, title: string, remarks: string, canvas: HTMLCanvasElement,
 *   draw: () => void}} Track
 */

/**
 * @param {number} from
 * @param {number} until
 * @param {number} width
 * @returns {Axis}
 */
function axisOf(from, until, width) {
  const scale = width / Math.max(until - from, 1);
  return {
    from,
    until,
    width,
    xOf: (time) => (time - from) * scale,
    timeAt: (x) => from + x / scale,
  };
}

/**
 * @param {number} a
 * @param {number} b
 */
function chooseRange(a, b) {
  const [from, until] = [Math.min(a, b), Math.max(a, b)].map((time) =>
    Math.max(0, Math.round(time)),
  );
  setState({ range: from < until ? `${from}-${until}` : "" });
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} shade shows the range
 * @param {Axis} axis
 */
function allowDragging(element, shade, axis) {
  const cover = (/** @type {number} */ a, /** @type {number} */ b) => {
    const [left, right] = [Math.max(Math.min(a, b), 0), Math.min(Math.max(a, b), axis.width)];
    Object.assign(shade.style, {
      display: "block",
      marginLeft: `${left}px`,
      width: `${right - left}px`,
    });
  };
  const range = chosenRange();
  if (range && !state.fit) cover(axis.xOf(range[0]), axis.xOf(range[1]));
  element.classList.add("draggable");
  element.onpointerdown = (down) => {
    if (!(down.target instanceof HTMLCanvasElement) || down.button) return;
    const edge = down.target.getBoundingClientRect().x;
    const xOf = (/** @type {PointerEvent} */ { clientX }) =>
      Math.min(Math.max(clientX - edge, 0), axis.width);
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => cover(xOf(down), xOf(move));
    element.onpointercancel = () => setState({});
    element.onpointerup = (up) => {
      const isClick = Math.abs(xOf(up) - xOf(down)) < 3;
      if (isClick) setState(state.fit ? {} : { range: "" });
      else chooseRange(axis.timeAt(xOf(down)), axis.timeAt(xOf(up)));
    };
  };
}

/**
 * @param {Track[]} tracks
 * @param {Axis} axis
 * @param {string} clock its unit
 */
function trackSheet(tracks, axis, clock) {
  const ticks = roundTicks(axis.from, axis.until, axis.width / 90).map((time) =>
    html(
      "span",
      { style: `left: ${axis.xOf(time)}px` },
      axis.width - axis.xOf(time) > 50 &&
        (clock === "ns" ? momentText(time, axis.until) : amountText(time, clock)),
    ),
  );
  const rows = tracks.flatMap(({ side, title, remarks, canvas }, i) => [
    isDiff &&
      side !== tracks[i - 1]?.side &&
      html("h3", {}, `${sideName(side)}: ${profiles[side].name}`),
    html(
      "div",
      { class: "track" },
      html("div", {}, html("span", { title }, title), html("small", {}, remarks)),
      canvas,
    ),
  ]);
  const shade = html("div", { class: "shade" });
  const sheet = html(
    "div",
    { class: "tracks" },
    html("div", { class: "ruler" }, ...ticks),
    ...rows,
    shade,
  );
  if (data.activity && clock === "ns") allowDragging(sheet, shade, axis);
  return sheet;
}

/**
 * Runs of different collectors are shown together, and repeats one at a time.
 * @returns {number[][]} by side and run: how many later ones its collector has made
 */
function repeatsAfter() {
  return sides.map((side) =>
    profiles[side].runs.map(
      ({ source }, i, runs) => runs.filter((run, j) => j > i && run.source === source).length,
    ),
  );
}

/**
 * They outlive each update, which would otherwise take the focus while it moves between them.
 * @param {Activity} activity
 */
function rangeFields({ duration, slotWidth }) {
  const onchange = () => chooseRange(inputs[0].valueAsNumber * 1e6, inputs[1].valueAsNumber * 1e6);
  /** @type {HTMLInputElement[]} */
  const inputs = [0, 1].map((end) =>
    html("input", { id: `range-${end}`, type: "number", min: 0, step: slotWidth / 1e6, onchange }),
  );
  const labels = ["From", "to"].map((text, end) =>
    html("label", { class: "menu" }, html("span", {}, text), inputs[end], "ms"),
  );
  const whole = [0, (Math.floor(duration / slotWidth) + 1) * slotWidth];
  function update() {
    (chosenRange() ?? whole).forEach((time, end) => {
      if (inputs[end].valueAsNumber !== time / 1e6) inputs[end].value = String(time / 1e6);
    });
  }
  return { labels, update };
}

function timeControls() {
  const range = chosenRange();
  const repeats = repeatsAfter()
    .flat()
    .reduce((a, b) => Math.max(a, b));
  /** @type {[string, string][]} */
  const runs = Array.from({ length: repeats }, (_, i) => [String(i + 1), `${i + 1} before`]);
  return [
    range &&
      switcher("Scale", "fit", [
        ["", "Whole run"],
        ["1", "Zoom to range"],
      ]),
    repeats > 0 && menu("Run", "run", [["", "newest"], ...runs]),
  ];
}

/** @param {Activity} activity */
function threadsCard(activity) {
  const fields = rangeFields(activity);
  const [choices, body] = [html("div", { class: "choices" }), html("div")];
  const has = (/** @type {"waits" | "markers"} */ kind) =>
    stretchesOf(activity).some((own) => own[kind].length);
  const repeats = repeatsAfter();
  const { leftOut } = activity.stretches;

  /** @param {Axis} axis */
  function update(axis) {
    const metric = [chosenMetric(), ...data.metrics].find(
      (each) => each && activity.costs[each.index],
    );
    const measure = metric && measureOf(metric);
    const wanted = repeats.flat().includes(Number(state.run)) ? Number(state.run) : 0;
    const tracks = laneTracks(
      activity,
      measure,
      ({ side, run }) => repeats[side][run] === wanted,
      axis,
    );
    const legend = [
      measure && swatch("var(--busy)", measure.name),
      measure && chosenFunction() >= 0 && swatch("var(--accent)", "in the selected function"),
      has("waits") && swatch("var(--wait)", "off CPU"),
      has("markers") && swatch("var(--ink)", "events"),
    ];
    fields.update();
    fill(choices, ...timeControls(), html("span", { class: "legend" }, ...legend));
    fill(
      body,
      trackSheet(tracks, axis, "ns"),
      note(
        measure
          ? "Drag to choose a range, which the other views then show."
          : "Drag to choose a range.",
        leftOut > 0 &&
          ` ${countText(leftOut)} short events are not drawn; ‘export --format gecko’ has them all.`,
      ),
    );
    for (const track of tracks) track.draw();
  }

  const controls = html("div", { class: "controls" }, ...fields.labels, choices);
  return { element: card("threads", "Threads", controls, body), update };
}

/**
 * @param {import("./heap.js").Heap} heap
 * @param {Axis} shared
 */
function heapCard(heap, shared) {
  const { clock } = heap.curves[0];
  const axis = clock === "ns" ? shared : axisOf(0, lastSnapshot(heap.curves), shared.width);
  const tracks = heap.curves.map((curve) => heapTrack(heap, curve, axis));
  const element = card(
    "heap",
    `Heap by allocation site${clock === "ns" ? "" : `, over ${clock}`}`,
    html("div", { class: "controls" }, ...heapLegend(heap)),
    trackSheet(tracks, axis, clock),
    data.activity &&
      note("The heap is that of the newest run with snapshots, which need not be the run above."),
  );
  return { element, tracks };
}

/** @param {HeapCurve[]} curves */
function lastSnapshot(curves) {
  return Math.max(0, ...curves.map(({ times }) => column(times)[column(times).length - 1]));
}

/** @returns {View} */
export function timeView() {
  const { activity, heap } = data;
  const threads = activity && threadsCard(activity);
  const below = html("div", { class: "choices" });
  const element = html("div", { class: "sheet" }, threads?.element, below);

  function update() {
    // An empty track tells how wide they will be.
    const probe = html("canvas");
    const trial = element.appendChild(
      card("", "", html("div", { class: "track" }, html("div"), probe)),
    );
    const width = probe.clientWidth;
    trial.remove();

    const end = Math.max(
      activity?.duration ?? 0,
      heap?.curves[0].clock === "ns" ? lastSnapshot(heap.curves) : 0,
    );
    const [from, until] = (state.fit && chosenRange()) || [0, end];
    const axis = axisOf(from, until, width);
    threads?.update(axis);
    const heaps = heap && heapCard(heap, axis);
    fill(below, heaps?.element);
    for (const track of heaps?.tracks ?? []) track.draw();
  }

  return { element, update };
}
