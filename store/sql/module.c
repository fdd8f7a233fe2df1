/* The virtual table behind each view of packed data. It goes through runs, metrics and rows. */
#include "sql/views.h"

struct table {
	sqlite3_vtab base;
	sqlite3 *db;
	const struct packed_view *view;
	int condition_column; /* hidden, so it is the argument in stacks('...') */
	run_cache cache;
};

/* The constraints that a plan passes on, in this order. SQLite still checks all but the first. */
enum hint {
	HINT_CONDITION,
	HINT_RUN,
	HINT_PROFILE,
	HINT_METRIC,
	HINT_VALUE, /* of the own column whose index is in the plan's higher bits */
	HINTS,
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct perun_store *store;
	sqlite3_value *hints[HINTS];
	size_t searched_column;
	run_id_vec runs;
	size_t next_run;

	struct viewed_run *run;	    /* NULL at the end */
	struct source_column *cost; /* the current metric's, where each has a column */
	size_t first, at, end;
	bool is_indexed;
};

static struct table *table_of(const struct cursor *cursor)
{
	return (struct table *)cursor->base.pVtab;
}

/* Consumes @error. */
static int status_of(sqlite3_vtab *table, struct perun_error *error)
{
	if (!error)
		return SQLITE_OK;
	sqlite3_free(table->zErrMsg);
	table->zErrMsg = sqlite3_mprintf("%s", error->message);
	perun_error_free(error);
	return SQLITE_ERROR;
}

static int connect_table(sqlite3 *db, void *client, int argc, const char *const *argv,
			 sqlite3_vtab **ret, char **message)
{
	(void)argc, (void)argv, (void)message;
	const struct packed_view *view = client;
	char *schema = sqlite3_mprintf(
		"CREATE TABLE x (run INTEGER, profile TEXT, %s, condition TEXT HIDDEN)",
		view->columns);
	int status = schema ? sqlite3_declare_vtab(db, schema) : SQLITE_NOMEM;
	sqlite3_free(schema);
	struct table *table = status ? NULL : calloc(1, sizeof(*table));
	if (!table)
		return status ? status : SQLITE_NOMEM;
	*table = (struct table){ .db = db, .view = view, .condition_column = FIRST_OWN_COLUMN };
	while (view_column_name(view, (size_t)(table->condition_column - FIRST_OWN_COLUMN)).length)
		table->condition_column++;
	sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
	*ret = &table->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
	run_cache_release(&((struct table *)base)->cache);
	free(base);
	return SQLITE_OK;
}

static enum hint hint_for(const struct table *table, int column)
{
	if (column == table->condition_column)
		return HINT_CONDITION;
	if (column < FIRST_OWN_COLUMN)
		return column == COLUMN_RUN	  ? HINT_RUN
		       : column == COLUMN_PROFILE ? HINT_PROFILE
						  : HINTS;
	struct span name = view_column_name(table->view, (size_t)(column - FIRST_OWN_COLUMN));
	return span_is(name, "metric") ? HINT_METRIC : span_is(name, "value") ? HINTS : HINT_VALUE;
}

/* Roughly how many distinct values a column has. */
static double selectivity(const struct table *table, int column)
{
	static const char *const telling[] = { "stack",	 "time",     "leaf", "caller",
					       "callee", "function", "line" };
	struct span name = view_column_name(table->view, (size_t)(column - FIRST_OWN_COLUMN));
	for (size_t i = 0; i < COUNT_OF(telling); i++)
		if (span_is(name, telling[i]))
			return i < 2 ? 1e5 : 1e3;
	return 4;
}

