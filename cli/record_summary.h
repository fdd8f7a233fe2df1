/* One line for all the runs that a series stores under a name. */
#pragma once

#include "engine/batch.h"

struct summary {
	struct string_pool strings;
	struct string_pool warned; /* the kinds of warning that were said */
	const char *name;
	size_t runs, failed;
	int64_t siblings;
	/* Of the wall time, else the first metric, over the runs that did not fail. */
	const char *metric, *unit;
	size_t count;
	double mean, squares;
};

/** Count the runs that @batch has just stored, and say their new warnings. */
struct perun_error *summary_add(struct summary *summary, const struct batch *batch) MUST_CHECK;
void summary_say(const struct summary *summary);
void summary_release(struct summary *summary);
