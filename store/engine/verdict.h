/* Whether a difference is real. docs/statistics.md explains the methods. */
#pragma once

#include "engine/overlay.h"

enum verdict {
	VERDICT_SAME,
	VERDICT_UNCLEAR,
	VERDICT_BETTER,
	VERDICT_WORSE,
};

const char *verdict_name(enum verdict verdict);

static inline bool is_significant(enum verdict verdict)
{
	return verdict > VERDICT_UNCLEAR;
}

enum method {
	METHOD_THRESHOLD, /* the values are exact */
	METHOD_COUNTING,  /* one sampled run a side; it covers the luck of sampling alone */
	METHOD_T_TEST,
	METHOD_NONE, /* one timed run a side */
};

const char *method_name(enum method method);

struct judgement {
	enum verdict verdict;
	enum method method;
	/** The 95% interval of the change, in the metric's unit. NAN with METHOD_NONE. */
	double low, high;
	double p;
	/** For an unclear one: about how many more runs a side would settle it; 0 if too many. */
	uint32_t more_runs;
	/** A speed that all functions share in each run was taken out first. */
	bool is_adjusted;
};

/** Costs run by run, of some functions or of a whole metric. */
struct series {
	size_t count;
	uint32_t runs[SIDES];
	double *costs[SIDES];	/* @runs of them for each, in the metric's unit */
	double *quantum[SIDES]; /* for each, the cost of one sample; 0 unless it is sampled */
	/** For a counter that is itself a mean: its relative standard error, or 0. */
	double spread[SIDES];
	/** If the rows overlap: those, of the same runs, that tell how fast each run was. */
	const struct series *pace;
};

static inline double *series_costs(const struct series *series, enum side side, size_t index)
{
	return series->costs[side] + index * series->runs[side];
}

/** Fill a judgement for each of @series, keeping false discoveries among them in check. */
struct perun_error *judge(const struct metric_pair *metric, const struct series *series,
			  struct judgement *ret) MUST_CHECK;

/* series.c */

/** Over all runs. */
struct series_sum {
	int64_t cost[SIDES], samples[SIDES];
};

static inline void series_sum_add(struct series_sum *sum, const struct series_sum *part)
{
	for (int side = BASE; side < SIDES; side++) {
		sum->cost[side] += part->cost[side];
		sum->samples[side] += part->samples[side];
	}
}

/** The self cost of each of the overlay's functions, which adds up to its one of @sums. */
struct perun_error *series_of_functions(const struct overlay *overlay,
					const struct metric_pair *metric,
					const struct series_sum *sums,
					struct series *ret) MUST_CHECK;

/** Nested parts of the trees. The first holds all, and each comes after its parent. */
struct subtrees {
	size_t count;
	const struct series_sum *sums;
	const uint32_t *parents;
	const uint32_t *innermost[SIDES]; /* by node */
};

struct perun_error *series_of_subtrees(const struct metric_pair *metric,
				       const struct subtrees *subtrees,
				       struct series *ret) MUST_CHECK;
struct perun_error *series_of_total(const struct metric_pair *metric,
				    struct series *ret) MUST_CHECK;
void series_release(struct series *series);

/** The cost of one sample, over all of a sampled @metric, in its stored unit. Else 0. */
double metric_quantum(const struct metric *metric);

/**
 * Folded stacks do not say how many samples they rest on. A weight is a count, unless many
 * weights are all multiples of one large @divisor, which is then the period.
 */
uint64_t period_of_weights(uint64_t divisor, uint64_t count);
