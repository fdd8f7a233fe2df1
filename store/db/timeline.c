#include "db/timeline.h"

#include "base/decimal.h"
#include "base/files.h"
#include "db/connection.h"

struct perun_error *store_names(struct perun_store *store, struct string_pool *ret)
{
	if (!store->has_tables)
		return NULL;
	SCOPED(query) rows = query_start(store, "SELECT DISTINCT name FROM run ORDER BY name");
	for (uint32_t id; query_next(&rows);)
		TRY(string_id(ret, query_text(&rows, 0), &id));
	return query_error(&rows);
}

struct perun_error *store_find_functions(struct perun_store *store, const char *pattern,
					 bool (*matches)(const char *pattern, const char *name),
					 function_id_vec *ret)
{
	SCOPED(query) rows = query_start(store, "SELECT id, name FROM function");
	while (query_next(&rows)) {
		const char *name = (const char *)sqlite3_column_text(rows.statement, 1);
		if (name && matches(pattern, name))
			TRY(vec_push(ret, query_int(&rows, 0)));
	}
	return query_error(&rows);
}

struct perun_error *store_find_named(struct perun_store *store, struct string_pool *names,
				     function_id_vec *ret)
{
	SCOPED(query) rows = query_start(store, "SELECT id, name FROM function");
	for (uint32_t id; query_next(&rows);) {
		if (!string_is_known(names, query_text(&rows, 1)))
			continue;
		TRY(string_id(names, query_text(&rows, 1), &id));
		TRY(vec_push(&ret[id], query_int(&rows, 0)));
	}
	return query_error(&rows);
}

void timeline_release(struct timeline *timeline)
{
	vec_release(&timeline->readings);
	string_pool_release(&timeline->commits);
	string_pool_release(&timeline->strings);
}

#define OF_NAME_AND_LABEL                  \
	"run.name = ?1 AND (?2 ISNULL OR " \
	"EXISTS (SELECT 1 FROM label WHERE label.run = id AND key = ?2 AND value = ?3)) "

static struct perun_error *find_metric(struct perun_store *store,
				       const struct timeline_request *request,
				       struct timeline *timeline, const char **source)
{
	SCOPED(query) row = query_start(
		store,
		"SELECT metric.source, metric.name, unit, noise, higher_is_better "
		"FROM run JOIN metric ON metric.run = id WHERE " OF_NAME_AND_LABEL
		"AND (?4 ISNULL AND position = 0 OR ?4 IN (metric.name, metric.source || ':' || metric.name)) "
		"ORDER BY failed, date DESC, id DESC, position LIMIT 1",
		SQL_TEXT(request->name), SQL_TEXT(request->label_key),
		SQL_TEXT(request->label_value), SQL_TEXT(request->metric));
	if (!query_next(&row))
		return query_error(&row);
	timeline->noise = (enum perun_noise)query_int(&row, 3);
	timeline->higher_is_better = query_int(&row, 4);
	TRY(string_keep(&timeline->strings, query_text(&row, 0), source));
	TRY(string_keep(&timeline->strings, query_text(&row, 1), &timeline->metric));
	return string_keep(&timeline->strings, query_text(&row, 2), &timeline->unit);
}

static struct perun_error *as_json_array(const function_id_vec *ids, byte_vec *ret)
{
	TRY(vec_push(ret, '['));
	vec_for_each(id, ids) {
		struct number_text digits = quotient_format(*id, 1);
		TRY(vec_append(ret, ",", id != ids->at));
		TRY(vec_append(ret, digits.text, strlen(digits.text)));
	}
	return vec_append(ret, "]", 2);
}

#define RUN_COLUMNS \
	"SELECT id, generation, date, git_commit, failed, dirty, scale, metric.total, metric.samples, "
#define RUNS_WITH_METRIC \
	"FROM run LEFT JOIN metric ON metric.run = id AND metric.source = ?4 AND metric.name = ?5 "
