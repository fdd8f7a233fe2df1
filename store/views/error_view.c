#include "views/error_view.h"

#include "views/amounts.h"
#include "views/cells.h"

struct rows {
	const struct error_list *list;
	byte_vec text; /* of the row in hand */
};

static void rows_release(struct rows *rows)
{
	vec_release(&rows->text);
}

static bool is_diff(const struct error_list *list)
{
	return list->overlay->profiles[TARGET];
}

static struct perun_error *fill(void *context, size_t index, struct cell *cell)
{
	static const char *const units[ERROR_AMOUNTS] = { "count", "count", "bytes" };
	struct rows *rows = context;
	const struct error_list *list = rows->list;
	const struct error_row *row = &list->rows.at[index];
	enum side side = error_side(row);
	cell = word_cell(cell, is_diff(list) ? error_status_name(row->status) : "",
			 row->status <= ERROR_MORE ? STYLE_BAD : STYLE_GOOD);
	cell = word_cell(cell, row->kind, STYLE_PLAIN);
	for (int i = 0; i < ERROR_AMOUNTS; i++, cell++)
		if (row->amounts[i][side])
			cell->number = format_amount(
				metric_mean(list->metric, side, row->amounts[i][side]), units[i]);
	rows->text.count = 0;
	for (size_t i = 0; i < row->depth; i++) {
		const char *name = list->names.at[row->first_name + i];
		TRY(vec_append(&rows->text, ";", i ? 1 : 0));
		TRY(vec_append(&rows->text, name, strlen(name)));
	}
	TRY(vec_push(&rows->text, '\0'));
	cell->text = rows->text.at;
	return NULL;
}

struct perun_error *errors_print(const struct error_list *list, size_t limit,
				 const struct terminal *terminal)
{
	static const struct table_column columns[] = {
		{ "Error", FIT_WORD, 0 }, { "Kind", FIT_WORD, 0 }, NUMBER("Places", 3),
		NUMBER("Times", 2),	  NUMBER("Leaked", 1),	   { "Stack", FIT_KEEP_END, 0 },
	};
	if (!list->metric)
		return NULL;
	SCOPED(rows) rows = { .list = list };
	size_t shown = list->rows.count - (is_diff(list) ? list->counts[ERROR_SAME] : 0);
	if (is_diff(list)) {
		fputs("Errors:", terminal->out);
		for (int status = 0; status < ERROR_STATUSES; status++)
			if (list->counts[status] || (status != ERROR_MORE && status != ERROR_FEWER))
				fprintf(terminal->out, " %zu %s%s", list->counts[status],
					error_status_name((enum error_status)status),
					status == ERROR_SAME ? "\n" : ",");
	}
	return shown ? print_limited(terminal, columns, COUNT_OF(columns), shown, limit, fill,
				     &rows)
		     : NULL;
}

static void amounts_json(struct json *json, const struct error_list *list,
			 const struct error_row *row, enum side side)
{
	static const char *const keys[ERROR_AMOUNTS] = { "errors", "occurrences", "leaked_bytes" };
	for (int i = 0; i < ERROR_AMOUNTS; i++)
		json_quotient(json, keys[i], row->amounts[i][side], list->divisor[side]);
}

void errors_json(struct json *json, const struct error_list *list)
{
	if (!list->metric)
		return;
	json_open(json, "errors", '[');
	vec_for_each(row, &list->rows) {
		json_open(json, NULL, '{');
		if (is_diff(list))
			json_string(json, "status", error_status_name(row->status));
		json_string(json, "kind", row->kind);
		json_open(json, "stack", '[');
		for (size_t i = 0; i < row->depth; i++)
			json_string(json, NULL, list->names.at[row->first_name + i]);
		json_close(json, ']');
		if (!is_diff(list))
			amounts_json(json, list, row, BASE);
		for (int side = BASE; side < SIDES && is_diff(list); side++) {
			json_open(json, side == BASE ? "base" : "target", '{');
			amounts_json(json, list, row, (enum side)side);
			json_close(json, '}');
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}
