/* The filters that all commands share. */
#pragma once

#include "model/copy.h"

/** Each is a name or a glob. Several of one kind are alternatives. */
typedef VEC(const char *) pattern_vec;

struct filter {
	pattern_vec threads, processes; /* these may be ids too */
	pattern_vec tasks;		/* keep what happened inside such a task */
	pattern_vec focus;		/* keep the stacks that have such a function */
	pattern_vec exclude;		/* drop the stacks that have one */
	pattern_vec hide;		/* drop such frames, and keep their cost */
	const char *where;		/* a condition as in a query, or NULL */
	const char *metric; /* what 'self' and 'value' are in that; NULL for the first */
	bool expand_inlined, keep_inlined; /* the first prevails */
	bool fold_recursion, hide_templates;
	bool by_time;
	int64_t from, until;
};

void filter_release(struct filter *filter);
bool filter_is_empty(const struct filter *filter);

/** Set the time range from "1s..2.5s", "500ms.." or "..2s". */
struct perun_error *filter_set_time(struct filter *filter, const char *range) MUST_CHECK;

/** Add what @filter keeps of @profile to @builder. */
struct perun_error *filter_add_profile(const struct filter *filter, struct perun_builder *builder,
				       const struct perun_profile *profile) MUST_CHECK;

/** A name such as "operator[]" matches itself, although it looks like a glob. */
bool pattern_matches(const char *pattern, const char *name);
