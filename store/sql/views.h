/* The views that docs/sql.md promises. Those of packed data are virtual tables over sources. */
#pragma once

#include "base/sort.h"
#include "db/connection.h"
#include "engine/query/source.h"

/** Give @db, whose main database is a store, all the views. They are not written to it. */
struct perun_error *views_register(sqlite3 *db) MUST_CHECK;

/** The columns that every virtual table has; a view's own lie between the last two. */
enum {
	COLUMN_RUN,
	COLUMN_PROFILE,
	FIRST_OWN_COLUMN,
	MAX_OWN_COLUMNS = 24,
};

struct packed_view {
	const struct source_kind *kind;
	/** As in CREATE TABLE. The names are those of the source's columns. */
	const char *columns;
};

/** The last has no kind. */
extern const struct packed_view packed_views[];

/* module.c. Its client data is a packed_view. */
extern const sqlite3_module packed_module;

/* run_cache.c */

/** One run as a view sees it. */
struct viewed_run {
	int64_t id;
	char *condition; /* or NULL */
	struct perun_profile *profile;
	struct source source;
	/** By own column: NULL for the metric and the value of a source that has many of them. */
	struct source_column *columns[MAX_OWN_COLUMNS];
	/** By own column, once it has been searched: the rows by the hashes of their values. */
	VEC(struct keyed) indexes[MAX_OWN_COLUMNS];
	size_t readers;
};

/** A join comes back to a run for each row of the other table. The latest is last. */
typedef VEC(struct viewed_run *) run_cache;

struct run_request {
	const struct packed_view *view;
	int64_t id;
	const char *condition;
};

/** The caller is one of its readers until it takes that back. */
struct perun_error *run_cache_get(run_cache *cache, struct perun_store *store,
				  struct run_request request, struct viewed_run **ret) MUST_CHECK;
void run_cache_release(run_cache *cache);

/** The name of the own column @index; empty after the last. */
struct span view_column_name(const struct packed_view *view, size_t index);

struct perun_error *viewed_read(struct viewed_run *run, struct source_column *column, size_t row,
				struct value *ret) MUST_CHECK;

/** The range of indexes[@column] that has the rows which may equal @wanted. */
struct perun_error *viewed_search(struct viewed_run *run, size_t column, struct value wanted,
				  size_t *first, size_t *end) MUST_CHECK;
