/* Which runs a name or an id stands for, and removing them. */
#include "base/decimal.h"
#include "db/connection.h"
#include "db/timeline.h"

struct perun_error *store_check_name(const char *name)
{
	static const char *const reserved[] = { "/", "./", "../", "run:", "rev:", "-" };
	if (!*name)
		return fail("a profile's name cannot be empty");
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (span_starts(span_of(name), reserved[i]))
			return fail(
				"a profile's name cannot start with '%s'; choose another than '%s'",
				reserved[i], name);
	for (const char *at = name; *at; at++)
		if (*at == '@' || (unsigned char)*at < ' ')
			return fail(
				"a profile's name cannot hold '@' or a control character; choose another than '%s'",
				name);
	const char *tilde = strrchr(name, '~');
	uint64_t age;
	if (tilde && span_to_decimal(span_of(tilde + 1), &age))
		return fail(
			"'%s' means an earlier generation; choose a name that does not end in ~N",
			name);
	return NULL;
}

static struct perun_error *collect(struct query started, run_id_vec *ret)
{
	SCOPED(query) rows = started;
	while (query_next(&rows))
		TRY(vec_push(ret, query_int(&rows, 0)));
	return query_error(&rows);
}

struct perun_error *store_select_name(struct perun_store *store, const char *name, run_id_vec *ret)
{
	if (!store->has_tables)
		return NULL;
	AUTO_FREE char *stem = NULL;
	TRY(format_string(&stem, "%s", name));
	char *tilde = strrchr(stem, '~');
	uint64_t age = 0;
	if (tilde && span_to_decimal(span_of(tilde + 1), &age))
		*tilde = '\0';
	return collect(query_start(store,
				   "SELECT id FROM run WHERE name = ?1 AND generation = ("
				   "SELECT generation FROM run WHERE name = ?1 GROUP BY generation "
				   "ORDER BY generation DESC LIMIT 1 OFFSET ?2) ORDER BY id",
				   SQL_TEXT(stem), SQL_INT(MIN(age, INT32_MAX))),
		       ret);
}

struct perun_error *store_select_id(struct perun_store *store, const char *id, run_id_vec *ret)
{
	struct span digits = span_of(id);
	uint64_t number;
	span_drop_prefix(&digits, "run:");
	if (!store->has_tables || !span_to_decimal(digits, &number))
		return NULL;
	return collect(query_start(store, "SELECT id FROM run WHERE id = ?", SQL_INT(number)), ret);
}

void catalog_release(struct catalog *catalog)
{
	vec_release(&catalog->entries);
	string_pool_release(&catalog->strings);
}

struct perun_error *store_catalog(struct perun_store *store, struct catalog *ret)
{
	if (!store->has_tables)
		return NULL;
	SCOPED(query) rows = query_start(
		store,
		"SELECT id, date, dense_rank() OVER (PARTITION BY run.name ORDER BY generation DESC), "
		"exit_status, failed, total, scale, run.name, command, metric.name, unit "
		"FROM run LEFT JOIN metric ON metric.run = id AND position = 0 "
		"ORDER BY max(id) OVER (PARTITION BY run.name), generation, id");
	while (query_next(&rows)) {
		int scale = (int)MIN((uint64_t)query_int(&rows, 6), MAX_SCALE);
		struct catalog_entry entry = {
			.id = query_int(&rows, 0),
			.date = query_int(&rows, 1),
			.age = query_int(&rows, 2) - 1,
			.exit_status = (int)query_int_or(&rows, 3, NO_EXIT_STATUS),
			.failed = query_int(&rows, 4),
			.total = (double)query_int(&rows, 5) / (double)power_of_ten(scale),
		};
		const char **texts[] = { &entry.name, &entry.command, &entry.metric, &entry.unit };
		for (int i = 0; i < (int)COUNT_OF(texts); i++)
			TRY(string_keep(&ret->strings, query_text(&rows, 7 + i), texts[i]));
		TRY(vec_push(&ret->entries, entry));
	}
	return query_error(&rows);
}

static struct perun_error *select_to_remove(struct perun_store *store, const char *name,
					    bool all_generations, run_id_vec *runs)
{
	size_t before = runs->count;
	if (all_generations && store->has_tables)
		TRY(collect(query_start(store, "SELECT id FROM run WHERE name = ?", SQL_TEXT(name)),
			    runs));
	if (runs->count == before)
		TRY(store_select_name(store, name, runs));
	if (runs->count == before)
		TRY(store_select_id(store, name, runs));
	if (runs->count > before)
		return NULL;
	struct advice guess;
	TRY(store_guess_name(store, name, &guess));
	return fail("no profile or run '%s' in store '%s'; %s'perun list' shows what there is",
		    name, store->path, guess.text);
}

int run_id_compare(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

struct perun_error *store_select_removal(struct perun_store *store, const struct removal *removal,
					 run_id_vec *ret)
{
	SCOPED_VEC run_id_vec named = { 0 };
	for (size_t i = 0; i < removal->count; i++)
		TRY(select_to_remove(store, removal->names[i], removal->all_generations, &named));
	if (!removal->count && store->has_tables)
		TRY(collect(query_start(store, "SELECT id FROM run"), &named));
	vec_sort(&named, run_id_compare);
	vec_for_each(run, &named) {
		int64_t date = 0;
		TRY(sql_int(store, &date, "SELECT date FROM run WHERE id = ?", SQL_INT(*run)));
		if ((run == named.at || *run != run[-1]) &&
		    (!removal->by_age || date < removal->before))
			TRY(vec_push(ret, *run));
	}
	return NULL;
}

static struct perun_error *remove_runs(struct perun_store *store, const struct removal *removal,
				       size_t *ret)
{
	/* Select first: removing NAME changes what NAME~1 means. */
	SCOPED_VEC run_id_vec runs = { 0 };
	TRY(store_select_removal(store, removal, &runs));
	*ret = runs.count;
	if (!runs.count)
		return NULL;
	vec_for_each(run, &runs)
		TRY(sql_run(store, "DELETE FROM run WHERE id = ?", SQL_INT(*run)));
	return sql_run(store,
		       "DELETE FROM function WHERE id NOT IN (SELECT function FROM run_function)");
}

struct perun_error *store_remove(struct perun_store *store, const struct removal *removal,
				 size_t *ret)
{
	bool exists;
	TRY(store_exists(store, &exists));
	/* Without a store nothing is found, and no file is made. */
	if (exists)
		TRY(store_begin_write(store));
	return store_end(store, remove_runs(store, removal, ret));
}

struct perun_error *perun_store_remove(struct perun_store *store, const char *name)
{
	size_t removed;
	return store_remove(store, &(struct removal){ .names = &name, .count = 1 }, &removed);
}
