/* Copying a finished profile into a builder: how runs are merged, filtered and regrouped. */
#pragma once

#include "model/builder.h"

enum inlined_frames {
	INLINED_HIDDEN,	  /* their cost goes to the function that holds them */
	INLINED_EXPANDED, /* they become ordinary frames */
	INLINED_KEPT,	  /* they stay marked, for matching to decide */
};

/** When and where a cost arose. The time and the CPU are -1 if they are not known. */
struct occasion {
	uint32_t node, thread;
	int64_t time;
	int cpu;
};

/** Ids of the builder: the context that a sample's stack goes below, and its thread. */
struct sample_place {
	uint32_t root, thread;
};

/** Which part to copy, and in what shape. All zeros copies all of it. */
struct selection {
	const bool *threads; /* by thread: keep its costs; NULL for all */
	const bool *stacks;  /* by node: keep its self cost; NULL for all */
	const bool *hidden;  /* by function: leave its frames out, so its caller gets its cost */
	bool by_time;	     /* take costs from the samples at times in [from, until) */
	int64_t from, until;
	const cost_vec *timed_costs; /* by metric: more costs of that time; may be NULL */
	/** A further test, or NULL. With @accepts_by_stack it reads more than the thread. */
	bool (*accepts)(void *context, const struct occasion *occasion);
	void *context;
	bool accepts_by_stack;

	/** By function: what it becomes. NULL leaves each as it is. */
	const struct function *identities;
	/** By node: the one above it into which recursion folds it, or NONE. May be NULL. */
	const uint32_t *folds_into;
	/** By the node that a cost names: the one to use. It lets a profile take on another tree.
	 */
	const uint32_t *placed_at;
	/** By sample, with @by_time; all zeros leaves a sample where it is. May be NULL. */
	const struct sample_place *sample_places;
	enum inlined_frames inlined;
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
