/* Counters: metrics of a whole run, whose costs are all at the root of the tree. */
#pragma once

#include "base/decimal.h"
#include "model/profile.h"

static inline bool metric_has_stacks(const struct metric *metric)
{
	return metric->costs.count && vec_last(&metric->costs)->place != PERUN_ROOT;
}

static inline bool metric_is_counter(const struct metric *metric)
{
	return metric->costs.count && !metric_has_stacks(metric);
}

/*
 * A counter that is the mean of repeats has a spread: the standard error of that mean, in percent
 * of it. The run keeps it as the label "spread:NAME".
 */
struct perun_error *counter_set_spread(struct perun_profile *profile, const struct metric *metric,
				       double percent) MUST_CHECK;

/** False if none is known, as for the mean of several runs. */
bool counter_spread(const struct perun_profile *profile, const struct metric *metric,
		    struct decimal *ret);
