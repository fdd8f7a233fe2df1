#include "db/connection.h"

static struct perun_error *prepare(struct perun_store *store, const char *sql, sqlite3_stmt **ret)
{
	vec_for_each(cached, &store->statements) {
		if (cached->sql == sql) {
			*ret = cached->statement;
			return NULL;
		}
	}
	TRY(vec_reserve(&store->statements, 1));
	if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, ret, NULL))
		return store_failure(store);
	return vec_push(&store->statements, (struct cached_statement){ sql, *ret });
}

static int bind(sqlite3_stmt *statement, int index, const struct parameter *parameter)
{
	switch (parameter->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(statement, index, parameter->number);
	case SQLITE_TEXT:
		return sqlite3_bind_text(statement, index, parameter->bytes, -1, SQLITE_STATIC);
	case SQLITE_BLOB:
		return sqlite3_bind_blob(statement, index, parameter->bytes, (int)parameter->number,
					 SQLITE_STATIC);
	default:
		return sqlite3_bind_null(statement, index);
	}
}

struct query query_with(struct perun_store *store, const char *sql,
			const struct parameter *parameters)
{
	struct query query = { .store = store };
	query.error = prepare(store, sql, &query.statement);
	int count = sqlite3_bind_parameter_count(query.statement);
	for (int i = 0; i < count && !query.error; i++)
		if (bind(query.statement, i + 1, &parameters[i]))
			query.error = store_failure(store);
	return query;
}

void query_release(struct query *query)
{
	sqlite3_reset(query->statement);
	perun_error_free(query->error);
}

bool query_next(struct query *query)
{
	if (query->error)
		return false;
	int status = sqlite3_step(query->statement);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		query->error = store_failure(query->store);
	return status == SQLITE_ROW;
}

struct span query_bytes(const struct query *query, int column)
{
	const char *bytes = sqlite3_column_blob(query->statement, column);
	size_t size = (size_t)sqlite3_column_bytes(query->statement, column);
	return bytes ? (struct span){ bytes, size } : span_of("");
}

struct perun_error *query_finish(struct query query, int64_t *ret)
{
	if (query_next(&query) && ret)
		*ret = query_int(&query, 0);
	sqlite3_reset(query.statement);
	return query.error;
}
