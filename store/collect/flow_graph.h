/* Control flow with the count of each edge, and the loops in it. */
#pragma once

#include "base/vec.h"

struct flow_node {
	int64_t count; /* how often it ran */
	int64_t flop;  /* in all those times */
	bool is_entry;
	/* Set by find_loops(): each run of it begins an iteration. */
	bool is_header;
};

struct flow_edge {
	uint32_t from, to;
	int64_t count;
	/* Set by find_loops(): it leaves a loop at its test, before the body has begun. */
	bool skips_body;
};

struct flow_loop {
	uint32_t test; /* the node that decides whether to go on */
	int64_t entries, iterations, flop;
};

struct flow_graph {
	VEC(struct flow_node) nodes;
	VEC(struct flow_edge) edges; /* by their ends, each pair once, after find_loops() */
	VEC(struct flow_loop) loops;
};

void flow_graph_release(struct flow_graph *graph);
struct perun_error *find_loops(struct flow_graph *graph) MUST_CHECK;

/** After find_loops(). NULL if there is none. */
const struct flow_edge *flow_edge(const struct flow_graph *graph, uint32_t from, uint32_t to);

/** Counts of a damaged file must not overflow. */
static inline int64_t capped_sum(int64_t a, int64_t b)
{
	int64_t sum;
	return __builtin_add_overflow(a, b, &sum) || sum == INT64_MAX ? INT64_MAX - 1 : sum;
}
