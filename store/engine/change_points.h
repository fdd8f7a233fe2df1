/* Where a series steps to another level. docs/history.md explains the method. */
#pragma once

#include "base/error.h"

/** The smallest step that counts, as a part of the level before it. */
#define MIN_STEP 0.02

struct observation {
	double value;	/* the mean of @runs runs */
	double quantum; /* the cost of one sample; 0 unless it is sampled */
	uint32_t runs;
	/* Set by find_change_points(). */
	bool starts_level;
	double before, after; /* if so, the means of the last level and of this one */
};

/** @exact values have no noise. */
struct perun_error *find_change_points(struct observation *series, size_t count,
				       bool exact) MUST_CHECK;
