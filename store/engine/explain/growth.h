/* The union of two trees with the costs and calls of both, also summed by function and by edge. */
#pragma once

#include <math.h>

#include "engine/explain/explain.h"

/** Means per run. */
struct amounts {
	double self[SIDES], total[SIDES], calls[SIDES];
};

struct context {
	uint32_t parent, function, edge; /* NONE at the root */
	struct amounts of;
};

/** All calls from one function to another. Totals count recursion once. */
struct edge {
	uint32_t caller, callee; /* the first is NONE at the root */
	struct amounts of;
	uint32_t active; /* how often it is on the stack, while they are summed */
};

struct function_growth {
	struct amounts of;
	double noise; /* the variance of the change of its self cost, per unit of that cost */
};

struct growth {
	const struct overlay *overlay;
	/** A cost of @x on both sides together changes by chance with a variance of @x times this.
	 */
	double noise;
	VEC(struct context) contexts; /* in preorder */
	VEC(struct edge) edges;
	struct function_growth *functions; /* by pair */
};

/** The costs of the base are multiplied by the drift. */
struct perun_error *growth_build(const struct explanation *explanation,
				 const function_row_vec *rows, struct growth *ret) MUST_CHECK;
void growth_release(struct growth *growth);

/** The metric that counts calls in the contexts of both sides, or NULL. */
const struct metric_pair *counts_in(const struct overlay *overlay);

static inline double change_of(const double values[SIDES])
{
	return values[TARGET] - values[BASE];
}

/** By how much of itself it grew. */
static inline double rate_of(const double values[SIDES])
{
	return values[BASE] > 0 ? change_of(values) / values[BASE] : INFINITY;
}

static inline double mean_total(const struct metric_pair *metric, enum side side)
{
	return metric_mean(metric, side, metric->of[side]->total);
}

/* explain.c */

struct perun_error *add_notes(struct explanation *self) MUST_CHECK;

/* regression.c */

/** Set the total, the drift, the noise and the finding. */
struct perun_error *find_regression(struct explanation *explanation,
				    const function_row_vec *rows) MUST_CHECK;

/* attribute.c */

/** Give the change of each context's self cost to its cause. */
struct perun_error *attribute(const struct growth *growth, const struct evidence *evidence,
			      effect_vec *ret) MUST_CHECK;

/* inference.c */

/** For each context, whether its costs alone suggest that the caller has made it grow. */
struct perun_error *infer_callers(const struct growth *growth, bool **ret) MUST_CHECK;

/* nearest.c */

/** The changed function that is nearest to a context. */
struct nearest_change {
	uint32_t function; /* NONE if there is none */
	uint32_t distance;
	bool is_above; /* it is on the context's stack */
};

/** One for each context. The caller frees them. */
struct perun_error *find_nearest_changes(const struct growth *growth,
					 const struct evidence *evidence,
					 struct nearest_change **ret) MUST_CHECK;
