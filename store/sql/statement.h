/* Runs a user's SQL on the store, through a connection of its own. */
#pragma once

#include "db/store.h"
#include "engine/query/value.h"

struct statement {
	struct sqlite3 *db;
	struct sqlite3_stmt *prepared;
	struct string_pool names; /* of the columns, made distinct */
	value_vec row;
	struct arena blobs; /* those of the row, in hex */
};

/** Without @may_write, the file is opened read-only. */
struct perun_error *statement_start(struct statement *statement, struct perun_store *store,
				    const char *text, bool may_write) MUST_CHECK;
struct perun_error *statement_next(struct statement *statement, bool *has_row) MUST_CHECK;
void statement_release(struct statement *statement);
