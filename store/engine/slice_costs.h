/* Costs that have no samples, but can be cut to a time by the enter and exit events behind them. */
#pragma once

#include "model/profile.h"

struct slice_costs {
	VEC(cost_vec) by_metric;
	VEC(bool) is_known; /* by metric: the events give exactly its costs */
	bool knows_any;
};

/** Self time within [@from, @until), and the calls that begin there. */
struct perun_error *slice_costs_find(const struct perun_profile *profile, int64_t from,
				     int64_t until, struct slice_costs *ret) MUST_CHECK;
void slice_costs_release(struct slice_costs *costs);
