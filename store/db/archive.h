/* One run as a store of its own, compressed: how it travels and comes back the same. */
#pragma once

#include "base/files.h"
#include "db/store.h"

struct identified_run {
	int64_t id, identity;
	int64_t latest_date; /* of this run and those that were added before it */
};
typedef VEC(struct identified_run) identified_run_vec;

/* These two need a transaction. */

/** All runs, by generation and then oldest first. */
struct perun_error *store_identify_runs(struct perun_store *store,
					identified_run_vec *ret) MUST_CHECK;
struct perun_error *store_archive_run(struct perun_store *store, int64_t id,
				      byte_vec *ret) MUST_CHECK;

/** Write a file for store_absorb(), unless the archive is damaged. */
struct perun_error *archive_unpack(const byte_vec *archive, const char *path,
				   bool *is_whole) MUST_CHECK;
