#include "formats/gecko_table.h"

#include <stdarg.h>
#include <stdio.h>

/* Small enough that the difference of two times fits. */
#define MAX_TIME (INT64_MAX / 2)

struct perun_error *gecko_table(const struct json_value *owner, const char *name,
				struct gecko_table *ret)
{
	const struct json_value *value = json_member(owner, name);
	const struct json_value *length = json_member(value, "length");
	*ret = (struct gecko_table){ name, value, json_member(value, "schema"), &json_null, 0 };
	if (ret->schema->type == JSON_OBJECT && json_member(value, "data")->type == JSON_ARRAY) {
		ret->rows = json_member(value, "data");
		ret->length = (uint32_t)json_length(ret->rows);
		for (size_t i = 0; i < ret->length; i++)
			if (ret->rows->items[i].type != JSON_ARRAY)
				return json_fail(&ret->rows->items[i],
						 "row %zu of %s is no list; the file is damaged", i,
						 name);
	} else if (length->type == JSON_INTEGER && length->integer >= 0) {
		/* Tables are allocated by their length, so some column has to bear it out. */
		size_t longest = 0;
		for (size_t i = 1; i < value->count; i += 2)
			longest = MAX(longest, json_length(&value->items[i]));
		if ((uint64_t)length->integer > longest)
			return json_fail(length,
					 "%s claims %" PRId64
					 " rows and has %zu; the file is damaged",
					 name, length->integer, longest);
		ret->length = (uint32_t)length->integer;
	} else if (value->type != JSON_NULL) {
		return json_fail(
			value,
			"%s has neither a number as its length, nor a schema with data; the file is damaged",
			name);
	}
	return NULL;
}

struct gecko_column gecko_column(const struct gecko_table *table, const char *name)
{
	struct gecko_column column = { table->name, name, &json_null, NONE };
	const struct json_value *position = json_member(table->schema, name);
	if (table->rows->type == JSON_NULL) {
		column.values = json_member(table->value, name);
	} else if (position->type == JSON_INTEGER && (uint64_t)position->integer < NONE) {
		column.values = table->rows;
		column.position = (uint32_t)position->integer;
	}
	return column;
}

struct perun_error *gecko_whole_column(const struct gecko_table *table, const char *name,
				       struct gecko_column *ret)
{
	*ret = gecko_column(table, name);
	if (json_length(ret->values) == table->length)
		return NULL;
	const struct json_value *position = json_member(table->schema, name);
	if (position->type != JSON_NULL)
		return json_fail(position, "the position of %s.%s is no index; the file is damaged",
				 table->name, name);
	if (!gecko_has(ret))
		return json_fail(table->value, "%s has no column '%s'; the file is damaged",
				 table->name, name);
	return json_fail(ret->values,
			 "%s.%s has %zu entries for %" PRIu32 " rows; the file is damaged",
			 table->name, name, json_length(ret->values), table->length);
}

struct perun_error *gecko_bad_cell(const struct gecko_column *column, size_t row,
				   const char *expected, ...)
{
	char text[120];
	va_list arguments;
	va_start(arguments, expected);
	vsnprintf(text, sizeof(text), expected, arguments);
	va_end(arguments);
	/* A missing cell has no offset, so name what should have held it. */
	const struct json_value *place = gecko_cell(column, row);
	if (place == &json_null)
		place = json_item(column->values, row);
	if (place == &json_null)
		place = column->values;
	return json_fail(place, "%s.%s in row %zu is not %s; the file is damaged", column->table,
			 column->name, row, text);
}

struct perun_error *gecko_index(const struct gecko_column *column, size_t row, size_t limit,
				uint32_t *ret)
{
	const struct json_value *cell = gecko_cell(column, row);
	if (UNLIKELY(cell->type != JSON_INTEGER || (uint64_t)cell->integer >= limit))
		return gecko_bad_cell(column, row, "an index below %zu", limit);
	*ret = (uint32_t)cell->integer;
	return NULL;
}

struct perun_error *gecko_optional_index(const struct gecko_column *column, size_t row,
					 size_t limit, uint32_t *ret)
{
	const struct json_value *cell = gecko_cell(column, row);
	*ret = NONE;
	if (cell->type == JSON_NULL || (cell->type == JSON_INTEGER && cell->integer == -1))
		return NULL;
	return gecko_index(column, row, limit, ret);
}

bool gecko_nanoseconds(const struct json_value *value, int64_t *ret)
{
	struct decimal time;
	if (!json_decimal(value, &time) || !decimal_rescale(&time, 6) ||
	    magnitude_of(time.digits) > MAX_TIME)
		return false;
	*ret = time.digits;
	return true;
}

struct perun_error *gecko_add_time(const struct gecko_column *column, size_t row, int64_t *sum)
{
	int64_t time;
	if (!gecko_nanoseconds(gecko_cell(column, row), &time) ||
	    __builtin_add_overflow(*sum, time, sum) || magnitude_of(*sum) > MAX_TIME)
		return gecko_bad_cell(column, row, "a time in milliseconds");
	return NULL;
}
