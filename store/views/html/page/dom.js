// Making elements. Text only ever becomes text nodes and attribute values, never markup.

/** @typedef {Record<string, string | number | boolean | null | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes functions become listeners
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== null) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name of a custom property in page.css */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clear `canvas`, and give it a pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function blankCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11.5px ${themeColour("sans")}`;
  pen.textBaseline = "middle";
  return { pen, width };
}

/**
 * Write as much of `text` as fits into a box.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} left
 * @param {number} middle
 * @param {number} width
 */
export function drawLabel(pen, text, left, middle, width) {
  const room = width - 7;
  if (room < 18) return;
  let letters = Array.from(text.slice(0, room));
  let label = letters.join("");
  for (let needed; letters.length && (needed = pen.measureText(label).width) > room;) {
    letters = letters.slice(0, Math.min(letters.length - 1, (letters.length * room) / needed));
    label = `${letters.join("")}…`;
  }
  if (letters.length > 1 || label === text) pen.fillText(label, left + 4, middle);
}

/** @type {HTMLElement | undefined} */
let tooltip;

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {Child[]} content
 */
export function showTooltip(at, ...content) {
  tooltip = tooltip ?? document.body.appendChild(html("div", { role: "tooltip" }));
  fill(tooltip, ...content).hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.min(at.clientX + 12, document.documentElement.clientWidth - width - 6);
  const top = at.clientY + height + 22 < innerHeight ? at.clientY + 18 : at.clientY - height - 10;
  tooltip.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(top, 0)}px)`;
}

export function hideTooltip() {
  if (tooltip) tooltip.hidden = true;
}
