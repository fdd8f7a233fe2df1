/*
 * Runs from many machines, in a ClickHouse cluster; see docs/fleet.md.
 *
 * Each push of a run is an upload with an id of its own. Its row in the table "run" is written
 * last, and readers take one such row for each run, so no upload is seen in part and no run twice.
 */
#pragma once

#include "access/open.h"
#include "contrib/fleet/client.h"

struct fleet {
	struct profile_source source; /* for profile_open(), to which a name is then a selector */
	struct client client;
	VEC(struct merged_side *) sides; /* those that were opened; the engine comes back to them */
};

/* schema.c */

/** Connect, and check the schema's version. */
struct perun_error *fleet_open(struct fleet *fleet) MUST_CHECK;
void fleet_release(struct fleet *fleet);

/** Make what is missing on each server that is named, and then open it. */
struct perun_error *fleet_init(struct fleet *fleet, const char *cluster) MUST_CHECK;

/* push.c */

struct pushed {
	size_t added, known;
};

/** The runs of @names, or with none all that the store has. *@ret counts also after a failure. */
struct perun_error *fleet_push(struct fleet *fleet, struct perun_store *store, char **names,
			       struct progress *progress, struct pushed *ret) MUST_CHECK;

/* pull.c */

struct perun_error *fleet_pull(struct fleet *fleet, struct perun_store *store, const char *selector,
			       struct absorbed *ret) MUST_CHECK;

/* expire.c */

/** Remove @selector's runs from before that Unix time, and what failed pushes left a day ago. */
struct perun_error *fleet_expire(struct fleet *fleet, const char *selector, int64_t before,
				 bool is_dry, size_t *ret) MUST_CHECK;

/* merged.c */

struct perun_error *fleet_open_profile(struct profile_source *source, const char *selector,
				       const struct open_options *options,
				       struct perun_profile **ret) MUST_CHECK;
void merged_side_free(struct merged_side *side);
