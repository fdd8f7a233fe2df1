/* A metric's total for each value of a label, from the catalogue alone. */
#pragma once

#include "contrib/fleet/catalogue.h"
#include "engine/comparison.h"
#include "engine/verdict.h"

struct fleet_group {
	const char *value;
	size_t runs[SIDES]; /* that have the metric */
	double means[SIDES];
	struct judgement judgement; /* if both sides have runs */
};

struct fleet_groups {
	const char *key, *metric, *unit;
	int sides;

	VEC(struct fleet_group) all; /* the worst first */
	struct string_pool values, strings;
	size_t failed[SIDES]; /* runs that are left out */
};

/** @selectors ends with NULL after one or two. */
struct perun_error *fleet_groups_build(struct client *client, char **selectors, const char *key,
				       const struct comparison_options *options,
				       struct fleet_groups *ret) MUST_CHECK;
void fleet_groups_release(struct fleet_groups *groups);

static inline bool group_is_judged(const struct fleet_group *group)
{
	return group->runs[BASE] && group->runs[TARGET];
}
