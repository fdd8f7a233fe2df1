// The boxes of a flame graph in both directions. Each finds its children when it is first asked.
import { column, data } from "./data.js";
import { changeIn, inclusive, isSignificant, magnitudes } from "./measure.js";
import { LEFT_OUT, ROOT, tree } from "./tree.js";

/** @typedef {import("./measure.js").Measure} Measure */

export class Box {
  /**
   * @param {number} id of its function
   * @param {Box | null} parent
   */
  constructor(id, parent) {
    this.id = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Box[] | null} */
    this.knownChildren = null;
    /** Top down: the frame that it stands for. */
    this.frame = 0;
    /**
     * Inverted: the frames at which its stacks end, and how far up each has been followed.
     * @type {{leaves: number[], reached: number[], sums: WeakMap<Float64Array, number> | null} | null}
     */
    this.stacks = null;
    /** Inverted: the box below the root, whose self cost this is a part of. */
    this.origin = /** @type {Box} */ (parent?.parent ? parent.origin : this);
  }

  /** @returns {Box[]} in the order of their names */
  get children() {
    return (this.knownChildren =
      this.knownChildren ?? (this.stacks ? callersOf(this) : calleesOf(this)));
  }

  /**
   * @param {Measure} measure
   * @param {number} side
   * @param {boolean} isPaired
   * @param {boolean} isAbsolute
   * @returns {number} as stored
   */
  cost(measure, side, isPaired, isAbsolute = false) {
    const self = isAbsolute
      ? magnitudes(measure.frames(side, isPaired))
      : measure.frames(side, isPaired);
    if (!this.stacks || !this.parent) return inclusive(self)[this.frame];
    // The table of functions knows the self cost of frames that were left out.
    if (data.tree.leftOut && !measure.inRange && (this.depth === 1 || this.id === LEFT_OUT)) {
      if (this.origin.id === LEFT_OUT) return 0;
      const exact = measure.storedCost("self", this.origin.id, side);
      return this.depth === 1 ? exact : Math.max(0, exact - sumOver(this.origin, self));
    }
    return sumOver(this, self);
  }

  /**
   * An inverted box has the verdict of the function that it is a part of, if it moves the same way.
   * @param {Measure} measure
   * @returns {Verdict | null}
   */
  verdict(measure) {
    if (!measure.hasVerdicts || this.id === LEFT_OUT) return null;
    if (!this.stacks || !this.parent) return measure.frameVerdict("total", this.frame);
    const verdict = measure.judgement(this.origin.id)?.verdict ?? null;
    if (this.depth === 1 || this.origin.id === LEFT_OUT) return verdict;
    const change = changeIn(
      measure.metric.divisors.map((divisor, side) => this.cost(measure, side, true) / divisor),
    );
    return isSignificant(verdict) && change && measure.directionOf(change) === verdict
      ? verdict
      : null;
  }

  /** How the URL names it. */
  get path() {
    const ids = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) ids.push(box.id);
    return pathOf(ids.reverse());
  }
}

/** @param {number[]} ids from the root on */
export function pathOf(ids) {
  return ids.map((id) => id.toString(36)).join(".");
}

/**
 * @param {Box} box
 * @param {Float64Array} self
 */
function sumOver({ stacks }, self) {
  if (!stacks) return 0;
  let sum = stacks.sums?.get(self);
  if (sum !== undefined) return sum;
  sum = 0;
  for (const leaf of stacks.leaves) sum += self[leaf];
  if (stacks.leaves.length > 64) (stacks.sums = stacks.sums ?? new WeakMap()).set(self, sum);
  return sum;
}

/** @param {Box} box */
function calleesOf(box) {
  const children = [];
  for (let frame = box.frame + 1; frame < tree.ends[box.frame]; frame = tree.ends[frame]) {
    children.push(Object.assign(new Box(tree.functions[frame], box), { frame }));
  }
  if (children[0]?.id === LEFT_OUT) children.push(...children.splice(0, 1));
  return children;
}

/** @param {Box} box */
function callersOf(box) {
  /** @type {Map<number, Box>} */
  const callers = new Map();
  const callerFor = (/** @type {number} */ id) => {
    let caller = callers.get(id);
    if (!caller) {
      callers.set(id, (caller = new Box(id, box)));
      caller.stacks = { leaves: [], reached: [], sums: null };
    }
    return caller.stacks;
  };
  const { leaves, reached } = box.stacks ?? { leaves: [], reached: [] };
  for (let i = 0; i < leaves.length; i++) {
    const frame = box.parent ? tree.parents[reached[i]] : leaves[i];
    if (frame <= 0) continue;
    const stacks = callerFor(tree.functions[frame]);
    stacks?.leaves.push(leaves[i]);
    stacks?.reached.push(frame);
  }
  if (data.tree.leftOut && !box.parent) data.functions.names.forEach((_, id) => callerFor(id));
  if (data.tree.leftOut && box.depth === 1 && box.id !== LEFT_OUT) callerFor(LEFT_OUT);
  return [...callers.values()].sort((a, b) => (a.id >>> 0) - (b.id >>> 0));
}

/** @type {Map<boolean, Box>} */
const rootBoxes = new Map();

/** @param {boolean} isInverted */
export function rootBox(isInverted) {
  let root = rootBoxes.get(isInverted);
  if (root) return root;
  rootBoxes.set(isInverted, (root = new Box(ROOT, null)));
  if (!isInverted) return root;
  const hasCost = new Uint8Array(tree.size);
  for (const costs of data.metrics.flatMap((metric) => metric.frames).map(column)) {
    for (let frame = 0; frame < tree.size; frame++) if (costs[frame]) hasCost[frame] = 1;
  }
  root.stacks = { leaves: [], reached: [], sums: null };
  for (let frame = 1; frame < tree.size; frame++)
    if (hasCost[frame]) root.stacks.leaves.push(frame);
  return root;
}

/**
 * As far along `path` as there are boxes.
 * @param {Box} root
 * @param {string} path
 */
export function boxAt(root, path) {
  let box = root;
  for (const step of path ? path.split(".") : []) {
    const id = parseInt(step, 36);
    const child = box.children.find((other) => other.id === id);
    if (!child) break;
    box = child;
  }
  return box;
}
