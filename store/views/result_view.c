#include "views/result_view.h"

#include <math.h>

#include "base/escape.h"
#include "views/amounts.h"
#include "views/json.h"

void result_release(struct result *result)
{
	vec_release(&result->columns);
}

static struct perun_error *next_of_query(struct result *result, bool *has_row)
{
	int found;
	TRY(perun_query_next(result->context, &found));
	*has_row = found;
	return NULL;
}

/* A narrow terminal does without the metrics that nobody has asked for, the last ones first. */
static int spare_of(const struct pipeline *pipeline, const struct source_column *column)
{
	if (pipeline->has_chosen_columns || !column || !column->family || column->is_named ||
	    column->argument == pipeline->source.default_metric)
		return 0;
	return (int)MIN(column->argument + 1, MAX_COLUMNS);
}

struct perun_error *result_of_query(struct perun_query *query, struct result *ret)
{
	*ret = (struct result){ .row = query->row,
				.context = query,
				.next = next_of_query,
				.hides_empty_columns = !query->pipeline->has_chosen_columns };
	/* A counter, such as wall_time, has no part in any function. */
	bool hides_zeros = ret->hides_empty_columns && query->pipeline->source.kind->is_by_cost;
	vec_for_each(column, &query->pipeline->columns) {
		struct heading heading = column->expression->heading;
		TRY(vec_push(&ret->columns,
			     (struct result_column){
				     column->name, heading, hides_zeros && heading.unit,
				     spare_of(query->pipeline, column->expression->column) }));
	}
	return NULL;
}

struct sheet {
	const struct result *result;
	size_t width;
	value_vec values;
	struct arena texts;
	bool is_shown[MAX_COLUMNS];
};

static void sheet_release(struct sheet *sheet)
{
	vec_release(&sheet->values);
	arena_release(&sheet->texts);
}

static struct number_text format_number(struct value number, struct heading heading)
{
	struct number_text result;
	double real = value_as_real(number);
	if (heading.is_instant && span_is(span_of(heading.unit), "ns"))
		snprintf(result.text, sizeof(result.text), "%.6f s", real / 1e9);
	else if (heading.unit && !heading.is_instant)
		return format_amount(real, heading.unit);
	else if (number.type == PERUN_REAL && fabs(real) < 1e15)
		snprintf(result.text, sizeof(result.text), fabs(real) < 1e4 ? "%.6g" : "%.1f",
			 real);
	else
		return number_format(number);
	return result;
}

static struct perun_error *fill_cells(void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;
	for (size_t i = 0; i < sheet->width; i++) {
		struct value value = sheet->values.at[row * sheet->width + i];
		if (!sheet->is_shown[i])
			continue;
		if (value_is_number(value))
			cells[i].number =
				format_number(value, sheet->result->columns.at[i].heading);
		else if (value.type == PERUN_BOOLEAN)
			cells[i].text = value.integer ? "true" : "false";
		else if (value.type == PERUN_TEXT && *value.text)
			cells[i].text = value.text;
		else if (!sheet->result->hides_empty_columns)
			cells[i].text = "-";
	}
	return NULL;
}

struct perun_error *result_print(struct result *result, const struct terminal *terminal,
				 size_t limit, size_t *ret)
{
	SCOPED(sheet) sheet = { result, result->columns.count };
	struct table_column columns[MAX_COLUMNS];
	if (sheet.width > MAX_COLUMNS)
		return fail("a table can have %d columns, and this has %zu; select fewer, or use "
			    "--json or --csv",
			    MAX_COLUMNS, sheet.width);
	for (size_t i = 0; i < sheet.width; i++)
		columns[i] = (struct table_column){ result->columns.at[i].name, FIT_NUMBER,
						    result->columns.at[i].spare };
	*ret = 0;
	for (bool has_row;; ++*ret) {
		TRY(result->next(result, &has_row));
		if (!has_row)
			break;
		for (size_t i = 0; *ret < limit && i < sheet.width; i++) {
			struct value value = result->row[i];
			if (value.is_transient)
				TRY(arena_copy(&sheet.texts, span_of(value.text), &value.text));
			TRY(vec_push(&sheet.values, value));
			sheet.is_shown[i] |=
				!result->columns.at[i].hides_zeros || value_as_real(value) != 0;
			if (value.type == PERUN_TEXT)
				columns[i].fit = strcmp(columns[i].title, "stack") ? FIT_KEEP_START
										   : FIT_KEEP_END;
		}
	}
	return table_print(terminal, columns, sheet.width, MIN(*ret, limit), fill_cells, &sheet);
}

struct perun_error *result_json(struct result *result, size_t limit, FILE *out)
{
	struct json json = { .out = out };
	bool has_row;
	TRY(result->next(result, &has_row));
	json_open(&json, NULL, '{');
	json_open(&json, "columns", '[');
	vec_for_each(column, &result->columns) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", column->name);
		json_string(&json, "unit", column->heading.unit);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "rows", '[');
	for (size_t row = 0; has_row && row < limit && !ferror(out); row++) {
		json_open(&json, NULL, '{');
		for (size_t i = 0; i < result->columns.count; i++) {
			const char *key = result->columns.at[i].name;
			struct value value = result->row[i];
			if (value_is_number(value))
				json_raw(&json, key, number_format(value).text);
			else if (value.type == PERUN_BOOLEAN)
				json_boolean(&json, key, value.integer);
			else
				json_string(&json, key,
					    value.type == PERUN_TEXT ? value.text : NULL);
		}
		json_close(&json, '}');
		TRY(result->next(result, &has_row));
	}
	json_close(&json, ']');
	json_close(&json, '}');
	return NULL;
}

struct perun_error *result_csv(struct result *result, size_t limit, FILE *out)
{
	bool has_row, to_terminal = isatty(fileno(out));
	TRY(result->next(result, &has_row));
	for (size_t i = 0; i < result->columns.count; i++) {
		write_csv_text(out, span_of(result->columns.at[i].name), to_terminal);
		putc(i + 1 < result->columns.count ? ',' : '\n', out);
	}
	for (size_t row = 0; has_row && row < limit && !ferror(out); row++) {
		for (size_t i = 0; i < result->columns.count; i++) {
			struct value value = result->row[i];
			if (value_is_number(value))
				fputs(number_format(value).text, out);
			else if (value.type == PERUN_BOOLEAN)
				fputs(value.integer ? "true" : "false", out);
			else if (value.type == PERUN_TEXT || result->columns.count == 1)
				write_csv_text(out,
					       span_of(value.type == PERUN_TEXT ? value.text : ""),
					       to_terminal);
			putc(i + 1 < result->columns.count ? ',' : '\n', out);
		}
		TRY(result->next(result, &has_row));
	}
	return NULL;
}
