/* Whether a difference is real. */
#pragma once

#include "engine/overlay.h"

enum verdict {
	VERDICT_SAME,
	VERDICT_UNCLEAR,
	VERDICT_BETTER,
	VERDICT_WORSE,
};

const char *verdict_name(enum verdict verdict);

struct measurement {
	int64_t value[SIDES], samples[SIDES];
	enum verdict verdict;
};

/** Set the verdict of each of @all, keeping false discoveries among them in check. */
struct perun_error *judge(const struct metric_pair *metric, struct measurement *all,
			  size_t count) MUST_CHECK;
