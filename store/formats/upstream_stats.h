/* The statistics that a .perf file or a manifest has for each run. They become figures. */
#pragma once

#include "base/json_input.h"
#include "model/profile.h"

struct upstream_stat {
	const char *name, *unit;
	bool higher_is_better;
	bool has_numbers;
	VEC(const char *) values; /* by run; "" for none */
};

struct upstream_stats {
	VEC(struct upstream_stat) all;
	struct string_pool strings, names;
};

void upstream_stats_release(struct upstream_stats *stats);

/** Add one without values. @comparison is upstream's "cmp". */
struct perun_error *upstream_stats_add(struct upstream_stats *stats, struct span name,
				       struct span comparison, struct span unit) MUST_CHECK;
/** Give the stat at @index its value for the next run. */
struct perun_error *upstream_stats_push(struct upstream_stats *stats, size_t index,
					struct span value) MUST_CHECK;

/** Add the values of @run to a finished profile: numbers as figures, and texts as labels. */
struct perun_error *upstream_stats_apply(const struct upstream_stats *stats, size_t run,
					 struct perun_profile *profile) MUST_CHECK;

bool signed_decimal_parse(struct span text, struct decimal *ret);

/** A string, number or truth value as text, which may be in @room. Else the empty span. */
struct span scalar_text(const struct json_value *value, struct number_text *room);

/** Old files have numbers in strings, such as "0.45" and "0.616s". */
bool scalar_decimal(const struct json_value *value, struct decimal *ret);
int64_t scalar_integer(const struct json_value *value, int64_t otherwise);
