// The loop survey: a roofline plot, and the table of "perun loops".
import { BASE, TARGET, column, data, sideName } from "./data.js";
import { fill, html } from "./dom.js";
import { amountText, counted, countText } from "./format.js";
import { LongTable } from "./long_table.js";
import { loopPlace, roofline, rooflinePoint } from "./roofline.js";
import { searchMatches, setState, state } from "./state.js";
import { functionLink, note, swatch, switcher } from "./widgets.js";

/** @type {[key: "iterations" | "entries" | "trips" | "flop" | "bytes" | "intensity" | "time" | "flop_per_second", title: string, unit: string, style: string][]} */
const LOOP_FIGURES = [
  ["iterations", "Iterations", "", "number"],
  ["entries", "Entries", "", "number spare"],
  ["trips", "Trips", "", "number"],
  ["flop", "FLOP", "", "number spare"],
  ["bytes", "Bytes", "bytes", "number spare"],
  ["intensity", "FLOP/B", "", "number spare"],
  ["time", "Time", "ns", "number"],
  ["flop_per_second", "FLOP/s", "", "number"],
];

/** @param {Loop} loop */
function loopForm({ id, vectorised, vector_width: lanes, unrolled, split }) {
  const words = [
    id && (vectorised ? `vector ×${lanes}` : "scalar"),
    unrolled && "unrolled",
    split && "split",
  ];
  return words.filter(Boolean).join(", ");
}

/**
 * @param {Survey} survey
 * @returns {import("./long_table.js").TableColumn[]}
 */
function loopColumns({ loops, functions }) {
  const name = (/** @type {number} */ row) =>
    html(
      "span",
      { class: "with-place" },
      functionLink(column(functions)[row]),
      html("span", { class: "dim" }, loopPlace(loops[row])),
    );
  const figures = LOOP_FIGURES.filter(([id]) => loops.some((loop) => loop[id])).map(
    ([id, title, unit, style]) => ({
      id,
      title,
      style,
      width: 88,
      cell: (/** @type {number} */ row) =>
        loops[row][id] ? amountText(loops[row][id] ?? 0, unit) : "",
      rank: (/** @type {number} */ row) => loops[row][id] ?? 0,
    }),
  );
  const compiled = [
    {
      id: "form",
      title: "Form",
      width: 200,
      style: "text spare",
      cell: (/** @type {number} */ row) => loopForm(loops[row]),
    },
    {
      id: "id",
      title: "Id",
      width: 88,
      style: "text name dim spare",
      cell: (/** @type {number} */ row) => loops[row].id,
    },
  ];
  return [
    {
      id: "name",
      title: "Loop",
      width: innerWidth < 700 ? 170 : 250,
      style: "text wide",
      cell: name,
    },
    ...figures,
    ...(loops[0].id ? compiled : []),
  ];
}

/** @param {boolean} hasEarlier */
function rooflineLegend(hasEarlier) {
  return html(
    "span",
    { class: "legend" },
    swatch("var(--better-full)", "vectorised"),
    swatch("var(--worse-full)", "scalar"),
    `A larger dot took longer${hasEarlier ? "; its line comes from where it was before" : ""}.`,
  );
}

/** @returns {View} */
export function loopsView() {
  const controls = html("div", { class: "controls" });
  const picture = html("div");
  const shownSurvey = () => data.surveys[state.side === "before" ? 0 : data.surveys.length - 1];
  const choose = (/** @type {number} */ row, isConfirmed = false) =>
    setState(
      {
        loop: String(row),
        function: String(column(shownSurvey().functions)[row]),
        ...(isConfirmed && { view: "function" }),
      },
      isConfirmed,
    );
  const table = new LongTable("Loops", "sort", choose);

  function update() {
    const survey = shownSurvey();
    const { loops, side } = survey;
    const functions = column(survey.functions);
    const matches = searchMatches();
    const isFound = (/** @type {number} */ row) => !matches || Boolean(matches[functions[row]]);
    const chosen =
      String(functions[Number(state.loop || -1)]) === state.function ? Number(state.loop) : -1;
    const earlier = survey === data.surveys[0] ? [] : data.surveys[0].loops;
    const byIdentity = new Map(earlier.map((loop) => [`${loop.id} ${loop.function}`, loop]));
    const marks = loops
      .map((loop, row) => ({
        loop,
        before: byIdentity.get(`${loop.id} ${loop.function}`),
        isChosen: row === chosen,
        isFaint: !isFound(row),
        choose: () => choose(row),
      }))
      .filter(({ loop }) => rooflinePoint(loop));
    const status = html("span", { role: "status" });
    fill(
      controls,
      data.surveys.length > 1 &&
        switcher(
          "Side",
          "side",
          [
            ["", sideName(TARGET)],
            ["before", sideName(BASE)],
          ],
          { loop: "" },
        ),
      status,
      marks.length > 0 && rooflineLegend(marks.some(({ before }) => rooflinePoint(before))),
    );
    fill(
      picture,
      marks.length > 0 && roofline(marks, picture.clientWidth),
      marks.length > 0 &&
        note(
          data.roofs
            ? "The roofs are of one core in double precision, measured when this page was written. Bytes are those that the code loads and stores, from any cache."
            : "There are no roofs, as this page was written on another kind of processor than the runs had.",
        ),
      loops[0].id &&
        loops[0].time === null &&
        note("For time and a roofline, record ‘--with llvm,perf -e cpu-clock’."),
    );
    const rows = () => loops.map((_, row) => row).filter(isFound);
    table.show(loopColumns(survey), [String(side), state.search], rows, chosen);
    status.textContent =
      counted(table.rows.length, "loop") +
      (survey.count > loops.length
        ? `, from the ${countText(loops.length)} busiest of ${countText(survey.count)}`
        : "");
  }

  return {
    element: html("div", { class: "pane loops" }, controls, picture, table.element),
    update,
  };
}
