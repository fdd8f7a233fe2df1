#include "db/history.h"

#include "db/connection.h"

static struct perun_error *collect_texts(struct query started, struct string_pool *ret)
{
	SCOPED(query) rows = started;
	for (uint32_t id; query_next(&rows);)
		TRY(string_id(ret, query_text(&rows, 0), &id));
	return query_error(&rows);
}

struct perun_error *store_commits(struct perun_store *store, const char *name,
				  struct string_pool *ret)
{
	if (!store->has_tables)
		return NULL;
	return collect_texts(query_start(store,
					 "SELECT git_commit FROM run WHERE NOT dirty "
					 "AND git_commit != '' AND (?1 ISNULL OR name = ?1)",
					 SQL_TEXT(name)),
			     ret);
}

struct perun_error *store_names_at(struct perun_store *store, const char *commit,
				   struct string_pool *ret)
{
	return collect_texts(
		query_start(
			store,
			"SELECT name FROM run WHERE git_commit = ? AND NOT dirty ORDER BY +name",
			SQL_TEXT(commit)),
		ret);
}

struct perun_error *store_select_commit(struct perun_store *store, const char *name,
					const char *commit, run_id_vec *ret)
{
	SCOPED(query) rows = query_start(
		store,
		"WITH here AS (SELECT id, generation FROM run "
		"WHERE name = ? AND git_commit = ? AND NOT dirty) "
		"SELECT id FROM here WHERE generation = (SELECT max(generation) FROM here) ORDER BY id",
		SQL_TEXT(name), SQL_TEXT(commit));
	while (query_next(&rows))
		TRY(vec_push(ret, query_int(&rows, 0)));
	return query_error(&rows);
}

struct perun_error *store_count_dirty(struct perun_store *store, const char *name,
				      const char *commit, int64_t *ret)
{
	*ret = 0;
	if (!store->has_tables)
		return NULL;
	return sql_int(store, ret,
		       "SELECT count(*) FROM run "
		       "WHERE dirty AND (?1 ISNULL OR name = ?1) AND git_commit = ?2",
		       SQL_TEXT(name), SQL_TEXT(commit));
}
