/* The store's database connection and its statements, for use inside db/ and sql/ alone. */
#pragma once

#ifdef PERUN_SQLITE_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#include "base/files.h"
#include "db/store.h"

enum {
	FORMAT_VERSION = 1,
	APPLICATION_ID = 0x5052554e /* "PRUN" */
};

struct cached_statement {
	const char *sql;
	sqlite3_stmt *statement;
};

struct perun_store {
	char *path;
	sqlite3 *db; /* NULL until the file is needed and exists */
	bool has_tables;
	bool met_damage;
	bool is_borrowed; /* the connection is someone else's */
	VEC(struct cached_statement) statements;
	byte_vec image; /* of the file, if the connection reads that instead */
};

/** The store that is the main database of @db, for use within a statement of that. */
struct perun_error *store_borrow(sqlite3 *db, struct perun_store **ret) MUST_CHECK;

/** Another connection to @store, which must exist. The caller closes it, also on failure. */
struct perun_error *store_connect_again(struct perun_store *store, sqlite3 **ret) MUST_CHECK;

/** Let reads go on in a file that is cut short, and forbid writes. */
struct perun_error *store_tolerate_damage(struct perun_store *store) MUST_CHECK;

/** Read the file from now on as if its first page were that of a new store. It is not changed. */
struct perun_error *store_assume_first_page(struct perun_store *store, bool is_vacuumed) MUST_CHECK;

enum cost_agreement {
	SAME_COSTS,
	OTHER_COSTS, /* or none at all */
	OTHER_FUNCTIONS
};

/** Compare what the table function_cost has for @run with what would be written of @packed. */
struct perun_error *store_compare_function_costs(struct perun_store *store, int64_t run,
						 const struct packed_run *packed,
						 enum cost_agreement *ret) MUST_CHECK;

/** Take the write lock, making the file and its tables if need be. */
struct perun_error *store_begin_write(struct perun_store *store) MUST_CHECK;

/** A new store that has no file, with its transaction open. Messages call it @name. */
struct perun_error *store_begin_in_memory(const char *name, struct perun_store **ret) MUST_CHECK;

/** Add @run in the transaction of store_begin_write(). It keeps its id, unless that is 0. */
struct perun_error *store_write_locked(struct perun_store *store, struct addition *run,
				       int64_t generation) MUST_CHECK;

/** Explain the connection's last failure. */
struct perun_error *store_failure(struct perun_store *store) ERROR_MAKER;

/** The hash by which the function table is searched, and its rows are checked. */
int32_t function_hash(const struct function *function);

struct parameter {
	int type;
	int64_t number; /* or the size of the bytes */
	const void *bytes;
};

#define SQL_INT(value) ((struct parameter){ SQLITE_INTEGER, (int64_t)(value), NULL })
#define SQL_INT_IF(known, value) \
	((struct parameter){ (known) ? SQLITE_INTEGER : SQLITE_NULL, (int64_t)(value), NULL })
#define SQL_TEXT(text) ((struct parameter){ SQLITE_TEXT, -1, text })
#define SQL_BLOB(bytes, size) ((struct parameter){ SQLITE_BLOB, (int64_t)(size), bytes })

/* Loop on query_next(), then check query_error(). Declare it SCOPED(). */
struct query {
	struct perun_store *store;
	sqlite3_stmt *statement;
	struct perun_error *error;
};

/** Start @sql, a string literal, which is compiled once. Parameters must outlive the query. */
#define query_start(store, sql, ...) \
	query_with(store, sql, (const struct parameter[]){ { 0 }, __VA_ARGS__ } + 1)
struct query query_with(struct perun_store *store, const char *sql,
			const struct parameter *parameters);
void query_release(struct query *query);

bool query_next(struct query *query);

static inline struct perun_error *query_error(struct query *query)
{
	return TAKE(query->error);
}

static inline int64_t query_int(const struct query *query, int column)
{
	return sqlite3_column_int64(query->statement, column);
}

static inline int64_t query_int_or(const struct query *query, int column, int64_t if_null)
{
	return sqlite3_column_type(query->statement, column) == SQLITE_NULL
		       ? if_null
		       : query_int(query, column);
}

struct span query_bytes(const struct query *query, int column);

/** Up to the first NUL, which only damage can put into a text. */
static inline struct span query_text(const struct query *query, int column)
{
	struct span text = query_bytes(query, column);
	return (struct span){ text.at, strnlen(text.at, text.length) };
}

/** Run a statement that gives no rows. */
#define sql_run(store, sql, ...) query_finish(query_start(store, sql, __VA_ARGS__), NULL)

/** Run a statement, and set *@ret from its first row if it has one. */
#define sql_int(store, ret, sql, ...) query_finish(query_start(store, sql, __VA_ARGS__), ret)
struct perun_error *query_finish(struct query query, int64_t *ret) MUST_CHECK;
