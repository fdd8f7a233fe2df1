/* Which runs a name, a run id or a git revision stands for. */
#pragma once

#include "db/store.h"

/** Ends the name of the runs that "bisect" takes. They give way to others at their commit. */
#define BISECT_SUFFIX ".bisect"

enum {
	MAX_UNPROFILED = 10000 /* commits in a row, after which a search for runs ends */
};

struct run_selection {
	run_id_vec runs;
	char *warning;	/* or NULL */
	bool not_found; /* the error says only that there are no such runs */
};

void run_selection_release(struct run_selection *selection);

/**
 * Select the runs of a name, else of a run id, else of a revision. Only a name comes before a
 * file, so with @is_file there may be none. Unless @exact, the nearest profiled ancestor stands in
 * for a revision. Needs a transaction.
 */
struct perun_error *select_runs(struct perun_store *store, const char *text, bool is_file,
				bool exact, struct run_selection *ret) MUST_CHECK;

/** The only one of @names, those of "bisect" apart, or NULL. */
const char *sole_workload(const struct string_pool *names);