#define OF_FUNCTIONS(column)                                                                    \
	RUN_COLUMNS "total(iif(?7, cost.total, self)), count(self) " RUNS_WITH_METRIC           \
		    "LEFT JOIN function_cost cost ON cost.run = id AND cost.metric = position " \
		    "AND " column " IN (SELECT value FROM json_each(?6)) "                      \
		    "WHERE " OF_NAME_AND_LABEL "GROUP BY generation, id"

static const char *choose_statement(const function_id_vec *functions)
{
	enum {
		MAX_SEEKS = 32 /* for more functions, it is faster to read all that a run has */
	};
	if (!functions)
		return RUN_COLUMNS "metric.total, 0 " RUNS_WITH_METRIC "WHERE " OF_NAME_AND_LABEL;
	return functions->count > MAX_SEEKS ? OF_FUNCTIONS("+function") : OF_FUNCTIONS("function");
}

static struct perun_error *add_reading(struct timeline *timeline, const struct query *row)
{
	int64_t scale = query_int_or(row, 6, -1), samples = query_int(row, 8);
	double divisor = (double)power_of_ten((int)MIN((uint64_t)scale, MAX_SCALE));
	struct reading reading = {
		.run = query_int(row, 0),
		.generation = query_int(row, 1),
		.date = query_int(row, 2),
		.commit = NONE,
		.failed = query_int(row, 4),
		.dirty = query_int(row, 5),
		.measured = scale >= 0,
		.value = sqlite3_column_double(row->statement, 9) / divisor,
		.functions = (uint32_t)query_int(row, 10),
	};
	if (timeline->noise == PERUN_SAMPLED && samples > 0)
		reading.quantum = (double)query_int(row, 7) / (double)samples / divisor;
	struct span commit = query_text(row, 3);
	if (commit.length)
		TRY(string_id(&timeline->commits, commit, &reading.commit));
	return vec_push(&timeline->readings, reading);
}

static int by_date(const void *left, const void *right)
{
	const struct reading *a = left, *b = right;
	return a->date != b->date ? COMPARE(a->date, b->date) : COMPARE(a->run, b->run);
}

struct perun_error *store_timeline(struct perun_store *store,
				   const struct timeline_request *request, struct timeline *ret)
{
	if (!store->has_tables)
		return NULL;
	const char *source = NULL;
	SCOPED_VEC byte_vec functions = { 0 };
	TRY(find_metric(store, request, ret, &source));
	if (request->functions)
		TRY(as_json_array(request->functions, &functions));
	SCOPED(query) rows = query_start(
		store, choose_statement(request->functions), SQL_TEXT(request->name),
		SQL_TEXT(request->label_key), SQL_TEXT(request->label_value), SQL_TEXT(source),
		SQL_TEXT(ret->metric), SQL_TEXT(functions.at), SQL_INT(request->inclusive));
	while (query_next(&rows))
		TRY(add_reading(ret, &rows));
	vec_sort(&ret->readings, by_date);
	return query_error(&rows);
}

struct perun_error *store_group_by_commit(struct perun_store *store, const char *label_key,
					  const char *label_value)
{
	TRY(store_begin_write(store));
	return store_end(
		store,
		sql_run(store,
			"UPDATE run SET generation = own.first FROM ("
			"SELECT id, min(generation) OVER (PARTITION BY name, git_commit) AS first "
			"FROM run JOIN label ON label.run = id WHERE key = ? AND value = ?"
			") AS own WHERE own.id = run.id",
			SQL_TEXT(label_key), SQL_TEXT(label_value)));
}

struct perun_error *store_guess_name(struct perun_store *store, const char *name,
				     struct advice *ret)
{
	SCOPED(string_pool) names = { 0 };
	struct nearest nearest = { span_of(name) };
	TRY(store_names(store, &names));
	vec_for_each(known, &names.strings)
		if (!span_starts(nearest.wanted, known->at) || name[known->length] != '~')
			nearest_offer(&nearest, known->at);
	*ret = nearest_guess(&nearest);
	return NULL;
}
