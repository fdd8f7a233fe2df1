/* Copying a finished profile into a builder: how runs are merged, filtered and regrouped. */
#pragma once

#include "model/builder.h"

/** Which part to copy, and in what shape. All zeros copies all of it. */
struct selection {
	const bool *threads; /* by thread: keep its costs; NULL for all */
	const bool *stacks;  /* by node: keep its self cost; NULL for all */
	const bool *hidden;  /* by function: leave its frames out, so its caller gets its cost */
	bool by_time;	     /* take costs from the samples at times in [from, until) */
	int64_t from, until;

	/** Make inlined frames ordinary ones. Otherwise they are left out, like hidden ones. */
	bool expand_inlined;
	bool names_only;    /* make one function of all that have the same name */
	bool thread_frames; /* put the process and the thread below each stack */
};

/** Add the runs of @profile to @builder, which is from builder_create(). */
struct perun_error *builder_add_profile(struct perun_builder *builder,
					const struct perun_profile *profile,
					const struct selection *selection) MUST_CHECK;

/** Replace *@profile with what @selection makes of it. */
struct perun_error *profile_select(struct perun_profile **profile,
				   const struct selection *selection) MUST_CHECK;
