/* The store's runs by commit. These need a transaction, and leave dirty runs out. */
#pragma once

#include "db/store.h"

/** Add the commits that have runs of @name, or of any name for NULL. */
struct perun_error *store_commits(struct perun_store *store, const char *name,
				  struct string_pool *ret) MUST_CHECK;

/** Add the names that have runs at @commit, in alphabetical order. */
struct perun_error *store_names_at(struct perun_store *store, const char *commit,
				   struct string_pool *ret) MUST_CHECK;

/** The runs of the newest generation that @name has at @commit, oldest first. */
struct perun_error *store_select_commit(struct perun_store *store, const char *name,
					const char *commit, run_id_vec *ret) MUST_CHECK;

/** How many runs at @commit are dirty. @name may be NULL. */
struct perun_error *store_count_dirty(struct perun_store *store, const char *name,
				      const char *commit, int64_t *ret) MUST_CHECK;
