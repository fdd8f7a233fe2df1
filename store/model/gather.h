/* One run from the profiles that a tool wrote for each process of a tree. */
#pragma once

#include "model/profile.h"

struct process_profile {
	struct perun_profile *profile; /* of one run */
	int32_t pid;
};

/**
 * The first process describes the run. Costs are kept by process, and a peak is that of the process
 * with the largest. This changes the profiles, so that they are only fit to be freed.
 */
struct perun_error *gather_processes(const struct process_profile *processes, size_t count,
				     struct perun_profile **ret) MUST_CHECK;
