/* What every collector's front end shares: new runs get a name, labels and a commit, and are
 * stored. */
#pragma once

#include "base/git.h"
#include "db/store.h"
#include "engine/filter.h"
#include "model/figures.h"

struct batch {
	/* The caller sets these. */
	struct perun_store *store;
	const char *name;	   /* may be NULL */
	const pattern_vec *labels; /* KEY=VALUE */

	struct figures figures; /* for each run; the caller may fill them */

	/* The commit of each run that does not know its own; of all, if the user has named it. */
	struct git_head head;
	bool head_is_given;
	VEC(struct perun_profile *) profiles;
	VEC(struct addition) additions;
	run_id_vec stored; /* by all commits */
};

/** Check the name, the labels and the store, before any long work. */
struct perun_error *batch_start(struct batch *batch) MUST_CHECK;
void batch_release(struct batch *batch);

/** Takes over @profile. If the batch has no name, the run is called @fallback_name. */
struct perun_error *batch_add(struct batch *batch, struct perun_profile *profile,
			      struct span fallback_name) MUST_CHECK;

/** Store all runs or none. */
struct perun_error *batch_commit(struct batch *batch) MUST_CHECK;

/** Forget the runs, so that more can be added and stored. */
void batch_clear(struct batch *batch);