static int plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct table *table = (struct table *)base;
	int chosen[HINTS + 1] = { 0 }; /* 1 plus the constraint */
	double narrowing[HINTS + 1] = { 1, 20, 10, 2, 1 }, rows = 1e7;
	bool has_condition = false;
	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
		enum hint hint = hint_for(table, constraint->iColumn);
		if (constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
			continue;
		has_condition |= hint == HINT_CONDITION;
		if (!constraint->usable ||
		    sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY"))
			continue;
		if (hint == HINT_VALUE &&
		    selectivity(table, constraint->iColumn) <= narrowing[hint])
			continue;
		if (hint == HINT_VALUE)
			narrowing[hint] = selectivity(table, constraint->iColumn);
		chosen[hint] = i + 1;
	}
	if (has_condition && !chosen[HINT_CONDITION])
		return SQLITE_CONSTRAINT;
	for (int hint = 0, count = 0; hint < HINTS; hint++) {
		if (!chosen[hint])
			continue;
		info->aConstraintUsage[chosen[hint] - 1].argvIndex = ++count;
		info->idxNum |= 1 << hint;
		rows /= narrowing[hint];
	}
	if (chosen[HINT_VALUE])
		info->idxNum |=
			(info->aConstraint[chosen[HINT_VALUE] - 1].iColumn - FIRST_OWN_COLUMN)
			<< HINTS;
	info->estimatedRows = (int64_t)rows + 1;
	info->estimatedCost = rows + 10;
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **ret)
{
	AUTO(perun_store) *store = NULL;
	int status = status_of(base, store_borrow(((struct table *)base)->db, &store));
	struct cursor *cursor = status ? NULL : calloc(1, sizeof(*cursor));
	if (!cursor)
		return status ? status : SQLITE_NOMEM;
	cursor->store = TAKE(store);
	*ret = &cursor->base;
	return SQLITE_OK;
}

static void leave_run(struct cursor *cursor)
{
	if (cursor->run)
		TAKE(cursor->run)->readers--;
	cursor->cost = NULL;
}

static void reset(struct cursor *cursor)
{
	leave_run(cursor);
	for (int hint = 0; hint < HINTS; hint++)
		sqlite3_value_free(TAKE(cursor->hints[hint]));
	cursor->runs.count = cursor->next_run = 0;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	reset(cursor);
	vec_release(&cursor->runs);
	perun_store_close(cursor->store);
	free(cursor);
	return SQLITE_OK;
}

/* Null if there is none, or if SQLite might convert it before it compares. */
static struct value hint_value(const struct cursor *cursor, enum hint hint, enum domain domain)
{
	sqlite3_value *value = cursor->hints[hint];
	int type = value ? sqlite3_value_type(value) : SQLITE_NULL;
	if (domain == DOMAIN_NUMBER && type == SQLITE_INTEGER)
		return integer_value(sqlite3_value_int64(value));
	return text_value(domain == DOMAIN_TEXT && type == SQLITE_TEXT
				  ? (const char *)sqlite3_value_text(value)
				  : NULL);
}

static struct perun_error *enter_run(struct cursor *cursor)
{
	struct table *table = table_of(cursor);
	struct run_request request = { table->view, cursor->runs.at[cursor->next_run++],
				       hint_value(cursor, HINT_CONDITION, DOMAIN_TEXT).text };
	TRY(run_cache_get(&table->cache, cursor->store, request, &cursor->run));
	const struct source_column *column = cursor->run->columns[cursor->searched_column];
	struct value wanted =
		column ? hint_value(cursor, HINT_VALUE, column->heading.domain) : NULL_VALUE;
	cursor->first = 0;
	cursor->end = cursor->run->source.rows;
	if ((cursor->is_indexed = wanted.type != PERUN_NULL))
		TRY(viewed_search(cursor->run, cursor->searched_column, wanted, &cursor->first,
				  &cursor->end));
	cursor->at = table->view->kind->is_by_cost ? cursor->end : cursor->first;
	return NULL;
}

static const char *metric_name(const struct cursor *cursor)
{
	return cursor->run->profile->metrics.at[cursor->cost->argument].name;
}

/* The metrics' columns are found by their families. */
static bool enter_metric(struct cursor *cursor)
{
	struct source *source = &cursor->run->source;
	const char *wanted = hint_value(cursor, HINT_METRIC, DOMAIN_TEXT).text;
	cursor->cost = cursor->cost ? cursor->cost + 1 : source->columns.at;
	cursor->at = cursor->first;
	for (; source->kind->is_by_cost && cursor->cost <= vec_last(&source->columns);
	     cursor->cost++)
		if (cursor->cost->family && (!wanted || !strcmp(wanted, metric_name(cursor))))
			return true;
	return false;
}

static size_t row_of(const struct cursor *cursor)
{
	return cursor->is_indexed
		       ? cursor->run->indexes[cursor->searched_column].at[cursor->at].payload
		       : cursor->at;
}

