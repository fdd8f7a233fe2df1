// A function's own cost by source line.
import { data, isDiff, sideName } from "./data.js";
import { html } from "./dom.js";
import { amountText } from "./format.js";
import { card, note } from "./widgets.js";

/** @typedef {import("./measure.js").Measure} Measure */

/**
 * Whether two listings can share their lines: no line that both have differs.
 * @param {Listing} a
 * @param {Listing} b
 */
function isSameSource(a, b) {
  const texts = new Map(a.rows.map(([line, text]) => [line, text]));
  const shared = b.rows.filter(
    ([line, text]) => text !== null && typeof texts.get(line) === "string",
  );
  return shared.length > 0 && shared.every(([line, text]) => texts.get(line) === text);
}

/**
 * @param {Listing[]} listings of one text
 * @param {(listing: Listing, row: ListingRow) => number} costOf
 * @param {string} unit
 * @param {number} hottest
 */
function sourceTable(listings, costOf, unit, hottest) {
  /** @type {Map<number, {text: string | null, costs: number[]}>} */
  const lines = new Map();
  listings.forEach((listing, i) => {
    for (const row of listing.rows) {
      const line = lines.get(row[0]) ?? { text: row[1], costs: listings.map(() => 0) };
      line.costs[i] = costOf(listing, row);
      if (line.text !== null || line.costs[i]) lines.set(row[0], line);
    }
  });
  const rows = [...lines]
    .sort((a, b) => a[0] - b[0])
    .map(([number, { text, costs }], i, all) =>
      html(
        "tr",
        { class: i > 0 && all[i - 1][0] + 1 < number && "after-gap" },
        ...costs.map((cost) =>
          html(
            "td",
            { class: "number heat", style: `--heat: ${(100 * Math.abs(cost)) / hottest}%` },
            cost !== 0 && amountText(cost, unit),
          ),
        ),
        html("td", { class: "number dim" }, String(number)),
        html("td", { class: "code" }, text),
      ),
    );
  const titles = [...listings.map(({ side }) => (isDiff ? sideName(side) : "Self")), "Line"];
  const head = html(
    "tr",
    {},
    ...titles.map((title) => html("th", { class: "number" }, title)),
    html("th", { class: "name" }, [...new Set(listings.map(({ file }) => file))].join(" → ")),
  );
  const table = html(
    "table",
    { class: "source" },
    html("thead", {}, head),
    html("tbody", {}, ...rows),
  );
  return html("div", { class: "scrolls" }, table);
}

/**
 * Lines have no times, so this is always of whole runs.
 * @param {Measure} measure
 * @param {number} id
 */
export function sourceCard(measure, id) {
  const { index, divisors } = measure.metric;
  /** @type {(listing: Listing, row: ListingRow) => number} */
  const costOf = ({ side }, row) =>
    (row[2][index] ?? 0) * (measure.inRange ? 1 / divisors[side] : measure.scales[side]);
  const heatOf = (/** @type {Listing} */ listing) =>
    listing.rows.reduce((most, row) => Math.max(most, Math.abs(costOf(listing, row))), 0);
  const listings = (data.listings[id] ?? []).filter(heatOf).sort((a, b) => heatOf(b) - heatOf(a));
  if (!listings.length) return null;

  // The two sides of a file stand together: in one table if its text is the same, else in two.
  /** @type {Listing[][]} */
  const files = [];
  const baseName = (/** @type {Listing} */ { file }) => file.replace(/.*\//, "");
  for (const listing of listings) {
    const partner = files.find(
      ([first, second]) =>
        !second && first.side !== listing.side && baseName(first) === baseName(listing),
    );
    if (partner) partner.splice(listing.side, 0, listing);
    else files.push([listing]);
  }
  const unit = measure.inRange ? measure.ownUnit : measure.unit;
  const tables = files.map((pair) => {
    const groups =
      pair.length > 1 && !isSameSource(pair[0], pair[1]) ? pair.map((one) => [one]) : [pair];
    return html(
      "div",
      { class: "sources" },
      ...groups.map((group) => sourceTable(group, costOf, unit, heatOf(listings[0]))),
    );
  });
  const lacksText = listings.some(({ rows }) => rows.every(([, text]) => text === null));
  return card(
    "source",
    `Self cost by line, in ${measure.name}${measure.inRange ? ", of whole runs" : ""}`,
    listings.some(({ mayHaveMoved }) => mayHaveMoved) &&
      note("The source is newer than a run, so its lines may have moved."),
    lacksText &&
      note(
        "Not all source is in this page. It comes from the work tree, --source-dir and --prefix-map.",
      ),
    ...tables,
  );
}
