/* One step of "bisect": building a commit, and recording it in turn with the good one. */
#pragma once

#include "cli/quantity.h"
#include "cli/workshop.h"
#include "engine/bisection.h"

struct bisector {
	const struct arguments *arguments;
	struct perun_store *store;
	struct quantity quantity;
	uint32_t min_pairs, max_pairs;
	char *name;

	struct workshop workshop;
	struct string_pool strings;
	VEC(const char *) record; /* the command line */
	const char *token;	  /* the label of its runs */
	int64_t last_whole_run;

	struct bisection bisection;
	const char *metric, *unit; /* once there is a run */
};

/** The caller has set the first group of members. */
struct perun_error *bisector_open(struct bisector *bisector) MUST_CHECK;
void bisector_release(struct bisector *bisector);

/** Check out and build. If the commit is at fault, *@failure says how; the caller frees that. */
struct perun_error *bisector_build(struct bisector *bisector, enum tree tree,
				   const struct commit_id *commit, char **failure) MUST_CHECK;

/** Add one run of each tree to @trial. *@failure is for the tried one, as above. */
struct perun_error *bisector_run_pair(struct bisector *bisector, struct trial *trial,
				      char **failure) MUST_CHECK;
