/*
 * Source that may go into a file for others to read. A profile can name any path, so only the
 * user's own directories count: those that were given, and the work tree or else the current
 * directory.
 */
#pragma once

#include "engine/source_files.h"
#include "model/profile.h"

struct own_source {
	const char *path; /* as in the profile */
	const struct run *run;
	struct source_file file; /* empty if it was not found, or is not the user's */
	bool may_have_moved;	 /* it is newer than the run, and not from the run's commit */
};

struct own_sources {
	const struct source_search *search;
	bool takes_any; /* as the text is for the user alone */
	VEC(char *) roots;
	VEC(struct own_source *) opened;
};

struct perun_error *own_sources_init(struct own_sources *sources,
				     const struct source_search *search) MUST_CHECK;
void own_sources_release(struct own_sources *sources);

/** The file as it was at the time of @run. */
struct perun_error *own_source_open(struct own_sources *sources, const char *path,
				    const struct run *run,
				    const struct own_source **ret) MUST_CHECK;
