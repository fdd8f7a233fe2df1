// Numbers as people read them, as views/amounts.c writes them for the terminal.

/** @type {Record<string, number>} */
const NANOSECONDS_IN = { ns: 1, microseconds: 1e3, milliseconds: 1e6, seconds: 1e9 };

/**
 * Three significant digits.
 * @param {number} size
 * @param {number} step
 * @param {string[]} suffixes
 */
function withSuffix(size, step, suffixes) {
  const isWhole = Number.isInteger(size) && size < 999.5;
  let place = 0;
  for (; size >= 999.5 && place + 1 < suffixes.length; place++) size /= step;
  return size.toFixed(isWhole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2) + suffixes[place];
}

/** @param {number} count */
export function countText(count) {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} size
 * @param {string} unit
 */
function sizeText(size, unit) {
  if (size === 0) return "0";
  if (typeof NANOSECONDS_IN[unit] === "number") {
    return withSuffix(size * NANOSECONDS_IN[unit], 1000, [" ns", " µs", " ms", " s"]);
  }
  if (unit === "bytes")
    return withSuffix(size, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
  if (unit === "%") return size < 0.005 ? "<0.01%" : `${size.toFixed(2)}%`;
  if (size >= 999999.5) return withSuffix(size, 1000, ["", "k", "M", "G", "T", "P", "E"]);
  return size >= 999.5 ? countText(size) : String(Number(size.toPrecision(size < 1 ? 3 : 4)));
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function amountText(value, unit) {
  return (value < 0 ? "−" : "") + sizeText(Math.abs(value), unit);
}

/**
 * @param {number} change
 * @param {string} unit
 */
export function changeText(change, unit) {
  if (unit !== "%") return (change > 0 ? "+" : "") + amountText(change, unit);
  return change ? `${signed(change, 2)} pt` : "0";
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`.replace("-", "−");
}

/**
 * @param {number} value
 * @param {number} decimals
 */
function signed(value, decimals) {
  return (value < 0 ? "−" : "+") + Math.abs(value).toFixed(decimals);
}

/**
 * @param {number} base
 * @param {number} change
 */
export function growthText(base, change) {
  if (change === 0) return "0%";
  if (base === 0) return "new";
  if (Math.abs(base + change) < Math.abs(base) * 1e-12) return "gone";
  const growth = change / Math.abs(base);
  if (growth >= 9) return `${sizeText(Math.round(10 * growth + 10) / 10, "")}×`;
  return `${signed(100 * growth, Math.abs(growth) < 0.0005 ? 2 : 1)}%`;
}

/**
 * @param {(Judgement & {base: number}) | null} judgement
 * @param {string} unit
 */
export function intervalText(judgement, unit) {
  const { low, high, base } = judgement ?? { low: null, high: null, base: 0 };
  if (low === null || high === null || !(low < high)) return "";
  const percent = Math.abs(base) / 100;
  // A cost cannot fall by more than there is.
  const least = base > 0 && high > -base ? Math.max(low, -base) : low;
  const widest = Math.max(Math.abs(least), Math.abs(high));
  if (widest >= 1000 * percent && base > 0 && low >= base)
    return `${Math.round(1 + low / base)} to ${Math.round(1 + high / base)}×`;
  if (widest >= 1000 * percent) return `±${amountText((high - low) / 2, unit)}`;
  const decimals = widest < 10 * percent ? 1 : 0;
  return `${signed(least / percent, decimals)} to ${signed(high / percent, decimals)}%`;
}

/**
 * One cost, or two with an arrow.
 * @param {number[]} costs
 * @param {string} unit
 */
export function costsText(costs, unit) {
  return costs.map((cost) => amountText(cost, unit)).join(" → ");
}

/**
 * With as many digits as it takes, in one unit.
 * @param {number} time
 * @param {number} largest decides the unit
 */
export function momentText(time, largest) {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(largest) / 3)));
  return `${time / 1000 ** power} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds since 1970 */
export function dateText(seconds) {
  const date = new Date(seconds * 1000);
  return isNaN(date.getTime()) ? "" : `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

/**
 * Round values from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
export function roundTicks(low, high, most) {
  const least = (high - low) / Math.max(most, 1);
  if (!(least > 0)) return [low];
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
