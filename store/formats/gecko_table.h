/* Gecko's tables, by column, whether they are kept as rows (raw) or as columns (processed). */
#pragma once

#include "base/json_input.h"

struct gecko_table {
	const char *name;
	const struct json_value *value;
	const struct json_value *schema, *rows; /* null in a table of columns */
	uint32_t length;
};

struct gecko_column {
	const char *table, *name;
	const struct json_value
		*values;   /* its cells, or the rows; null if there is no such column */
	uint32_t position; /* in each row, or NONE */
};

/** The member @name of @owner. If there is none, the table is empty and its value is null. */
struct perun_error *gecko_table(const struct json_value *owner, const char *name,
				struct gecko_table *ret) MUST_CHECK;

/** A column that may be missing or short, in which case its cells are null. */
struct gecko_column gecko_column(const struct gecko_table *table, const char *name);

/** A column that has to be there, with a cell for each row. */
struct perun_error *gecko_whole_column(const struct gecko_table *table, const char *name,
				       struct gecko_column *ret) MUST_CHECK;

static inline bool gecko_has(const struct gecko_column *column)
{
	return column->values->type != JSON_NULL;
}

static inline const struct json_value *gecko_cell(const struct gecko_column *column, size_t row)
{
	const struct json_value *item = json_item(column->values, row);
	return column->position == NONE ? item : json_item(item, column->position);
}

/** The error for a cell that is not what @expected describes. */
struct perun_error *gecko_bad_cell(const struct gecko_column *column, size_t row,
				   const char *expected, ...) PRINTF(3, 4) MUST_CHECK;

/** A cell that holds an index below @limit. */
struct perun_error *gecko_index(const struct gecko_column *column, size_t row, size_t limit,
				uint32_t *ret) MUST_CHECK;

/** Likewise, but null and -1 give NONE. */
struct perun_error *gecko_optional_index(const struct gecko_column *column, size_t row,
					 size_t limit, uint32_t *ret) MUST_CHECK;

/** Turn milliseconds into nanoseconds. False for what is no number, or is beyond a century. */
bool gecko_nanoseconds(const struct json_value *value, int64_t *ret);

/** Add the time in a cell to *@sum, in nanoseconds. */
struct perun_error *gecko_add_time(const struct gecko_column *column, size_t row,
				   int64_t *sum) MUST_CHECK;
