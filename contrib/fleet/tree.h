/* Fetches the sum of some runs' trees. */
#pragma once

#include "contrib/fleet/merged.h"

struct expected_metric {
	uint32_t metric; /* the builder's */
	int scale;
	uint64_t total;	  /* by the catalogue; it wraps like the shards' sums */
	uint32_t tally;	  /* the builder's metric that counts the samples of these rows, or NONE */
	uint32_t whole;	  /* the one of the request whose total has them */
	const char *kind; /* of error, or "" */
};

struct tree_request {
	struct wire uploads;
	struct id_set metric_ids;
	VEC(struct expected_metric) metrics; /* in their order */
};

void tree_request_release(struct tree_request *request);

/** Fails unless the costs add up to what the catalogue says. */
struct perun_error *fetch_tree(struct merged_side *side, struct tree_request *request,
			       struct perun_builder *builder) MUST_CHECK;
