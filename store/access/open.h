/* From what the user calls a PROFILE to the profile: found, loaded, filtered and merged. */
#pragma once

#include "db/store.h"
#include "engine/filter.h"
#include "formats/formats.h"

struct open_options;

/** Somewhere other than the store and files, where names have a meaning of their own. */
struct profile_source {
	struct perun_error *(*open)(struct profile_source *source, const char *name,
				    const struct open_options *options, struct perun_profile **ret);
};

struct open_options {
	struct read_options read;
	struct filter filter;
	bool with_streams;   /* load sites, samples, events and snapshots too */
	bool totals_suffice; /* it may come without a tree, for function_costs() alone */
	bool exact_revision; /* no ancestor stands in for a revision that has no runs */
	/** If given, set when the failure is only that a valid name or revision has no runs. */
	bool *not_found;
	struct profile_source *source; /* or NULL */
};

/** @name is a stored name, a file, a run id or a revision, in that order; "./", "run:" and "rev:"
 * force one. */
struct perun_error *profile_open(struct perun_store *store, const char *name,
				 const struct open_options *options,
				 struct perun_profile **ret) MUST_CHECK;

struct profile_list {
	VEC(struct perun_profile *) all;
};

void profile_list_release(struct profile_list *list);

/** Filter and merge what each collector has seen, as for stored runs. This may take the profiles.
 */
struct perun_error *profile_of_collectors(struct profile_list *list, const char *name,
					  const struct filter *filter,
					  struct perun_profile **ret) MUST_CHECK;

/** Whether @name can be nothing but a file, and whether it can be one at all. */
bool name_is_path(const char *name);
bool name_may_be_file(const char *name);
