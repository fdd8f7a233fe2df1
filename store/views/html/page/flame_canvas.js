// Lays out and draws a flame graph. The canvas is as high as the window, however deep the stacks.
import { blankCanvas, drawLabel, hideTooltip, html, showTooltip, themeColour } from "./dom.js";
import { LEFT_OUT } from "./tree.js";

/** @typedef {import("./flame_frames.js").Box} Box */

/**
 * @typedef {object} Picture
 * @property {Box} zoomed
 * @property {(box: Box) => number} weightOf
 * @property {(box: Box) => string} colourOf
 * @property {(box: Box) => string} labelOf
 * @property {(box: Box) => Child[]} describe
 * @property {Uint8Array | null} matches
 * @property {number} chosen a function
 */

/** @typedef {{box: Box, left: number, width: number}} Placed */

const LEVEL_HEIGHT = 19;
/** Narrower boxes are not split further, and show as a pale sliver. */
const NARROWEST = 0.6;

export class FlameCanvas {
  /** @param {(box: Box) => void} onZoom */
  constructor(onZoom) {
    this.canvas = html("canvas", {
      id: "flame-canvas",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Backspace zooms out.",
      onmousemove: (event) => this.hover(event),
      onmouseleave: hideTooltip,
      onclick: (event) => {
        const box = this.boxUnder(event);
        if (box) onZoom((this.cursor = box));
      },
      onkeydown: (event) => this.steer(event),
      onblur: () => (hideTooltip(), this.showsCursor && this.draw()),
      onfocus: () => this.canvas.matches(":focus-visible") && this.draw(),
    });
    this.sheet = html("div", {}, this.canvas);
    this.element = html("div", { class: "flame", onscroll: () => this.draw() }, this.sheet);
    this.onZoom = onZoom;
    this.showsCursor = false;
    /** The element forgets this while another view is shown. */
    this.scrollTop = 0;
    /** @type {Picture | null} */
    this.picture = null;
    /** @type {Placed[][]} by depth, from left to right */
    this.levels = [];
    /** @type {[left: number, width: number][][]} */
    this.slivers = [];
    /** @type {Box | null} */
    this.cursor = null;
  }

  /** @param {Picture} picture */
  show(picture) {
    const { zoomed } = picture;
    const hasMoved = zoomed !== this.picture?.zoomed;
    this.picture = picture;
    this.layOut(picture);
    if (!this.placeOf(this.cursor)) this.cursor = zoomed;
    this.sheet.style.height = `${this.levels.length * LEVEL_HEIGHT}px`;
    this.element.scrollTop = hasMoved
      ? Math.max(0, zoomed.depth - 3) * LEVEL_HEIGHT
      : this.scrollTop;
    this.draw();
  }

