// A sortable table of any length. Only the rows in sight are elements.
import { fill, html } from "./dom.js";
import { setState, state } from "./state.js";

/**
 * @typedef {object} TableColumn
 * @property {string} id its name in the URL
 * @property {string} title
 * @property {number} width the least, in pixels
 * @property {(row: number) => Child} cell
 * @property {(row: number) => number} [rank] the first click puts the highest first
 * @property {string} [style] "number" unless given; a "wide" one takes what room is left, and
 *   a narrow window does without a "spare" one
 */

const ROW_HEIGHT = 28;
/** Browsers cut taller elements, so beyond this a pixel of scrolling stands for several. */
const TALLEST_SHEET = 8e6;

export class LongTable {
  /**
   * @param {string} label
   * @param {"sort" | "order"} sortKey in the state: a column's id, after "-" for the other way
   * @param {(row: number, isConfirmed: boolean) => void} onChoose
   */
  constructor(label, sortKey, onChoose) {
    this.sortKey = sortKey;
    this.onChoose = onChoose;
    this.head = html("div", { role: "row", class: "head" });
    this.body = html("div", { role: "rowgroup" });
    this.window = html("div", { class: "window" }, this.head, this.body);
    this.sheet = html("div", { role: "presentation" }, this.window);
    this.element = html(
      "div",
      {
        id: `${sortKey}-table`,
        class: "long-table",
        role: "grid",
        tabindex: 0,
        "aria-label": label,
        onscroll: () => this.draw(),
        onkeydown: (event) => this.steer(event),
      },
      this.sheet,
    );
    /** @type {TableColumn[]} */
    this.columns = [];
    /** @type {number[]} */
    this.rows = [];
    this.contentKey = "";
    this.chosen = -1;
    /** The element forgets this while another view is shown. */
    this.scrollTop = 0;
    /** Rows are made anew at each click, so the browser cannot tell a double one. */
    this.body.addEventListener("click", (event) => {
      const index = /** @type {Element} */ (event.target).closest("[role=row]")?.ariaRowIndex;
      if (index && !String(getSelection()))
        onChoose(this.rows[Number(index) - 2], event.detail > 1);
    });
  }

  /**
   * @param {TableColumn[]} columns
   * @param {string[]} inputs all that the rows depend on
   * @param {() => number[]} findRows in their default order
   * @param {number} chosen
   */
  show(columns, inputs, findRows, chosen) {
    const sort = state[this.sortKey];
    const contentKey = JSON.stringify([sort, inputs]);
    const isNew = contentKey !== this.contentKey;
    const by = columns.find(({ id }) => id === sort || `-${id}` === sort);
    if (isNew) this.rows = by?.rank ? rankedRows(findRows(), by.rank, by.id !== sort) : findRows();
    const isNarrow = innerWidth < 700;
    columns = columns.filter(({ style }) => !isNarrow || !style?.includes("spare"));
    this.columns = columns;
    this.contentKey = contentKey;

    const { style } = this.sheet;
    const tracks = columns.map((each) =>
      each.style?.includes("wide") ? `minmax(${each.width}px, 1fr)` : `${each.width}px`,
    );
    style.setProperty("--columns", tracks.join(" "));
    style.minWidth = `${columns.reduce((sum, { width }) => sum + width, 0)}px`;
    style.height = `${Math.min((this.rows.length + 1) * ROW_HEIGHT, TALLEST_SHEET)}px`;
    this.element.ariaRowCount = String(this.rows.length + 1);
    fill(this.head, ...columns.map((each) => this.heading(each, each === by)));
    this.element.scrollTop = isNew ? 0 : this.scrollTop;
    if (chosen !== this.chosen) this.reveal(this.rows.indexOf(chosen));
    this.chosen = chosen;
    this.draw();
  }

  /**
   * @param {TableColumn} column
   * @param {boolean} isSorted
   */
  heading({ id, title, style, rank }, isSorted) {
    const isFirstWay = state[this.sortKey] === id;
    const next = !isSorted ? id : isFirstWay ? `-${id}` : "";
    const onclick = () => setState({ [this.sortKey]: next });
    return html(
      "div",
      {
        role: "columnheader",
        class: style ?? "number",
        "aria-sort": isSorted && (isFirstWay ? "descending" : "ascending"),
      },
      rank ? html("button", { id: `${this.sortKey}-${id}`, title, onclick }, title) : title,
    );
  }

  /** How many pixels of rows one pixel of scrolling stands for. */
  get stride() {
    const { clientHeight } = this.element;
    const full = (this.rows.length + 1) * ROW_HEIGHT;
    return full > TALLEST_SHEET ? (full - clientHeight) / (TALLEST_SHEET - clientHeight) : 1;
  }

  /** @param {number} index */
  reveal(index) {
    const { element, stride } = this;
    if (index < 0) return;
    const top = Math.min(element.scrollTop * stride, index * ROW_HEIGHT);
    element.scrollTop = Math.max(top, (index + 2) * ROW_HEIGHT - element.clientHeight) / stride;
  }

  draw() {
    const { clientHeight, scrollTop } = this.element;
    if (!this.element.isConnected) return;
    this.scrollTop = scrollTop;
    const top = scrollTop * this.stride;
    const first = Math.floor(top / ROW_HEIGHT);
    this.window.style.height = `${Math.min(clientHeight, this.sheet.offsetHeight)}px`;
    this.body.style.transform = `translateY(${first * ROW_HEIGHT - top}px)`;
    const inSight = this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
    const rows = inSight.map((row, i) =>
      html(
        "div",
        {
          role: "row",
          "aria-rowindex": first + i + 2,
          "aria-selected": String(row === this.chosen),
        },
        ...this.columns.map(({ id, cell, style }) =>
          html("div", { role: "gridcell", class: style ?? "number", "data-column": id }, cell(row)),
        ),
      ),
    );
    fill(this.body, ...rows);
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
      Enter: 0,
    };
    if (event.target !== this.element || !(event.key in steps) || !this.rows.length) return;
    const wanted = this.rows.indexOf(this.chosen) + steps[event.key];
    event.preventDefault();
    this.onChoose(
      this.rows[Math.max(0, Math.min(wanted, this.rows.length - 1))],
      event.key === "Enter",
    );
  }
}

/**
 * Rows of equal rank keep their order.
 * @param {number[]} rows
 * @param {(row: number) => number} rankOf
 * @param {boolean} isLowestFirst
 */
export function rankedRows(rows, rankOf, isLowestFirst = false) {
  const ranks = Float64Array.from(rows, (row) => (isLowestFirst ? rankOf(row) : -rankOf(row)) || 0);
  const order = rows
    .map((_, i) => i)
    .sort((a, b) => (ranks[a] < ranks[b] ? -1 : Number(ranks[a] > ranks[b])));
  return order.map((i) => rows[i]);
}
