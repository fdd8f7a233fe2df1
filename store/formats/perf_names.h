/* Names that must come out the same by whichever way a perf recording is read. */
#pragma once

#include "model/builder.h"

#define KERNEL_OBJECT "[kernel.kallsyms]"

/**
 * Find or add the metric for the event that perf calls @name. Without @has_period each sample
 * weighs 1, and the unit says so.
 */
struct perun_error *perf_event_metric(struct perun_builder *builder, struct span name,
				      bool has_period, uint32_t *ret) MUST_CHECK;

/** The name by which a function's object goes, for the file that perf calls @path. */
struct span perf_object_name(struct span path);
