/* "report" and "diff" of counters: one table of them all, as there are no functions to list. */
#include "model/counters.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/views.h"

bool view_is_of_counters(const struct view *view)
{
	if (metric_pair_has_stacks(view->overlay->metrics.at))
		return false;
	/* A filter may have left nothing of the first. */
	vec_for_each(pair, &view->overlay->metrics)
		if (metric_is_counter(pair->of[BASE]))
			return true;
	return false;
}

static bool is_paired(const struct overlay *overlay, enum side side, const struct metric *metric)
{
	vec_for_each(pair, &overlay->metrics)
		if (pair->of[side] == metric)
			return true;
	return false;
}

struct perun_error *view_unpaired_metrics(const struct view *view, metric_pair_vec *ret)
{
	for (int side = BASE; side < SIDES && view_is_diff(view) && !view->one_metric; side++) {
		vec_for_each(metric, &view->overlay->profiles[side]->metrics) {
			struct metric_pair pair = { 0 };
			pair.of[side] = metric;
			pair.divisor[side] = (double)metric_divisor(metric);
			if (!is_paired(view->overlay, (enum side)side, metric))
				TRY(vec_push(ret, pair));
		}
	}
	return NULL;
}

struct counter_table {
	const struct view *view;
	metric_pair_vec rows;
	bool has_spreads, has_unclear;
};

static void counter_table_release(struct counter_table *table)
{
	vec_release(&table->rows);
}

static bool is_measured(const struct metric *metric)
{
	return metric && (metric->costs.count || metric->derived);
}

/* The value and its spread. What was not measured is no zero. */
static struct cell *value_cells(struct cell *cell, struct counter_table *table,
				const struct metric_pair *pair, enum side side)
{
	if (!is_measured(pair->of[side]))
		return word_cell(cell, "-", STYLE_DIM) + 1;
	cell = amount_cell(cell, pair, side, pair->of[side]->total);
	struct decimal percent;
	if (counter_spread(table->view->overlay->profiles[side], pair->of[side], &percent)) {
		snprintf(cell->number.text, sizeof(cell->number.text), "+-%.2f%%",
			 (double)percent.digits / (double)power_of_ten(percent.scale));
		cell->style = STYLE_DIM;
		table->has_spreads = true;
	}
	return cell + 1;
}

static struct perun_error *fill_counter(void *context, size_t row, struct cell *cell)
{
	struct counter_table *table = context;
	const struct metric_pair *pair = &table->rows.at[row];
	const struct metric *metric = pair->of[pair->of[BASE] ? BASE : TARGET];
	cell = word_cell(cell, metric->label, STYLE_PLAIN);
	cell = word_cell(cell, unit_beside_amount(metric->unit), STYLE_DIM);
	cell = value_cells(cell, table, pair, BASE);
	if (!view_is_diff(table->view))
		return NULL;
	cell = value_cells(cell, table, pair, TARGET);
	if (!is_measured(pair->of[BASE]) || !is_measured(pair->of[TARGET]))
		return NULL;
	struct judgement judgement = { 0 };
	TRY(judge_total(pair, &judgement));
	enum verdict verdict = judgement.verdict;
	table->has_unclear |= judgement.method == METHOD_NONE;
	const int64_t totals[] = { pair->of[BASE]->total, pair->of[TARGET]->total };
	enum style style = verdict == VERDICT_UNCLEAR ? STYLE_PLAIN : verdict_style(verdict);
	cell = growth_cells(cell, pair, totals, style);
	verdict_cell(interval_cell(cell, pair, totals[BASE], &judgement), &judgement);
	return NULL;
}

static void note_if(const struct terminal *terminal, bool applies, const char *note)
{
	if (applies)
		print_note(terminal, note);
}

struct perun_error *counters_print(const struct view *view, const struct terminal *terminal)
{
	/* A report leaves the later ones empty. */
	const struct table_column columns[] = {
		{ "Counter", FIT_KEEP_START, 0 },
		{ "Unit", FIT_KEEP_START, 1 },
		{ view_is_diff(view) ? "Before" : "Value", FIT_NUMBER, 0 },
		{ "", FIT_NUMBER, 2 },
		{ "After", FIT_NUMBER, 0 },
		{ "", FIT_NUMBER, 2 },
		{ "Change", FIT_NUMBER, 0 },
		{ "", FIT_NUMBER, 0 },
		{ "95% interval", FIT_NUMBER, 4 },
		{ "Verdict", FIT_WORD, 3 },
	};
	const struct overlay *overlay = view->overlay;
	SCOPED(counter_table) table = { .view = view };
	TRY(vec_append(&table.rows, overlay->metrics.at, overlay->metrics.count));
	TRY(view_unpaired_metrics(view, &table.rows));
	putc('\n', terminal->out);
	TRY(table_print(terminal, columns, COUNT_OF(columns), table.rows.count, fill_counter,
			&table));
	bool has_stacks = overlay->functions.count;
	note_if(terminal, table.has_spreads, "+- is the standard error of the mean of repeats.");
	note_if(terminal, table.has_unclear,
		"Counters vary between runs; a verdict needs several runs a side.");
	note_if(terminal, has_stacks, "Other metrics have functions; choose one with --metric.");
	note_if(terminal, !has_stacks && view->kind != VIEW_FUNCTIONS,
		"Counters have no stacks; 'perun record' collects those.");
	return NULL;
}
