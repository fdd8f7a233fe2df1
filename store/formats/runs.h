/* Files that hold several runs. A reader hands them over one at a time, to be stored or merged. */
#pragma once

#include "model/builder.h"

struct run_sink {
	/** Takes over @run, a finished profile of one run, even if it fails. */
	struct perun_error *(*take)(void *context, struct perun_profile *run);
	void *context;
};

/** Makes one profile of them. All zeros is one that has none yet. */
struct run_merger {
	struct perun_profile *only; /* a single run needs no copy */
	struct perun_builder *builder;
	size_t succeeded, failed;
};

void run_merger_release(struct run_merger *merger);

/** A run_sink for a merger. As in a store, failed runs count only if there are no others. */
struct perun_error *run_merger_take(void *context, struct perun_profile *run) MUST_CHECK;
struct perun_error *run_merger_finish(struct run_merger *merger,
				      struct perun_profile **ret) MUST_CHECK;

/** Say so if any of @all runs have @failed. */
struct perun_error *warn_of_failed_runs(struct perun_profile *profile, size_t failed,
					size_t all) MUST_CHECK;
