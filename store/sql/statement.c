#include "sql/statement.h"

#include "base/nearest.h"
#include "sql/views.h"

void statement_release(struct statement *statement)
{
	sqlite3_finalize(statement->prepared);
	sqlite3_close(statement->db);
	string_pool_release(&statement->names);
	vec_release(&statement->row);
	arena_release(&statement->blobs);
}

static const char *const plain_views[] = { "runs", "labels", "losses", "metrics", "functions" };

/* The view's name, or the columns of one that @text mentions. */
static void offer(sqlite3 *db, const char *view, const char *text, bool wants_column,
		  struct nearest *nearest)
{
	sqlite3_stmt *columns = NULL;
	if (!wants_column)
		nearest_offer(nearest, view);
	else if (strcasestr(text, view) &&
		 !sqlite3_prepare_v2(db, "SELECT name FROM pragma_table_info(?)", -1, &columns,
				     NULL))
		sqlite3_bind_text(columns, 1, view, -1, SQLITE_STATIC);
	while (columns && sqlite3_step(columns) == SQLITE_ROW)
		nearest_offer(nearest, span_of((const char *)sqlite3_column_text(columns, 0)).at);
	sqlite3_finalize(columns);
}

static struct perun_error *explain_refusal(sqlite3 *db, const char *text)
{
	if (sqlite3_errcode(db) == SQLITE_NOMEM)
		return &out_of_memory;
	int offset = sqlite3_error_offset(db);
	AUTO_FREE char *message = NULL;
	TRY(format_string(&message, "%s", sqlite3_errmsg(db)));
	struct nearest nearest = { .wanted = span_of(message) };
	bool is_column = span_drop_prefix(&nearest.wanted, "no such column: ");
	if (is_column || span_drop_prefix(&nearest.wanted, "no such table: ")) {
		const char *found = strstr(text, nearest.wanted.at), *dot = strrchr(message, '.');
		offset = offset < 0 && found ? (int)(found - text) : offset;
		nearest.wanted = dot ? span_of(dot + 1) : nearest.wanted;
		for (size_t i = 0; i < COUNT_OF(plain_views); i++)
			offer(db, plain_views[i], text, is_column, &nearest);
		for (const struct packed_view *view = packed_views; view->kind; view++)
			offer(db, view->kind->name, text, is_column, &nearest);
	}
	struct perun_error *error =
		fail("%s; %s", message,
		     *nearest.best ? nearest_advice(&nearest).text : "see 'perun sql --help'");
	return offset < 0 ? error : error_point(error, text, (size_t)offset);
}

static struct perun_error *prepare(struct statement *statement, const char *text, bool may_write)
{
	const char *rest;
	sqlite3_stmt *second = NULL;
	if (sqlite3_prepare_v2(statement->db, text, -1, &statement->prepared, &rest))
		return explain_refusal(statement->db, text);
	if (!statement->prepared)
		return fail("the statement is empty; see 'perun sql --help'");
	int status = sqlite3_prepare_v2(statement->db, rest, -1, &second, NULL);
	bool has_more = status || second;
	sqlite3_finalize(second);
	if (status == SQLITE_NOMEM)
		return &out_of_memory;
	if (has_more)
		return error_point(fail("give one statement at a time"), text,
				   (size_t)(rest + strspn(rest, " \t\r\n") - text));
	if (!may_write && !sqlite3_stmt_readonly(statement->prepared))
		return fail("this statement would change the store; if you mean that, add --write");
	return NULL;
}

/* As keys of JSON, they must differ. */
static struct perun_error *name_columns(struct statement *statement)
{
	for (int i = 0; i < sqlite3_column_count(statement->prepared); i++) {
		const char *name = sqlite3_column_name(statement->prepared, i), *kept;
		if (!name)
			return &out_of_memory;
		TRY(string_keep(&statement->names, span_of(name), &kept));
		for (int copy = 2; statement->names.strings.count == (size_t)i; copy++)
			TRY(string_format(&statement->names, &kept, "%s:%d", name, copy));
	}
	return vec_resize(&statement->row, statement->names.strings.count);
}

struct perun_error *statement_start(struct statement *statement, struct perun_store *store,
				    const char *text, bool may_write)
{
	TRY(store_connect_again(store, &statement->db));
	/* Attaching a database would make its file. */
	if (!may_write)
		sqlite3_limit(statement->db, SQLITE_LIMIT_ATTACHED, 0);
	TRY(views_register(statement->db));
	/* A connection that was opened read-only could not undo what a killed writer leaves. */
	if (!may_write && sqlite3_exec(statement->db, "PRAGMA query_only = ON", NULL, NULL, NULL))
		return explain_refusal(statement->db, "");
	TRY(prepare(statement, text, may_write));
	return name_columns(statement);
}

static struct perun_error *read_value(struct statement *statement, int column, struct value *ret)
{
	sqlite3_stmt *row = statement->prepared;
	int type = sqlite3_column_type(row, column);
	*ret = type == SQLITE_INTEGER ? integer_value(sqlite3_column_int64(row, column))
	       : type == SQLITE_FLOAT ? real_value(sqlite3_column_double(row, column))
	       : type == SQLITE_TEXT  ? text_value((const char *)sqlite3_column_text(row, column))
				      : NULL_VALUE;
	if (type == SQLITE_BLOB) {
		const uint8_t *bytes = sqlite3_column_blob(row, column);
		SCOPED_VEC byte_vec hex = { 0 };
		TRY(vec_reserve(&hex, 1));
		for (int64_t i = 0; i < 2 * (int64_t)sqlite3_column_bytes(row, column); i++)
			TRY(vec_push(&hex,
				     "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15]));
		ret->type = PERUN_TEXT;
		TRY(arena_copy(&statement->blobs, (struct span){ hex.at, hex.count }, &ret->text));
	}
	if (sqlite3_errcode(statement->db) == SQLITE_NOMEM)
		return &out_of_memory;
	ret->is_transient = ret->type == PERUN_TEXT;
	return NULL;
}

struct perun_error *statement_next(struct statement *statement, bool *has_row)
{
	arena_release(&statement->blobs);
	int status = sqlite3_step(statement->prepared);
	*has_row = status == SQLITE_ROW;
	if (status == SQLITE_IOERR)
		return fail("cannot use store '%s': %s", sqlite3_db_filename(statement->db, "main"),
			    sqlite3_errmsg(statement->db));
	if (!*has_row && status != SQLITE_DONE)
		return fail("the statement failed: %s", sqlite3_errmsg(statement->db));
	for (size_t i = 0; *has_row && i < statement->row.count; i++)
		TRY(read_value(statement, (int)i, &statement->row.at[i]));
	return NULL;
}
