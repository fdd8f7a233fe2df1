// Zoom, search and the choice of width for the SVG that flamegraph.c writes.
"use strict";

/**
 * @typedef {object} Frame
 * @property {Element} group
 * @property {Element} box
 * @property {Element} label
 * @property {string} name
 * @property {string} details
 * @property {number} level 0 for the root
 * @property {number} before
 * @property {number} after
 * @property {number} end the index after its last descendant
 * @property {boolean} matches
 */

(() => {
  const MARGIN_PERCENT = 1;
  const PADDING = 3;
  const LETTER = 7;
  const THIN = 3;

  /** @type {Record<string, (frame: Frame) => number>} */
  const measures = {
    both: (frame) => Math.abs(frame.before) + Math.abs(frame.after),
    before: (frame) => Math.abs(frame.before),
    after: (frame) => Math.abs(frame.after),
  };

  /**
   * @param {string} id
   * @param {string} text
   */
  function show(id, text) {
    const element = document.getElementById(id);
    if (element) element.textContent = text;
  }

  /** @returns {Frame[]} in preorder */
  function readFrames() {
    const groups = Array.from(document.querySelectorAll("#frames > g"));
    /** @type {Frame[]} */
    const path = [];
    return groups.map((group, index) => {
      const [title, box, label] = Array.from(group.children);
      const lines = (title.textContent ?? "").split("\n");
      const [level, before, after] = (group.getAttribute("data-frame") ?? "")
        .split(" ")
        .map(Number);
      const details = lines.join("   ");
      const end = groups.length;
      const name = lines[0];
      const frame = { group, box, label, name, details, level, before, after, end, matches: false };
      for (const finished of path.splice(level)) finished.end = index;
      path.push(frame);
      return frame;
    });
  }

  const frames = readFrames();
  const indexOf = new Map(frames.map((frame, index) => [frame.group, index]));
  let measure = measures.both;
  let zoomed = 0;
  let term = "";

  const canvas = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas");
  const ruler = canvas instanceof HTMLCanvasElement ? canvas.getContext("2d") : null;
  const { fontSize, fontFamily } = getComputedStyle(frames[0].label);
  if (ruler) ruler.font = `${fontSize} ${fontFamily}`;
  /** @type {Map<string, number>} */
  const letterWidths = new Map();

  /**
   * @param {string} letter
   * @returns {number} in pixels; beyond ASCII it depends on the font that stands in
   */
  function widthOf(letter) {
    if (letter <= "~") return LETTER;
    const width = letterWidths.get(letter) ?? ruler?.measureText(letter).width ?? 2 * LETTER;
    letterWidths.set(letter, width);
    return width;
  }

  /**
   * @param {string} name
   * @param {number} room in pixels
   * @returns {string}
   */
  function fitted(name, room) {
    let start = "";
    let used = 0;
    for (const letter of name) {
      used += widthOf(letter);
      if (used > room) return room < 3 * LETTER ? "" : `${start}\u2026`;
      if (used + LETTER <= room) start += letter;
    }
    return name;
  }

  /**
   * @param {Frame} frame
   * @param {number} start as a share of the graph's width
   * @param {number} share
   * @param {number} pageWidth
   */
  function place(frame, start, share, pageWidth) {
    const usable = 100 - 2 * MARGIN_PERCENT;
    const x = `${MARGIN_PERCENT + usable * start}%`;
    const pixels = (share * usable * pageWidth) / 100;
    frame.group.classList.toggle("thin", pixels < THIN);
    frame.box.setAttribute("x", x);
    frame.box.setAttribute("width", `${usable * share}%`);
    frame.label.setAttribute("x", x);
    frame.label.textContent = fitted(frame.name, pixels - 2 * PADDING);
  }

  function pinHeadAndFoot() {
    const { top, bottom } = document.documentElement.getBoundingClientRect();
    const shifts = { head: Math.max(0, -top), foot: Math.min(0, window.innerHeight - bottom) };
    for (const [id, shift] of Object.entries(shifts))
      document.getElementById(id)?.setAttribute("transform", `translate(0 ${shift})`);
  }

  function scrollToRoot() {
    const { height } = document.documentElement.getBoundingClientRect();
    if (Number(frames[0].box.getAttribute("y")) > height / 2) window.scrollTo(0, height);
    pinHeadAndFoot();
  }

  function draw() {
    if (!measure(frames[zoomed])) zoomed = 0;
    const top = frames[zoomed];
    const whole = measure(top) || 1;
    const pageWidth = document.documentElement.getBoundingClientRect().width;
    /** @type {number[]} */
    const nextStart = [];
    nextStart[top.level] = 0;
    frames.forEach((frame, index) => {
      const isAncestor = index < zoomed && frame.end > zoomed;
      const isInside = index >= zoomed && index < top.end && measure(frame) > 0;
      frame.group.classList.toggle("ancestor", isAncestor);
      frame.group.classList.toggle("hidden", !isAncestor && !isInside);
      frame.group.classList.toggle("match", frame.matches);
      if (isAncestor) place(frame, 0, 1, pageWidth);
      if (!isInside) return;
      const start = nextStart[frame.level];
      nextStart[frame.level + 1] = start;
      nextStart[frame.level] += measure(frame) / whole;
      place(frame, start, measure(frame) / whole, pageWidth);
    });
    show("found", term ? `${term}: ${((100 * matchedCost()) / whole).toFixed(1)}%` : "");
  }

  /** @returns {number} of the zoomed frame's matches, counting nested ones once */
  function matchedCost() {
    let cost = 0;
    for (let index = zoomed; index < frames[zoomed].end; ) {
      const frame = frames[index];
      if (frame.matches) cost += measure(frame);
      index = frame.matches ? frame.end : index + 1;
    }
    return cost;
  }

  /** @param {string} text plain text, or a regular expression */
  function search(text) {
    term = text;
    let pattern = /$^/;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // A name such as "operator[" is then found as plain text alone.
    }
    for (const frame of frames.slice(1))
      frame.matches = text !== "" && (frame.name.includes(text) || pattern.test(frame.name));
    draw();
  }

  function ask() {
    search(window.prompt("Function, as text or a regular expression:", term) ?? term);
  }

  function reset() {
    zoomed = 0;
    search("");
  }

  /**
   * @param {Event} event
   * @returns {number | undefined}
   */
  function frameUnder(event) {
    const group = event.target instanceof Element ? event.target.closest("g") : null;
    return group ? indexOf.get(group) : undefined;
  }

  for (const [id, chosen] of Object.entries(measures)) {
    document.getElementById(id)?.addEventListener("click", () => {
      for (const other of Object.keys(measures))
        document.getElementById(other)?.classList.toggle("chosen", other === id);
      measure = chosen;
      draw();
    });
  }
  document.getElementById("search")?.addEventListener("click", ask);
  document.getElementById("reset")?.addEventListener("click", reset);
  document.getElementById("frames")?.addEventListener("click", (event) => {
    zoomed = frameUnder(event) ?? zoomed;
    draw();
  });
  document.addEventListener("mouseover", (event) => {
    const index = frameUnder(event);
    show("details", index === undefined ? "" : frames[index].details);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") reset();
    if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      ask();
    }
  });
  window.addEventListener("resize", draw);
  window.addEventListener("resize", pinHeadAndFoot);
  window.addEventListener("scroll", pinHeadAndFoot);
  document.documentElement.classList.add("live");
  draw();
  scrollToRoot();
})();
