/* Compresses traces with the published CRC hash, and tries to find them again in a static graph. */
#pragma once

#include "contrib/heap/graph/call_graph.h"

enum {
	MAX_TRACE_DEPTH = 1024
};

struct simulation_settings {
	uint64_t depth;
	uint64_t checkpoints[2]; /* P1 and P2 */
	uint64_t max_steps;	 /* for each trace */
};

enum search_outcome {
	SEARCH_MATCHED,	  /* the one candidate is the trace */
	SEARCH_AMBIGUOUS, /* there are several */
	SEARCH_MISSING,	  /* the graph lacks one of its calls */
	SEARCH_GIVEN_UP,
	SEARCH_OUTCOMES
};

struct trace_result {
	uint64_t line, hash;
	uint64_t collisions; /* candidates with its hash that are not it */
	uint32_t depth;
	enum search_outcome outcome;
};

struct simulation {
	struct simulation_settings settings;
	VEC(struct trace_result) results;
	uint64_t cut, skipped; /* traces with an unknown address: later on, or at the start */
	uint64_t steps;
	int64_t search_time; /* in nanoseconds */
};

/** Set the settings first. */
struct perun_error *simulate(struct simulation *simulation, const struct call_graph *graph,
			     struct input **traces) MUST_CHECK;
void simulation_release(struct simulation *simulation);
