/* Resources that are about a whole run, and not about a function. */
#pragma once

#include "formats/upstream_tally.h"

enum counter_summary {
	COUNTER_MEAN,
	COUNTER_SUM,
	COUNTER_PEAK,
};

struct counter {
	const char *name;
	struct unit unit;
	enum counter_summary summary;
	bool higher_is_better;

	uint64_t count;
	long double sum, peak;
	long double squares; /* about the mean */
};

struct counters {
	VEC(struct counter) all;
	struct string_pool keys; /* name and unit, by index */
	struct string_pool names;
};

void counters_release(struct counters *counters);

/** Add the number in @field to the counter that has the name and unit of @kind. */
struct perun_error *counters_add(struct counters *counters, struct tally *tally,
				 struct counter kind, const struct resource *resource,
				 enum resource_field field) MUST_CHECK;

/** Make them metrics, after those that have stacks. */
struct perun_error *counters_finish(const struct counters *counters,
				    struct tally *tally) MUST_CHECK;
