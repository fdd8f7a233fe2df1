/* Writing the format of Callgrind, which KCachegrind shows. */
#pragma once

#include "formats/formats.h"

/** A description that says that the counts of "calls=" lines mean nothing. */
#define UNCOUNTED_CALLS "Calls: not counted"

struct perun_error *callgrind_write(FILE *out, struct perun_profile **profile,
				    const struct write_options *options) MUST_CHECK;

struct callgrind_side {
	const char *name;
	struct perun_profile *profile;
	const struct metric *metric;
	const uint32_t *pair_of; /* by function: a number that its twin on the other side shares */
};

/** @sides are the base and the target, and their functions make @pairs pairs. */
struct perun_error *callgrind_write_diff(FILE *out, const struct callgrind_side sides[2],
					 size_t pairs) MUST_CHECK;
