/* The rows of a query or of SQL, as a table, JSON or CSV. */
#pragma once

#include "engine/query/query.h"
#include "views/table.h"

struct result_column {
	const char *name;
	struct heading heading;
	bool hides_zeros; /* in a table, if it has nothing else */
	int spare;	  /* as in struct table_column */
};

struct result {
	VEC(struct result_column) columns;
	const struct value *row; /* until the next one */
	void *context;
	bool hides_empty_columns; /* in a table, as nobody has asked for them */
	struct perun_error *(*next)(struct result *result, bool *has_row);
};

void result_release(struct result *result);
struct perun_error *result_of_query(struct perun_query *query, struct result *ret) MUST_CHECK;

/** At most @limit rows; *@ret is how many there were. */
struct perun_error *result_print(struct result *result, const struct terminal *terminal,
				 size_t limit, size_t *ret) MUST_CHECK;
struct perun_error *result_json(struct result *result, size_t limit, FILE *out) MUST_CHECK;
struct perun_error *result_csv(struct result *result, size_t limit, FILE *out) MUST_CHECK;
