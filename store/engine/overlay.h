/* One or two profiles laid over each other: their functions and metrics paired, their trees walked.
 */
#pragma once

#include "model/costs.h"
#include "model/counters.h"

enum side {
	BASE,
	TARGET,
	SIDES,
};

/** Why a function or a stack was paired although it is not the same. */
enum match_reason {
	MATCH_NAME = 1 << 0, /* by a suffix, a hash, a number or a directory */
	MATCH_VERSION = 1 << 1,
	MATCH_MOVED = 1 << 2,
	MATCH_BY_CODE = 1 << 3,
	MATCH_BY_GIT = 1 << 4,
	MATCH_BY_NEIGHBOURS = 1 << 5,
	MATCH_INLINED = 1 << 6,
	MATCH_WRAPPER = 1 << 7,
	MATCH_RECURSION = 1 << 8,
	MATCH_ROOT = 1 << 9,
	MATCH_ALL_REASONS = 2 * MATCH_ROOT - 1,
};

/** Takes the first name out of *@reasons; NULL when none is left. */
const char *match_reason_next(unsigned *reasons);

struct function_pair {
	uint32_t id[SIDES]; /* NONE on a side that lacks it */
	unsigned reasons;
	bool is_frozen;	 /* its object is the same build on both sides */
	const char *was; /* its name in the base, if that is another */
};

/** One metric on each side. */
struct metric_pair {
	const struct metric *of[SIDES];
	double divisor[SIDES];
	const struct perun_profile *profiles[SIDES];
	/** The smallest change, as a part of the base, that gets a verdict of better or worse. */
	double threshold;
};

struct overlay {
	const struct perun_profile *profiles[SIDES]; /* a report has no target */
	/** In an order that agrees with that of both sides, so that both trees are sorted by it. */
	VEC(struct function_pair) functions;
	uint32_t *pair_of[SIDES];
	/** The metrics that all sides have, the default first. */
	VEC(struct metric_pair) metrics;
	bool matches_traces, has_inexact_pairs; /* see match_overlay() */
};

/** @target may be NULL. With a @metric's name, that is the only one. */
struct perun_error *overlay_init(struct overlay *overlay, const struct perun_profile *base,
				 const struct perun_profile *target, const char *metric) MUST_CHECK;
void overlay_release(struct overlay *overlay);

static inline int overlay_sides(const struct overlay *overlay)
{
	return overlay->profiles[TARGET] ? SIDES : 1;
}

static inline bool metric_pair_has_stacks(const struct metric_pair *metric)
{
	return metric_has_stacks(metric->of[BASE]) ||
	       (metric->of[TARGET] && metric_has_stacks(metric->of[TARGET]));
}

/** The function of @pair: as in the target, if that has it. */
const struct function *overlay_function(const struct overlay *overlay, uint32_t pair);

/** The mean per run, in the metric's unit, of a value from @side. */
static inline double metric_mean(const struct metric_pair *metric, enum side side, int64_t value)
{
	return (double)value / metric->divisor[side];
}

/** The target's mean minus the base's. It is 0 exactly when they are equal. */
static inline double metric_change(const struct metric_pair *metric, int64_t base, int64_t target)
{
	if (metric->divisor[BASE] == metric->divisor[TARGET])
		return (double)((long double)target - (long double)base) / metric->divisor[BASE];
	long double difference = (long double)target * metric->divisor[BASE] -
				 (long double)base * metric->divisor[TARGET];
	return (double)(difference / metric->divisor[BASE] / metric->divisor[TARGET]);
}

/** A context of either side or of both. */
struct context_pair {
	uint32_t node[SIDES]; /* NONE on a side that lacks it */
};

/** Visits the union of the trees in preorder, from the root, in one merge pass. */
struct tree_walk {
	/* Where it is. */
	uint32_t depth;
	uint32_t function; /* a pair; NONE at the root */
	struct context_pair at;
	int64_t self[SIDES];

	const struct overlay *overlay;
	struct context_pair *path;
	const struct node *nodes[SIDES];
	uint32_t next[SIDES], count[SIDES];
	struct cost_reader costs[SIDES];
};

struct perun_error *tree_walk_start(struct tree_walk *walk, const struct overlay *overlay,
				    const struct metric_pair *metric) MUST_CHECK;
void tree_walk_release(struct tree_walk *walk);

/** Go to the next context. False when all have been seen. */
bool tree_walk_next(struct tree_walk *walk);
