/* "report --annotate", as text and as JSON. */
#include "views/amounts.h"
#include "views/views.h"

struct listing {
	const struct metric *metric;
	const struct annotation *annotation;
	const struct annotated_row *rows;
	bool is_code;
	char place[320];
};

static struct number_text amount_of(const struct metric *metric, int64_t value)
{
	return format_amount((double)value / (double)metric_divisor(metric), metric->unit);
}

static struct perun_error *fill(void *context, size_t index, struct cell *cells)
{
	enum {
		HOT_ONE_IN = 10
	};
	struct listing *listing = context;
	const struct annotated_row *row = &listing->rows[index];
	if (row->value) {
		cells[0].number = amount_of(listing->metric, row->value);
		cells[1].number =
			format_share((double)row->value, (double)listing->annotation->value);
	}
	if (listing->is_code)
		snprintf(cells[2].number.text, sizeof(cells[2].number.text), "%" PRIx64,
			 row->address);
	else if (row->line)
		cells[2].number = quotient_format(row->line, 1);
	cells[2].style = STYLE_DIM;
	cells[3].text = row->text ? row->text : listing->is_code || row->line ? "" : "(no line)";
	if (row->value && row->value >= listing->annotation->value / HOT_ONE_IN)
		cells[0].style = cells[1].style = cells[3].style = STYLE_BAD;
	if (listing->is_code && row->line) {
		snprintf(listing->place, sizeof(listing->place), "%s:%u",
			 span_basename(span_of(row->file)).at, row->line);
		cells[4] = (struct cell){ listing->place, .style = STYLE_DIM };
	}
	return NULL;
}

/* A table for each source file, or for each body of code. */
static struct perun_error *print_rows(const struct terminal *terminal, struct listing *listing,
				      const annotated_row_vec *rows)
{
	const struct table_column columns[] = {
		{ "Self", FIT_NUMBER, 0 },
		{ "", FIT_NUMBER, 0 },
		{ listing->is_code ? "Address" : "Line", FIT_NUMBER, 0 },
		{ listing->is_code ? "Instruction" : "Source", FIT_KEEP_START, 0 },
		{ "Line", FIT_KEEP_END, 1 },
	};
	for (size_t first = 0, end = 1; first < rows->count; first = end++) {
		listing->rows = &rows->at[first];
		while (end < rows->count &&
		       (listing->is_code ? !rows->at[end].follows_gap
					 : rows->at[end].file == listing->rows->file))
			end++;
		putc('\n', terminal->out);
		if (!listing->is_code && *listing->rows->file) {
			print_styled(terminal, STYLE_DIM, listing->rows->file);
			putc('\n', terminal->out);
		}
		TRY(table_print(terminal, columns, COUNT_OF(columns), end - first, fill, listing));
	}
	return NULL;
}

struct perun_error *annotations_print(const struct annotations *annotations, size_t limit,
				      const struct terminal *terminal)
{
	const struct metric *metric = annotations->metric;
	for (size_t i = 0; i < MIN(annotations->functions.count, limit); i++) {
		const struct annotation *annotation = &annotations->functions.at[i];
		AUTO_FREE char *title = NULL;
		TRY(format_string(
			&title, " in %s: %s, %s of all %s", annotation->function->object,
			amount_of(metric, annotation->value).text,
			format_share((double)annotation->value, (double)metric->total).text,
			metric->label));
		fputs(i ? "\n" : "", terminal->out);
		print_styled(terminal, STYLE_BOLD, annotation->function->name);
		print_styled(terminal, STYLE_PLAIN, title);
		putc('\n', terminal->out);
		struct listing listing = { metric, annotation,
					   .is_code = annotation->instructions.count };
		TRY(print_rows(terminal, &listing,
			       listing.is_code ? &annotation->instructions : &annotation->lines));
	}
	if (annotations->functions.count > limit)
		fprintf(terminal->out, "\n%zu more; --limit 0 shows all.\n",
			annotations->functions.count - limit);
	return NULL;
}

static void rows_json(struct json *json, const struct metric *metric, const annotated_row_vec *rows,
		      bool is_code)
{
	json_open(json, is_code ? "instructions" : "lines", '[');
	vec_for_each(row, rows) {
		char address[24];
		snprintf(address, sizeof(address), "0x%" PRIx64, row->address);
		json_open(json, NULL, '{');
		if (is_code)
			json_string(json, "address", address);
		json_string(json, "file", *row->file ? row->file : NULL);
		json_integer_if(json, "line", row->line, row->line);
		json_quotient(json, "self", row->value, metric_divisor(metric));
		json_quotient(json, "samples", row->samples, metric->runs);
		json_string(json, "text", row->text);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void annotations_json(struct json *json, const struct annotations *annotations)
{
	const struct metric *metric = annotations->metric;
	json_open(json, "annotations", '[');
	vec_for_each(annotation, &annotations->functions) {
		json_open(json, NULL, '{');
		function_json(json, annotation->function);
		json_string(json, "metric", metric->label);
		json_quotient(json, "self", annotation->value, metric_divisor(metric));
		rows_json(json, metric, &annotation->lines, false);
		if (annotation->instructions.count)
			rows_json(json, metric, &annotation->instructions, true);
		json_close(json, '}');
	}
	json_close(json, ']');
}
