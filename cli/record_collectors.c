/* The table of collectors. A new one is a file like record_perf.c, and a row here. */
#include "cli/record.h"

/* No profiler: it asks for the counters that any undistorted execution gives. */
static const struct collector time_collector = {
	.name = "time",
	.needs_true_time = true,
};

extern const struct collector perf_collector;

const struct collector *const collectors[] = {
	&perf_collector,
	&time_collector,
	NULL,
};
