// The document that the page_*.c files write. `summary` is the head of --json.

/** @typedef {[offset: number, count: number, factor: number]} Column */
/** @typedef {"same" | "unclear" | "better" | "worse"} Verdict */

/**
 * @typedef {object} Judgement
 * @property {Verdict} verdict
 * @property {number | null} low
 * @property {number | null} high
 * @property {number | null} more_runs
 */

/**
 * @typedef {object} Run
 * @property {number | null} id
 * @property {number} date
 * @property {string | null} source
 * @property {string | null} command
 * @property {string | null} machine
 * @property {string | null} cpu
 * @property {string | null} architecture
 * @property {string | null} kernel
 * @property {string | null} commit
 * @property {boolean} dirty
 * @property {Record<string, string>} labels
 */

/** @typedef {{name: string, runs: Run[], warnings: string[]}} Profile */

/**
 * @typedef {{name: string, unit: string, total: number, base: number, target: number}
 *   & Judgement} MetricSummary
 */

/** @typedef {{status?: string, kind: string, stack: string[]}} MemoryError */

/**
 * @typedef {Profile & {
 *   base?: Profile,
 *   target?: Profile,
 *   metrics: MetricSummary[],
 *   unpaired_metrics?: {name: string, unit: string, base: number?, target: number?}[],
 *   differences?: {what: string, base: string, target: string}[],
 *   errors?: MemoryError[],
 * }} Summary
 */

/**
 * @typedef {object} FunctionHistories
 * @property {string} name
 * @property {boolean} isByDate
 * @property {{commit: string?, subject: string?, date: number}[]} points
 * @property {{name: string, costs: Column, steps: Column}[]} functions
 */

/**
 * As in "perun explain --json", with the function's `id`.
 * @typedef {{id: number, reason: string, change: number, share: number, verdict: Verdict,
 *   file: string?, first_line: number?, last_line: number?, commit: string?, subject: string?,
 *   author: string?}} Cause
 */

/**
 * A metric that has stacks. Arrays are by side, and columns of functions in the order of `ranking`.
 * Only a diff has the members from `method` on.
 * @typedef {object} Metric
 * @property {number} index among the summary's
 * @property {boolean} higherIsBetter
 * @property {boolean} isEstimated
 * @property {number} scale the decimals of stored values
 * @property {number[]} divisors from sums to means
 * @property {Column} ranking
 * @property {Column[]} self
 * @property {Column[]} total
 * @property {Column[]} frames
 * @property {{count: number, costs: Column}[]} [runs]
 * @property {FunctionHistories} [history]
 * @property {string} method
 * @property {{unit: string, regression: boolean, causes: Cause[], notes: string[]}} [explanation]
 * @property {boolean} isAdjusted
 * @property {Column} verdicts
 * @property {Column} lows
 * @property {Column} highs
 * @property {Column} moreRuns
 * @property {Record<string, number>} stacks
 * @property {Column} marks
 * @property {{from: Column, to: Column, costs: Column[]}} moves
 * @property {{frames: Column, toBase: Column, reasons: Column}} pairings
 */

/** @typedef {[line: number, text: string | null, costs: Record<number, number>]} ListingRow */
/** @typedef {{side: number, file: string, mayHaveMoved: boolean, rows: ListingRow[]}} Listing */

/**
 * @typedef {object} Activity
 * @property {number} duration
 * @property {number} slotWidth
 * @property {{side: number, run: number, tid: number, name: string}[]} lanes
 * @property {Column} laneSteps
 * @property {Column} frameSteps
 * @property {Column} slotSteps
 * @property {Record<number, {isByEvents: boolean, values: Column}>} costs
 * @property {{leftOut: number, lanes: Column, kinds: Column, startSteps: Column, lengths: Column,
 *   nameIds: Column, names: string[]}} stretches
 */

/**
 * @typedef {{side: number, clock: string, times: Column, hasSites: Column, bytes: Column[]}}
 *   HeapCurve
 */

/**
 * As in "perun loops --json". Only a compiler's loops have the members from `id` on.
 * @typedef {object} Loop
 * @property {string} function
 * @property {string?} file
 * @property {number?} line
 * @property {string?} address
 * @property {number} entries
 * @property {number} iterations
 * @property {number?} trips
 * @property {number} flop
 * @property {string} [id]
 * @property {number} [bytes]
 * @property {number?} [intensity]
 * @property {boolean} [vectorised]
 * @property {number} [vector_width]
 * @property {boolean} [unrolled]
 * @property {boolean} [split]
 * @property {number?} [time]
 * @property {number?} [flop_per_second]
 */

/** @typedef {{side: number, count: number, loops: Loop[], functions: Column}} Survey */

/**
 * @typedef {{scalarFlop: number, vectorFlop: number, vectorBits: number, cacheBytes: number,
 *   memoryBytes: number}} Roofs
 */

/**
 * @typedef {object} PageData
 * @property {string} version
 * @property {string} filters
 * @property {Summary} summary
 * @property {{names: string[], objects: string[], files: string[], was: Record<number, string>,
 *   reasons: Column, inKernel: Column}} functions
 * @property {{caveat: string, marks: Record<number, string>}} [semantic]
 * @property {string[]} reasonNames
 * @property {{contexts: number, leftOut: number, functions: Column, returns: Column}} tree
 * @property {Metric[]} metrics
 * @property {Record<number, Listing[]>} listings
 * @property {boolean} listingsAreCut
 * @property {Activity} [activity]
 * @property {{sites: Column, curves: HeapCurve[]}} [heap]
 * @property {Survey[]} surveys
 * @property {Roofs} [roofs]
 */

/** @typedef {{element: HTMLElement, update: () => void}} View */
/** @typedef {Node | string | false | null | undefined} Child */
