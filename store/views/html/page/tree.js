// The frames, in preorder, and the functions that they stand for.
import { column, data } from "./data.js";

/** These stand in place of a function. */
export const ROOT = -1;
export const LEFT_OUT = -2;

/** By frame. `ends` has the first frame after each subtree. */
export const tree = {
  size: 0,
  functions: new Int32Array(),
  parents: new Int32Array(),
  ends: new Int32Array(),
};

export function loadTree() {
  const returns = column(data.tree.returns);
  const size = returns.length;
  const parents = new Int32Array(size).fill(-1);
  const ends = new Int32Array(size).fill(size);
  for (let frame = 1; frame < size; frame++) {
    let open = frame - 1;
    for (let left = returns[frame]; left > 0; left--) {
      ends[open] = frame;
      open = parents[open];
    }
    parents[frame] = open;
  }
  const functions = new Int32Array(column(data.tree.functions));
  Object.assign(tree, { size, functions, parents, ends });
}

/** @param {number} id */
export function functionName(id) {
  if (id < 0) return id === ROOT ? "all" : "(left out)";
  const { names, objects } = data.functions;
  return names[id] === "[unknown]" && objects[id] ? `[unknown in ${objects[id]}]` : names[id];
}

/** @param {number} id */
export function functionPlace(id) {
  return [data.functions.objects[id], data.functions.files[id]].filter(Boolean).join(" · ");
}

/**
 * @param {number} frame
 * @param {number} most
 * @returns {number[]} its functions, the innermost first
 */
export function stackOf(frame, most = Infinity) {
  const stack = [];
  for (; frame > 0 && stack.length < most; frame = tree.parents[frame]) {
    stack.push(tree.functions[frame]);
  }
  return stack;
}

/**
 * @param {(id: number) => boolean} isWanted
 * @returns {Uint8Array} by frame: whether its stack has such a function
 */
export function framesUnder(isWanted) {
  const under = new Uint8Array(tree.size);
  for (let frame = 1; frame < tree.size;) {
    const id = tree.functions[frame];
    if (id >= 0 && isWanted(id)) under.fill(1, frame, (frame = tree.ends[frame]));
    else frame++;
  }
  return under;
}

/** @param {number} reasons */
export function reasonText(reasons) {
  return data.reasonNames
    .filter((_, bit) => (reasons >> bit) & 1)
    .map((name) => name.replace(/-/g, " "))
    .join(", ");
}