/* Go on to the first row from here that has a cost. */
static struct perun_error *settle(struct cursor *cursor)
{
	for (;;) {
		if (cursor->run && cursor->at < cursor->end) {
			struct value cost = integer_value(1);
			if (cursor->cost)
				TRY(viewed_read(cursor->run, cursor->cost, row_of(cursor), &cost));
			if (value_as_real(cost) != 0)
				return NULL;
			cursor->at++;
		} else if (!cursor->run || !enter_metric(cursor)) {
			leave_run(cursor);
			if (cursor->next_run == cursor->runs.count)
				return NULL;
			TRY(enter_run(cursor));
		}
	}
}

static struct perun_error *find_runs(struct cursor *cursor)
{
	struct value id = hint_value(cursor, HINT_RUN, DOMAIN_NUMBER);
	const char *name = hint_value(cursor, HINT_PROFILE, DOMAIN_TEXT).text;
	if (cursor->hints[HINT_CONDITION] && !hint_value(cursor, HINT_CONDITION, DOMAIN_TEXT).text)
		return fail("the argument of a view is a text, such as 'under(\"main\")'");
	SCOPED(query) rows =
		id.type ? query_start(cursor->store, "SELECT id FROM main.run WHERE id = ?",
				      SQL_INT(id.integer))
		: name	? query_start(cursor->store,
				      "SELECT id FROM main.run WHERE name = ? ORDER BY id",
				      SQL_TEXT(name))
			: query_start(cursor->store, "SELECT id FROM main.run ORDER BY id");
	while (query_next(&rows))
		TRY(vec_push(&cursor->runs, query_int(&rows, 0)));
	return query_error(&rows);
}

static int start(sqlite3_vtab_cursor *base, int chosen, const char *unused, int argc,
		 sqlite3_value **argv)
{
	(void)unused, (void)argc;
	struct cursor *cursor = (struct cursor *)base;
	reset(cursor);
	for (int hint = 0; hint < HINTS; hint++)
		if (chosen & 1 << hint && !(cursor->hints[hint] = sqlite3_value_dup(*argv++)))
			return SQLITE_NOMEM;
	cursor->searched_column = (size_t)(chosen >> HINTS);
	struct perun_error *error = find_runs(cursor);
	return status_of(base->pVtab, error ? error : settle(cursor));
}

static int advance(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	cursor->at++;
	return status_of(base->pVtab, settle(cursor));
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return !((struct cursor *)base)->run;
}

static struct perun_error *value_of(struct cursor *cursor, int index, struct value *ret)
{
	struct viewed_run *run = cursor->run;
	if (index == table_of(cursor)->condition_column)
		*ret = text_value(run->condition);
	else if (index < FIRST_OWN_COLUMN)
		*ret = index == COLUMN_RUN ? integer_value(run->id)
					   : text_value(run->profile->runs.at->name);
	else if (run->columns[index - FIRST_OWN_COLUMN])
		return viewed_read(run, run->columns[index - FIRST_OWN_COLUMN], row_of(cursor),
				   ret);
	else if (index == FIRST_OWN_COLUMN)
		*ret = text_value(metric_name(cursor));
	else
		return viewed_read(run, cursor->cost, row_of(cursor), ret);
	return NULL;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
	struct value value = NULL_VALUE;
	int status = status_of(base->pVtab, value_of((struct cursor *)base, index, &value));
	if (value.type == PERUN_TEXT)
		sqlite3_result_text(context, value.text, -1, SQLITE_TRANSIENT);
	else if (value.type == PERUN_REAL)
		sqlite3_result_double(context, value.real);
	else if (value.type != PERUN_NULL)
		sqlite3_result_int64(context, value.integer);
	return status;
}

/* SQLite tells rows apart by this when it joins the halves of an OR. */
static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
	const struct cursor *cursor = (struct cursor *)base;
	uint64_t metric = cursor->cost ? cursor->cost->argument : 0;
	*ret = (int64_t)(((uint64_t)cursor->run->id << 36) + metric * cursor->run->source.rows +
			 row_of(cursor));
	return SQLITE_OK;
}

const sqlite3_module packed_module = {
	.xConnect = connect_table,
	.xBestIndex = plan,
	.xDisconnect = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start,
	.xNext = advance,
	.xEof = is_at_end,
	.xColumn = read_column,
	.xRowid = read_row_id,
};
