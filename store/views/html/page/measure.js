// One metric's costs as the user wants to see them. This adds up; all judging was the engine's.
import { BASE, TARGET, cached, column, data, isDiff, reals, runningSums, sides } from "./data.js";
import { chosenMetric, chosenRange, state } from "./state.js";
import { tree } from "./tree.js";

/** @type {Verdict[]} */
export const VERDICTS = ["same", "unclear", "better", "worse"];

/** @param {Verdict | null | undefined} verdict */
export function isSignificant(verdict) {
  return verdict === "better" || verdict === "worse";
}

/** Where each of the activity's costs lies. */
export const timedPlaces = cached((/** @type {Activity} */ activity) => ({
  lanes: runningSums(activity.laneSteps),
  frames: runningSums(activity.frameSteps),
  slots: runningSums(activity.slotSteps),
}));

/** By function: its place in the ranking. */
export const ranksOf = cached((/** @type {Metric} */ metric) => {
  const ranks = new Int32Array(data.functions.names.length);
  column(metric.ranking).forEach((id, rank) => (ranks[id] = rank));
  return ranks;
});

const intervalsOf = cached((/** @type {Metric} */ metric) =>
  [metric.lows, metric.highs].map(reals),
);

/** By frame: the inclusive costs that go with these self costs. */
export const inclusive = cached((/** @type {Float64Array} */ self) => {
  const totals = self.slice();
  for (let frame = tree.size - 1; frame > 0; frame--) totals[tree.parents[frame]] += totals[frame];
  return totals;
});

/** Some files have negative costs, which still take room in a picture. */
export const magnitudes = cached((/** @type {Float64Array} */ costs) => {
  for (let i = 0; i < costs.length; i++) if (costs[i] < 0) return costs.map(Math.abs);
  return costs;
});

/** A recursive function counts once per stack. */
const sumsByFunction = cached((/** @type {Float64Array} */ frames) => {
  const count = data.functions.names.length;
  const [self, total] = [new Float64Array(count), new Float64Array(count)];
  const coveredUntil = new Int32Array(count);
  const totals = inclusive(frames);
  tree.functions.forEach((id, frame) => {
    if (id < 0) return;
    self[id] += frames[frame];
    if (frame < coveredUntil[id]) return;
    total[id] += totals[frame];
    coveredUntil[id] = tree.ends[frame];
  });
  return { self, total };
});

const pairedCosts = cached((/** @type {Metric} */ metric) =>
  sides.map((side) => {
    const [from, to] = [column(metric.moves.from), column(metric.moves.to)];
    const costs = from.length ? column(metric.frames[side]).slice() : column(metric.frames[side]);
    column(metric.moves.costs[side]).forEach((cost, move) => {
      costs[from[move]] -= cost;
      costs[to[move]] += cost;
    });
    return costs;
  }),
);

/**
 * @param {Activity} activity
 * @param {Metric} metric
 * @param {[number, number]} range
 */
function costsInRange(activity, metric, range) {
  const { lanes, frames, slots } = timedPlaces(activity);
  const [first, end] = range.map((time) => time / activity.slotWidth);
  const costs = sides.map(() => new Float64Array(tree.size));
  column(activity.costs[metric.index].values).forEach((value, i) => {
    if (slots[i] >= first && slots[i] < end)
      costs[activity.lanes[lanes[i]].side][frames[i]] += value;
  });
  return costs;
}

export class Measure {
  /** @param {Metric} metric */
  constructor(metric) {
    const { activity } = data;
    const range = activity?.costs[metric.index] ? chosenRange() : null;
    const summary = data.summary.metrics[metric.index];
    this.metric = metric;
    this.name = summary.name;
    this.ownUnit = summary.unit;
    this.unit = state.share ? "%" : summary.unit;
    /** By side and frame, as stored; null if the metric is not narrowed to a range. */
    this.inRange = activity && range && costsInRange(activity, metric, range);
    /** The engine has judged whole runs only. */
    this.hasVerdicts = isDiff && !this.inRange;
    /** By side: the mean of all cost, in the metric's own unit. */
    this.wholes =
      this.inRange?.map((costs, side) => inclusive(costs)[0] / metric.divisors[side]) ??
      (isDiff ? [summary.base, summary.target] : [summary.total]);
    /** By side: from a stored value to the one to show. */
    this.scales = sides.map(
      (side) =>
        (state.share ? 100 / (Math.abs(this.wholes[side]) || this.magnitude(side) || 1) : 1) /
        metric.divisors[side],
    );
  }

  /**
   * @param {number} side
   * @param {boolean} isPaired puts inexactly paired stacks on their counterparts
   * @returns {Float64Array} self costs by frame, as stored
   */
  frames(side, isPaired = false) {
    if (this.inRange) return this.inRange[side];
    return isPaired && isDiff ? pairedCosts(this.metric)[side] : column(this.metric.frames[side]);
  }

  /**
   * @param {"self" | "total"} kind
   * @param {number} id
   * @param {number} side
   */
  storedCost(kind, id, side) {
    if (this.inRange) return sumsByFunction(this.inRange[side])[kind][id];
    return column(this.metric[kind][side])[ranksOf(this.metric)[id]];
  }

  /**
   * @param {"self" | "total"} kind
   * @param {number} id
   */
  functionCosts(kind, id) {
    return this.scaled((side) => this.storedCost(kind, id, side));
  }

  /** @param {number} side whose costs may cancel out */
  magnitude(side) {
    return inclusive(magnitudes(this.frames(side)))[0] / this.metric.divisors[side];
  }

  /** @param {(side: number) => number} stored */
  scaled(stored) {
    return sides.map((side) => stored(side) * this.scales[side]);
  }

  /** @param {number} side */
  shownWhole(side) {
    return this.wholes[side] * this.metric.divisors[side] * this.scales[side];
  }

  /**
   * Of the function's self cost, with that of the base in the unit of the interval.
   * @param {number} id
   * @returns {(Judgement & {base: number}) | null}
   */
  judgement(id) {
    if (!this.hasVerdicts) return null;
    const rank = ranksOf(this.metric)[id];
    const [low, high] = intervalsOf(this.metric).map((ends) => (state.share ? null : ends[rank]));
    return {
      verdict: VERDICTS[column(this.metric.verdicts)[rank]],
      low,
      high,
      more_runs: column(this.metric.moreRuns)[rank],
      base: this.storedCost("self", id, BASE) / this.metric.divisors[BASE],
    };
  }

  /**
   * @param {"self" | "total"} kind
   * @param {number} frame
   */
  frameVerdict(kind, frame) {
    if (!this.hasVerdicts) return null;
    return VERDICTS[(column(this.metric.marks)[frame] >> (kind === "self" ? 2 : 0)) & 3];
  }

  /** @param {number} change */
  directionOf(change) {
    return change > 0 === this.metric.higherIsBetter ? "better" : "worse";
  }
}

/**
 * Means of unlike numbers of runs that are equal may still differ in their last bits.
 * @param {number[]} costs by side
 */
export function changeIn(costs) {
  const change = costs[TARGET] - costs[BASE];
  return Math.abs(change) > Math.abs(costs[BASE]) * 1e-15 ? change : 0;
}

/** @type {Map<Metric, {key: string, measure: Measure}>} */
const lastMeasures = new Map();

/** The same object, for as long as the range and the choice of shares stay. */
export function measureOf(metric = chosenMetric()) {
  const key = `${state.range} ${state.share}`;
  let last = lastMeasures.get(metric);
  if (last?.key !== key) lastMeasures.set(metric, (last = { key, measure: new Measure(metric) }));
  return last.measure;
}
