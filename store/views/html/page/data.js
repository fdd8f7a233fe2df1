// Unpacks the data that the page carries.
/// <reference path="types.js" />

export const BASE = 0;
export const TARGET = 1;

/** @type {PageData} */
export let data;
/** @type {Profile[]} */
export let profiles;
/** @type {number[]} */
export let sides;
export let isDiff = false;

/** @type {Uint8Array} */
let columnBytes;

/**
 * Remembers what `make` gave for each object.
 * @template {object} K
 * @template V
 * @param {(key: K) => V} make
 * @returns {(key: K) => V}
 */
export function cached(make) {
  const known = new WeakMap();
  return (key) => {
    if (!known.has(key)) known.set(key, make(key));
    return known.get(key);
  };
}

/** @type {WeakMap<Column, Float64Array>} */
const decodedColumns = new WeakMap();

/** @param {Column} place */
export function column(place) {
  const known = decodedColumns.get(place);
  if (known) return known;
  const [offset, count, factor] = place;
  const values = new Float64Array(count);
  for (let i = 0, at = offset; i < count; i++) {
    let byte = columnBytes[at++];
    const isNegative = byte & 1;
    let size = (byte & 0x7f) >> 1;
    for (let weight = 64; byte & 0x80; weight *= 128) {
      byte = columnBytes[at++];
      size += (byte & 0x7f) * weight;
    }
    values[i] = (isNegative ? -size - 1 : size) * factor;
  }
  decodedColumns.set(place, values);
  return values;
}

/** @param {Column} place of numbers that were written with real_bits() */
export function reals(place) {
  return new Float32Array(Uint32Array.from(column(place), (bits) => bits << 8).buffer);
}

/** @param {Column} place of the steps from each number to the next */
export function runningSums(place) {
  let sum = 0;
  return column(place).map((step) => (sum += step));
}

/**
 * Control characters would vanish, and direction overrides would turn other text around.
 * @param {string} _key
 * @param {unknown} value
 */
function withVisibleControls(_key, value) {
  if (typeof value !== "string") return value;
  return value.replace(/(?!\t)[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (sign) => {
    const code = sign.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

export async function loadData() {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf(0);
  data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)), withVisibleControls);
  columnBytes = bytes.subarray(end + 1);
  const { base, target } = data.summary;
  profiles = base && target ? [base, target] : [data.summary];
  sides = profiles.map((_, side) => side);
  isDiff = profiles.length > 1;
}

/** @param {Metric} metric */
export function metricName(metric) {
  return data.summary.metrics[metric.index].name;
}

/** @param {number} side */
export function sideName(side) {
  return side === BASE ? "Before" : "After";
}
