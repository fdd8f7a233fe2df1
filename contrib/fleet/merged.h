/* The runs of one selector, as the shards have added them up. */
#pragma once

#include "contrib/fleet/catalogue.h"

/** The values, or else the samples, of rows with that metric's id; times a factor. */
struct metric_part {
	uint64_t id;
	int64_t factor;
	bool is_of_samples;
};

struct merged_metric {
	struct merged_costs costs;
	struct merged_side *side;
	const char *source, *name;
	int scale;
	VEC(struct metric_part) parts;
	struct id_set uploads; /* of the runs that have it */
	VEC(int64_t) totals;   /* likewise */
	VEC(uint32_t) stacks;  /* those that have costs of it */
};

struct merged_side {
	struct client *client;
	struct catalogue catalogue;
	VEC(struct merged_metric *) metrics;
	/** A stack's number here is the thread id of its costs. The empty one is the first. */
	struct id_set stacks, functions;
	VEC(uint32_t) owners; /* by stack: the function that has its self cost */
};

/* split.c */

struct perun_error *split_merged_costs(const struct merged_costs *costs,
				       const struct cost_split *split) MUST_CHECK;
