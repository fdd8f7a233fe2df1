/* How uncertain the difference of two means is, given the runs behind them. */
#pragma once

#include "engine/verdict.h"

struct estimate {
	double mean[SIDES];
	double error;	/* the standard error of their difference */
	double freedom; /* of that error; INFINITY if it is known, not estimated */
	/** If not 0, a smaller error that holds towards no change, and so for the test. */
	double inner_error;
};

/** The error from the luck of sampling alone. */
struct estimate estimate_by_counting(const struct series *series, size_t index);

/** From the variation between runs, of which there are at least three in all. */
struct perun_error *estimate_by_runs(const struct series *series, struct estimate *ret) MUST_CHECK;

/**
 * A busy machine slows all functions of a run alike. If that is all that sets the runs and the two
 * sides apart, fill @ret with costs that are rid of it. Otherwise its count stays 0.
 */
struct perun_error *remove_common_speed(const struct series *series, struct series *ret) MUST_CHECK;

static inline int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}
