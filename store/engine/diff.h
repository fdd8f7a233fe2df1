/* Costs by function and by stack, for one metric of an overlay, most important first. */
#pragma once

#include "engine/verdict.h"

enum cost_kind {
	SELF_COST,
	TOTAL_COST,
};

struct function_row {
	uint32_t function;	    /* a pair */
	struct judgement judgement; /* of the self cost */
	int64_t cost[2][SIDES];	    /* by kind */
	int64_t samples[SIDES];
};
typedef VEC(struct function_row) function_row_vec;

/** A row per function. One profile is ordered by the cost of @kind, and two by its change. */
struct perun_error *rank_functions(const struct overlay *overlay, const struct metric_pair *metric,
				   enum cost_kind kind, function_row_vec *ret) MUST_CHECK;

/** The self costs of @rows run by run, in the order of the overlay's functions. */
struct perun_error *series_of_rows(const struct overlay *overlay, const struct metric_pair *metric,
				   const function_row_vec *rows, struct series *ret) MUST_CHECK;

struct perun_error *judge_total(const struct metric_pair *metric, struct judgement *ret) MUST_CHECK;

enum trace_kind {
	TRACE_NEW,
	TRACE_MISSING,
	TRACE_CHANGED,
	TRACE_MODIFIED, /* paired inexactly, whether or not its cost has changed */
	TRACE_SAME,
	TRACE_KINDS,
};

const char *trace_kind_name(enum trace_kind kind);

/** A stack that has self cost on either side. */
struct trace {
	struct context_pair context;
	int64_t self[SIDES];
	enum trace_kind kind;
	uint32_t position; /* the step of a tree_walk that reaches it */
	unsigned reasons;  /* why it is modified */
};

/** A stack of one side that was paired with another stack, both by their positions. */
struct trace_move {
	uint32_t from, to;
};

struct stack_diff {
	size_t counts[TRACE_KINDS];
	VEC(struct trace) traces; /* those that differ, if they were asked for */
	VEC(struct trace_move) moves;
};

/** With one profile, every stack is listed, and counts as missing. */
struct perun_error *diff_stacks(const struct overlay *overlay, const struct metric_pair *metric,
				bool list, struct stack_diff *ret) MUST_CHECK;
void stack_diff_release(struct stack_diff *diff);

/** Join the new and missing ones of diff->traces, which are in preorder, to their counterparts. */
struct perun_error *match_traces(const struct overlay *overlay, const struct metric_pair *metric,
				 struct stack_diff *diff) MUST_CHECK;

typedef VEC(const char *) name_vec;

/** Replace @names with those of the frames of @trace on @side, or else on the other; root first. */
struct perun_error *trace_names(const struct overlay *overlay, const struct trace *trace,
				enum side side, name_vec *names) MUST_CHECK;
