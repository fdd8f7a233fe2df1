/* The table of collectors. A new one is a file like record_perf.c, and a row here. */
#include "cli/record.h"

/* No profiler: it asks for the counters that any undistorted execution gives. */
static const struct collector time_collector = {
	.name = "time",
	.needs_true_time = true,
};

extern const struct collector valgrind_collector, perf_collector;
extern const struct collector heap_collector;
extern const struct collector llvm_collector;
extern const struct collector callgrind_collector, cachegrind_collector, massif_collector,
	dhat_collector, memcheck_collector;

extern const struct collector gdb_collector;
extern const struct collector itt_collector;

/* Those that share their options stand together. */
/* clang-format off */
const struct collector *const collectors[] = {
	&perf_collector,
	&time_collector,
&valgrind_collector,
	&itt_collector,
	&gdb_collector,
	&heap_collector,
	&llvm_collector,
	&callgrind_collector,
	&cachegrind_collector,
	&massif_collector,
	&dhat_collector,
	&memcheck_collector,
	NULL,
};
/* clang-format on */