  /** @param {Picture} picture */
  layOut({ zoomed, weightOf }) {
    const whole = this.canvas.clientWidth;
    this.levels = [];
    this.slivers = [];
    for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent) {
      this.levels[box.depth] = [{ box, left: 0, width: whole }];
    }
    for (let depth = zoomed.depth + 1; ; depth++) {
      /** @type {Placed[]} */
      const level = [];
      const slivers = (this.slivers[depth] = /** @type {[number, number][]} */ ([]));
      for (const parent of this.levels[depth - 1]) {
        const weights = parent.box.children.map(weightOf);
        // With frames left out, pairing can make the children weigh more than their parent.
        const room = Math.max(
          weightOf(parent.box),
          weights.reduce((sum, each) => sum + each, 0),
        );
        let { left } = parent;
        parent.box.children.forEach((box, i) => {
          const width = weights[i] && (parent.width * weights[i]) / room;
          const last = slivers[slivers.length - 1];
          if (width >= NARROWEST) level.push({ box, left, width });
          else if (last && left - last[0] - last[1] < NARROWEST) last[1] = left + width - last[0];
          else if (width) slivers.push([left, width]);
          left += width;
        });
      }
      if (level.length || slivers.length) this.levels.push(level);
      if (!level.length) return;
    }
  }

  draw() {
    const { picture, element } = this;
    if (!picture || !element.isConnected) return;
    this.scrollTop = element.scrollTop;
    const height = Math.min(element.clientHeight, this.levels.length * LEVEL_HEIGHT);
    const { pen } = blankCanvas(this.canvas, height);
    const [ink, accent, pale] = ["ink", "accent", "frame-pale"].map(themeColour);
    const first = Math.floor(element.scrollTop / LEVEL_HEIGHT);
    const end = Math.min(this.levels.length, first + height / LEVEL_HEIGHT + 1);
    this.showsCursor = this.canvas.matches(":focus-visible");
    const inSight = this.levels.slice(first, end).flat();
    const topOf = (/** @type {number} */ depth) => depth * LEVEL_HEIGHT - this.scrollTop;
    const drawnWidth = (/** @type {number} */ width) => (width > 3 ? width - 1 : width);
    const isFaded = (/** @type {Box} */ box) =>
      picture.matches ? !picture.matches[box.id] : box.depth < picture.zoomed.depth;

    pen.fillStyle = pale;
    for (let depth = first; depth < end; depth++) {
      for (const [left, width] of this.slivers[depth] ?? [])
        pen.fillRect(left, topOf(depth), width, LEVEL_HEIGHT - 1);
    }
    // Changing the pen costs more than drawing, so boxes that look alike are drawn together.
    for (const faded of [true, false]) {
      /** @type {Map<string, Placed[]>} */
      const byColour = new Map();
      for (const placed of inSight.filter(({ box }) => isFaded(box) === faded)) {
        const colour = placed.box.id === LEFT_OUT ? pale : picture.colourOf(placed.box);
        if (!byColour.get(colour)?.push(placed)) byColour.set(colour, [placed]);
      }
      pen.globalAlpha = faded ? 0.35 : 1;
      for (const [colour, all] of byColour) {
        pen.fillStyle = colour;
        for (const { box, left, width } of all)
          pen.fillRect(left, topOf(box.depth), drawnWidth(width), LEVEL_HEIGHT - 1);
      }
    }
    pen.fillStyle = ink;
    for (const { box, left, width } of inSight.filter((placed) => placed.width > 30)) {
      pen.globalAlpha = isFaded(box) || box.id === LEFT_OUT ? 0.6 : 1;
      drawLabel(pen, picture.labelOf(box), left, topOf(box.depth) + LEVEL_HEIGHT / 2, width - 1);
    }
    Object.assign(pen, { globalAlpha: 1, fillStyle: accent, lineWidth: 2 });
    for (const { box, left, width } of inSight) {
      const [top, drawn] = [topOf(box.depth), drawnWidth(width)];
      if (picture.matches?.[box.id])
        pen.fillRect(left, top + LEVEL_HEIGHT - 4, Math.max(drawn, 1), 3);
      const isCursor = this.showsCursor && box === this.cursor;
      if (!isCursor && (box.id < 0 || box.id !== picture.chosen)) continue;
      pen.strokeStyle = isCursor ? ink : accent;
      pen.strokeRect(left + 1, top + 1, Math.max(drawn - 2, 0.1), LEVEL_HEIGHT - 3);
    }
  }

  /** @param {Box | null} box */
  placeOf(box) {
    return box ? this.levels[box.depth]?.find((placed) => placed.box === box) : undefined;
  }

  /** @param {MouseEvent} event */
  boxUnder({ offsetX, offsetY }) {
    const level = this.levels[Math.floor((offsetY + this.element.scrollTop) / LEVEL_HEIGHT)];
    return level?.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.box;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxUnder(event);
    this.canvas.style.cursor = box ? "pointer" : "";
    if (box && this.picture) showTooltip(event, ...this.picture.describe(box));
    else hideTooltip();
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    const here = this.placeOf(this.cursor);
    if (!here || !this.picture || event.altKey) return;
    const { box } = here;
    const level = this.levels[box.depth];
    const below = (this.levels[box.depth + 1] ?? []).filter((placed) => placed.box.parent === box);
    /** @type {Record<string, Placed | undefined>} */
    const neighbours = {
      ArrowUp: this.placeOf(box.parent),
      ArrowDown: below.sort((a, b) => b.width - a.width)[0],
      ArrowLeft: level[level.indexOf(here) - 1],
      ArrowRight: level[level.indexOf(here) + 1],
    };
    const { zoomed } = this.picture;
    if (event.key === "Enter") this.onZoom(box);
    else if (event.key === "Backspace") this.onZoom(zoomed.parent ?? zoomed);
    else if (event.key in neighbours) this.moveTo(neighbours[event.key] ?? here, this.picture);
    else return;
    event.preventDefault();
  }

  /**
   * @param {Placed} placed
   * @param {Picture} picture
   */
  moveTo({ box, left }, picture) {
    const { element } = this;
    const bottom = (box.depth + 1) * LEVEL_HEIGHT;
    this.cursor = box;
    element.scrollTop = Math.max(
      Math.min(element.scrollTop, bottom - LEVEL_HEIGHT),
      bottom - element.clientHeight,
    );
    this.draw();
    const { x, y } = this.canvas.getBoundingClientRect();
    const at = { clientX: x + left, clientY: y + bottom - element.scrollTop - 14 };
    showTooltip(at, ...picture.describe(box));
  }
}
