/* What "import" and "record" share: putting new runs into the store, and saying so. */
#pragma once

#include "base/git.h"
#include "cli/command.h"

extern const struct option_group saving_options;

struct batch {
	const struct arguments *arguments;
	struct perun_store *store;
	struct git_head head;
	VEC(struct perun_profile *) profiles;
	VEC(struct addition) additions;
};

/** Check the name, the labels and the store, before any long work. */
struct perun_error *batch_start(struct batch *batch, const struct arguments *arguments,
				struct perun_store *store) MUST_CHECK;
void batch_release(struct batch *batch);

/** Takes over @profile. Without --name, the run is called @fallback_name. */
struct perun_error *batch_add(struct batch *batch, struct perun_profile *profile,
			      struct span fallback_name) MUST_CHECK;

/** Store all runs or none. */
struct perun_error *batch_commit(struct batch *batch) MUST_CHECK;
