// What a reader must know to trust the numbers: what was lost, and where the runs were made.
import { TARGET, data, isDiff, profiles, sideName } from "./data.js";
import { html } from "./dom.js";
import { countText, counted, dateText } from "./format.js";
import { card, note, plainTable } from "./widgets.js";

const MOST_WARNINGS = 100;
const MOST_ERRORS = 200;

let showsSameFacts = false;

/** @returns {string} empty if the page has every frame */
export function leftOutText() {
  const { leftOut, contexts } = data.tree;
  if (!leftOut) return "";
  const kept = isDiff
    ? "All totals are exact, and every significant change is here."
    : "All totals are exact.";
  return `To keep this page small, ${countText(leftOut)} of ${countText(contexts)} frames are joined into “(left out)”. ${kept}`;
}

export function lossCard() {
  const warnings = profiles.flatMap((profile, side) =>
    [...new Set(profile.warnings)].map((text) => [
      isDiff && html("b", {}, `${sideName(side)}: `),
      text,
    ]),
  );
  if (data.metrics.some(({ isEstimated }) => isEstimated)) {
    warnings.push([
      "Stacks are estimated from caller-callee edges; each function's self cost is exact.",
    ]);
  }
  if (data.tree.leftOut) warnings.push([leftOutText()]);
  if (!warnings.length) return null;
  const items = warnings.slice(0, MOST_WARNINGS).map((parts) => html("li", {}, ...parts));
  const rest = warnings.length - items.length;
  if (rest) items.push(html("li", {}, `and ${countText(rest)} more`));
  return card(
    "losses",
    `Lost or uncertain (${countText(warnings.length)})`,
    html("ul", { class: "scrolls warnings" }, ...items),
  );
}

/**
 * @param {Profile} profile
 * @returns {Map<string, string>}
 */
function factsOf({ runs }) {
  const distinct = (/** @type {(run: Run) => string | null | undefined} */ of) => {
    const values = [...new Set(runs.map(of))].filter(Boolean);
    return (
      values.slice(-3).join(", ") + (values.length > 3 ? ` and ${values.length - 3} more` : "")
    );
  };
  const facts = new Map([
    [
      "runs",
      `${runs.length} of ${distinct((run) => run.source)}, ${dateText(runs[runs.length - 1].date)}`,
    ],
    [
      "commit",
      distinct((run) => run.commit && run.commit.slice(0, 12) + (run.dirty ? " (dirty)" : "")),
    ],
  ]);
  for (const fact of /** @type {const} */ ([
    "command",
    "machine",
    "cpu",
    "architecture",
    "kernel",
  ])) {
    facts.set(
      fact,
      distinct((run) => run[fact]),
    );
  }
  const labels = runs.map((run) => new Map(Object.entries(run.labels)));
  for (const key of new Set(labels.flatMap((own) => [...own.keys()]))) {
    if (!key.includes(":") && !facts.has(key))
      facts.set(
        key,
        distinct((run) => labels[runs.indexOf(run)].get(key)),
      );
  }
  return facts;
}

/** @param {string | undefined} text is cut to a few lines until it is clicked or gets the focus */
function clamped(text = "") {
  return html("div", { class: "clamped", tabindex: text.length > 60 && 0 }, text);
}

export function environmentCard() {
  const facts = profiles.map(factsOf);
  const keys = [
    ...new Set(facts.flatMap((own) => [...own].filter(([, value]) => value).map(([key]) => key))),
  ];
  const list = (/** @type {string[]} */ some) =>
    html(
      "dl",
      {},
      ...some.flatMap((key) => [html("dt", {}, key), html("dd", {}, clamped(facts[0].get(key)))]),
    );
  if (!isDiff)
    return card("environment", "Environment", html("div", { class: "scrolls" }, list(keys)));

  const differences = data.summary.differences ?? [];
  const same = keys.filter((key) => key !== "runs" && facts[0].get(key) === facts[TARGET].get(key));
  const others = keys.filter(
    (key) => !same.includes(key) && !differences.some(({ what }) => what === key),
  );
  const rows = [
    ...differences.map(({ what, base, target }) => [
      html("span", { class: "caution" }, what),
      clamped(base),
      clamped(target),
    ]),
    ...others.map((key) => [key, ...facts.map((own) => clamped(own.get(key) || "–"))]),
  ];
  return card(
    "environment",
    differences.length ? "The environments differ" : "Environments",
    plainTable(
      [
        ["", "dim"],
        ["Before", "wraps"],
        ["After", "wraps"],
      ],
      rows,
    ),
    same.length > 0 &&
      html(
        "details",
        { open: showsSameFacts, ontoggle: ({ target }) => (showsSameFacts = target.open) },
        html("summary", {}, `The same: ${same.join(", ")}`),
        list(same),
      ),
  );
}

export function errorsCard() {
  const errors = data.summary.errors ?? [];
  if (!errors.length) return null;
  const rows = errors
    .slice(0, MOST_ERRORS)
    .map(({ status, kind, stack }) => [
      ...(status
        ? [html("span", { class: ["new", "more"].includes(status) && "worse-text" }, status)]
        : []),
      kind,
      html("span", { class: "name" }, stack.slice(-4).reverse().join(" ← ")),
    ]);
  /** @type {import("./widgets.js").Heading[]} */
  const headings = [
    ["Status", ""],
    ["Kind", ""],
    ["Stack, innermost first", "fills"],
  ];
  return card(
    "errors",
    "Memory errors",
    plainTable(headings.slice(isDiff ? 0 : 1), rows),
    errors.length > rows.length &&
      note(`and ${counted(errors.length - rows.length, "more error")}`),
  );
}
