#include "views/cells.h"

#include <math.h>

#include "base/escape.h"
#include "views/amounts.h"

struct cell *amount_cell(struct cell *cell, const struct metric_pair *metric, enum side side,
			 int64_t value)
{
	cell->number = format_amount(metric_mean(metric, side, value), metric->of[side]->unit);
	cell->style = value ? STYLE_PLAIN : STYLE_DIM;
	return cell + 1;
}

struct cell *cost_cells(struct cell *cell, const struct metric_pair *metric, int64_t value)
{
	cell = amount_cell(cell, metric, BASE, value);
	cell->number = format_share((double)value, (double)metric->of[BASE]->total);
	cell->style = STYLE_DIM;
	return cell + 1;
}

enum style direction_style(const struct metric_pair *metric, const int64_t values[SIDES])
{
	double change = metric_change(metric, values[BASE], values[TARGET]);
	if (change == 0)
		return STYLE_DIM;
	return (change > 0) == metric->of[BASE]->higher_is_better ? STYLE_GOOD : STYLE_BAD;
}

enum style verdict_style(enum verdict verdict)
{
	return verdict == VERDICT_WORSE	   ? STYLE_BAD
	       : verdict == VERDICT_BETTER ? STYLE_GOOD
					   : STYLE_DIM;
}

struct cell *change_cell(struct cell *cell, const struct metric_pair *metric,
			 const int64_t values[SIDES], enum style style)
{
	cell->number = format_change(metric_change(metric, values[BASE], values[TARGET]),
				     metric->of[BASE]->unit);
	cell->style = style;
	return cell + 1;
}

struct cell *growth_cells(struct cell *cell, const struct metric_pair *metric,
			  const int64_t values[SIDES], enum style style)
{
	cell = change_cell(cell, metric, values, style);
	cell->number = format_growth(metric_mean(metric, BASE, values[BASE]),
				     metric_change(metric, values[BASE], values[TARGET]));
	cell->style = style;
	return cell + 1;
}

struct cell *comparison_cells(struct cell *cell, const struct metric_pair *metric,
			      const int64_t values[SIDES], enum style style)
{
	cell = amount_cell(cell, metric, BASE, values[BASE]);
	cell = amount_cell(cell, metric, TARGET, values[TARGET]);
	return growth_cells(cell, metric, values, style);
}

struct cell *word_cell(struct cell *cell, const char *text, enum style style)
{
	*cell = (struct cell){ .text = text, .style = style };
	return cell + 1;
}

struct cell *verdict_cell(struct cell *cell, const struct judgement *judgement)
{
	word_cell(cell, judgement->more_runs ? NULL : verdict_name(judgement->verdict),
		  verdict_style(judgement->verdict));
	snprintf(cell->number.text, sizeof(cell->number.text), "unclear +%u", judgement->more_runs);
	return cell + 1;
}

double possible_low(const struct judgement *judgement, double base)
{
	return base > 0 && judgement->high > -base ? fmax(judgement->low, -base) : judgement->low;
}

struct cell *interval_cell(struct cell *cell, const struct metric_pair *metric, int64_t base,
			   const struct judgement *judgement)
{
	double mean = metric_mean(metric, BASE, base), percent = fabs(mean) / 100,
	       low = possible_low(judgement, mean), widest = fmax(fabs(low), fabs(judgement->high));
	cell->style = STYLE_DIM;
	if (!(judgement->low < judgement->high))
		return cell + 1;
	if (widest < 1000 * percent)
		snprintf(cell->number.text, sizeof(cell->number.text),
			 widest < 10 * percent ? "%+.1f..%+.1f%%" : "%+.0f..%+.0f%%", low / percent,
			 judgement->high / percent);
	else if (mean > 0 && low >= mean)
		snprintf(cell->number.text, sizeof(cell->number.text), "%.0f..%.0fx",
			 1 + low / mean, 1 + judgement->high / mean);
	else
		snprintf(cell->number.text, sizeof(cell->number.text), "+-%.40s",
			 format_amount((judgement->high - judgement->low) / 2,
				       metric->of[BASE]->unit)
				 .text);
	return cell + 1;
}

static bool has_namesake(const struct overlay *overlay, uint32_t pair)
{
	const char *name = overlay_function(overlay, pair)->name;
	return (pair && !strcmp(overlay_function(overlay, pair - 1)->name, name)) ||
	       (pair + 1 < overlay->functions.count &&
		!strcmp(overlay_function(overlay, pair + 1)->name, name));
}

static struct perun_error *append_remark(byte_vec *text, const char *start, const char *remark)
{
	const char *const parts[] = { " (", start, remark, ")" };
	for (size_t i = 0; remark && i < COUNT_OF(parts); i++)
		TRY(vec_append(text, parts[i], strlen(parts[i])));
	return NULL;
}

/* A static function's file is shown only to tell it from another. */
struct perun_error *function_cells(struct cell *cell, const struct overlay *overlay, uint32_t pair,
				   size_t depth, byte_vec *text)
{
	const struct function *function = overlay_function(overlay, pair);
	text->count = 0;
	TRY(vec_append(text, function->name, strlen(function->name)));
	TRY(append_remark(text, "",
			  *function->file && has_namesake(overlay, pair) ? function->file : NULL));
	TRY(append_remark(text, "was ", overlay->functions.at[pair].was));
	TRY(vec_push(text, '\0'));
	*cell = (struct cell){ .text = text->at, .depth = depth };
	word_cell(cell + 1, function->object, STYLE_DIM);
	return NULL;
}

void print_wrapped(const struct terminal *terminal, const char *indent, const char *text)
{
	size_t column = 0;
	for (struct span rest = span_of(text), word; (word = span_next_word(&rest)).length;) {
		size_t width = printable_width(word);
		bool wraps = column && terminal->width && column + 1 + width > terminal->width;
		bool starts_line = wraps || !column;
		fprintf(terminal->out, "%s%s", wraps ? "\n" : "", starts_line ? indent : " ");
		write_printable(terminal->out, word);
		column = (starts_line ? strlen(indent) : column + 1) + width;
	}
}

void print_note(const struct terminal *terminal, const char *note)
{
	fputs(terminal->colour ? "\033[2m" : "", terminal->out);
	print_wrapped(terminal, "", note);
	fputs(terminal->colour ? "\033[0m\n" : "\n", terminal->out);
}

struct perun_error *print_limited(const struct terminal *terminal,
				  const struct table_column *columns, size_t column_count,
				  size_t rows, size_t limit, fill_row *fill, void *context)
{
	putc('\n', terminal->out);
	TRY(table_print(terminal, columns, column_count, MIN(rows, limit), fill, context));
	if (rows <= limit)
		return NULL;
	AUTO_FREE char *note = NULL;
	TRY(format_string(&note, "%s more; --limit 0 shows all.",
			  format_amount((double)(rows - limit), "").text));
	print_note(terminal, note);
	return NULL;
}
