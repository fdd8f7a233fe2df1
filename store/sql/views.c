#include "sql/views.h"

static const unsigned char plain_views[] = {
#include "store/sql/views.sql.inc"
	0
};

#define COST "metric TEXT, value NUMERIC"
#define THREAD "thread TEXT, tid INTEGER, process TEXT, pid INTEGER, task TEXT"
#define STACK "leaf TEXT, caller TEXT, root TEXT, object TEXT, file TEXT, depth INTEGER, stack TEXT"

/* Scripts rely on these: add columns at the end, but never change one. */
const struct packed_view packed_views[] = {
	{ &stack_source, COST ", " THREAD ", " STACK },
	{ &edge_source, COST ", caller TEXT, callee TEXT, caller_object TEXT, callee_object TEXT, "
			     "call_count INTEGER" },
	{ &line_source, COST ", function TEXT, object TEXT, file TEXT, line INTEGER" },
	{ &sample_source,
	  COST ", time INTEGER, cpu INTEGER, " THREAD ", " STACK ", line_file TEXT, line INTEGER" },
	{ &event_source, "time INTEGER, cpu INTEGER, kind TEXT, name TEXT, duration INTEGER, "
			 "fields TEXT, " THREAD ", " STACK },
	{ &snapshot_source,
	  COST ", snapshot INTEGER, time INTEGER, kind TEXT, " THREAD ", " STACK },
	{ 0 },
};

struct span view_column_name(const struct packed_view *view, size_t index)
{
	const char *at = view->columns;
	for (; index && (at = strchr(at, ',')); index--)
		at += strlen(", ");
	return at ? (struct span){ at, strcspn(at, " ") } : span_of("");
}

struct perun_error *views_register(sqlite3 *db)
{
	int status = SQLITE_OK;
	for (const struct packed_view *view = packed_views; view->kind && !status; view++)
		status = sqlite3_create_module(db, view->kind->name, &packed_module, (void *)view);
	if (status || sqlite3_exec(db, (const char *)plain_views, NULL, NULL, NULL))
		return fail("cannot make Perun's views: %s", sqlite3_errmsg(db));
	return NULL;
}
