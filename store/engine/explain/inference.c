/* Signs in the costs alone that a function was called more, rather than being slower. */
#include <math.h>

#include "engine/explain/growth.h"

#define CLEAR 2.5	/* standard errors */
#define ALIKE 0.5	/* a part grew like the whole, if by this much of the whole's rate */
#define UNLIKE 0.25	/* and unlike it, if by less than this */
#define LEAST_PART 0.02 /* a smaller part of a cost says nothing about the rest */

static double error_of(const struct growth *growth, const double cost[SIDES])
{
	return sqrt(growth->noise * (fabs(cost[BASE]) + fabs(cost[TARGET])));
}

static bool has_grown(const struct growth *growth, const double cost[SIDES])
{
	return change_of(cost) > CLEAR * error_of(growth, cost);
}

/* Slower code makes one part of a function grow: its own cost, or one callee's. Calls grow all. */
static bool grew_in_proportion(const struct growth *growth, const double whole[SIDES],
			       const double leading_part[SIDES])
{
	double rest[SIDES] = { whole[BASE] - leading_part[BASE],
			       whole[TARGET] - leading_part[TARGET] };
	if (whole[BASE] <= 0 || rest[BASE] < LEAST_PART * whole[BASE] || !has_grown(growth, rest))
		return false;
	return rate_of(rest) >= ALIKE * rate_of(whole);
}

/* Slower code is slower for every caller. */
static bool grew_here_alone(const struct growth *growth, const double here[SIDES],
			    const double everywhere[SIDES])
{
	double others[SIDES] = { everywhere[BASE] - here[BASE], everywhere[TARGET] - here[TARGET] };
	if (others[BASE] <= LEAST_PART * here[BASE] || !has_grown(growth, here))
		return false;
	double expected = others[BASE] * change_of(here) / here[BASE];
	return change_of(others) < UNLIKE * expected &&
	       expected - change_of(others) > CLEAR * error_of(growth, others);
}

/* What a function calls is called more along with it. */
static void spread_to_contexts(const struct growth *growth, const bool *by_edge, bool *by_context)
{
	const struct context *contexts = growth->contexts.at;
	for (size_t i = 1; i < growth->contexts.count; i++) {
		uint32_t parent = contexts[i].parent;
		if (parent == PERUN_ROOT)
			continue;
		const double *own = growth->edges.at[contexts[i].edge].of.total,
			     *above = growth->edges.at[contexts[parent].edge].of.total;
		by_context[i] = by_edge[contexts[i].edge] ||
				(by_context[parent] && ALIKE * rate_of(own) <= rate_of(above));
	}
}

struct perun_error *infer_callers(const struct growth *growth, bool **ret)
{
	AUTO_FREE const double **leading = NULL; /* by function: the part that grew most */
	TRY(ALLOCATE(leading, growth->overlay->functions.count));
	AUTO_FREE bool *by_edge = NULL;
	TRY(ALLOCATE(by_edge, growth->edges.count));
	TRY(ALLOCATE(*ret, growth->contexts.count));
	for (size_t i = 0; i < growth->overlay->functions.count; i++)
		leading[i] = growth->functions[i].of.self;
	vec_for_each(edge, &growth->edges)
		if (edge->caller != NONE && edge->caller != edge->callee &&
		    change_of(edge->of.total) > change_of(leading[edge->caller]))
			leading[edge->caller] = edge->of.total;
	vec_for_each(edge, &growth->edges) {
		const double *here = edge->of.total,
			     *everywhere = growth->functions[edge->callee].of.total;
		by_edge[edge - growth->edges.at] =
			here[BASE] == 0 ||
			grew_in_proportion(growth, everywhere, leading[edge->callee]) ||
			grew_here_alone(growth, here, everywhere);
	}
	spread_to_contexts(growth, by_edge, *ret);
	return NULL;
}
