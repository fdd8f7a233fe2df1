/* The table of functions: the first metric in full, and the others beside it. */
#include "model/counters.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/views.h"

enum {
	MOST_BESIDE = 10,
	MOST_INLINED_SHOWN = 5
};

/** A further column. */
struct beside {
	const struct metric_pair *metric;
	struct function_row *rows;  /* by function */
	const struct beside *calls; /* for a cost per call, else NULL */
	char *title;
};

struct function_table {
	const struct view *view;
	const struct metric_pair *metric;
	function_row_vec rows;
	struct beside beside[MOST_BESIDE];
	size_t beside_count;
	struct beside calls;
	VEC(struct table_column) columns;
	byte_vec text;
};

static void function_table_release(struct function_table *table)
{
	for (size_t i = 0; i < table->beside_count; i++) {
		free(table->beside[i].rows);
		free(table->beside[i].title);
	}
	free(table->calls.rows);
	vec_release(&table->rows);
	vec_release(&table->columns);
	vec_release(&table->text);
}

const struct metric_pair *calls_for(const struct overlay *overlay, const struct metric_pair *metric)
{
	const struct metric *own = metric->of[BASE];
	if (!metric_has_stacks(own) ||
	    (strcmp(own->unit, "ns") != 0 && strcmp(own->name, "alloc_bytes") != 0))
		return NULL;
	vec_for_each(other, &overlay->metrics)
		if (!strcmp(other->of[BASE]->name, "calls") && metric_has_stacks(other->of[BASE]))
			return other;
	return NULL;
}

static struct perun_error *rows_by_function(const struct overlay *overlay, struct beside *beside)
{
	SCOPED_VEC function_row_vec ranked = { 0 };
	TRY(rank_functions(overlay, beside->metric, SELF_COST, &ranked));
	TRY(ALLOCATE(beside->rows, ranked.count));
	vec_for_each(row, &ranked)
		beside->rows[row->function] = *row;
	return NULL;
}

static struct perun_error *add_beside(struct function_table *table,
				      const struct metric_pair *metric,
				      const struct metric_pair *calls)
{
	if (table->beside_count == MOST_BESIDE)
		return NULL;
	struct beside *beside = &table->beside[table->beside_count++];
	*beside = (struct beside){ metric, .calls = calls ? &table->calls : NULL };
	if (calls && !table->calls.rows) {
		table->calls.metric = calls;
		TRY(rows_by_function(table->view->overlay, &table->calls));
	}
	TRY(format_string(&beside->title, "%s%s", metric->of[BASE]->label, calls ? "/call" : ""));
	return rows_by_function(table->view->overlay, beside);
}

static struct perun_error *choose_beside(struct function_table *table)
{
	const struct overlay *overlay = table->view->overlay;
	vec_for_each(metric, &overlay->metrics)
		if (metric != table->metric && !metric->of[BASE]->derived &&
		    metric_pair_has_stacks(metric))
			TRY(add_beside(table, metric, NULL));
	vec_for_each(metric, &overlay->metrics)
		if (calls_for(overlay, metric))
			TRY(add_beside(table, metric, calls_for(overlay, metric)));
	return NULL;
}

/* A call costs what its callees do too. */
static void per_call_cell(struct cell *cell, const struct view *view, const struct beside *beside,
			  uint32_t function)
{
	double each[SIDES] = { 0 };
	for (int side = BASE; side <= view_is_diff(view); side++) {
		double calls = metric_mean(beside->calls->metric, (enum side)side,
					   beside->calls->rows[function].cost[SELF_COST][side]);
		if (calls <= 0)
			return;
		each[side] = metric_mean(beside->metric, (enum side)side,
					 beside->rows[function].cost[TOTAL_COST][side]) /
			     calls;
	}
	const char *unit = beside->metric->of[BASE]->unit;
	cell->number = view_is_diff(view) ? format_change(each[TARGET] - each[BASE], unit)
					  : format_amount(each[BASE], unit);
	cell->style = each[BASE] == each[TARGET] ? STYLE_DIM : STYLE_PLAIN;
}

static struct perun_error *fill_function(void *context, size_t index, struct cell *cell)
{
	struct function_table *table = context;
	const struct view *view = table->view;
	const struct function_row *row = &table->rows.at[index];
	const int64_t *self = row->cost[SELF_COST], *total = row->cost[TOTAL_COST];
	enum style style = verdict_style(row->judgement.verdict);
	if (!view_is_diff(view)) {
		cell = cost_cells(cell, table->metric, self[BASE]);
		cell = cost_cells(cell, table->metric, total[BASE]);
	} else if (view->sort == SELF_COST) {
		cell = comparison_cells(cell, table->metric, self, style);
		cell = interval_cell(cell, table->metric, self[BASE], &row->judgement);
		cell = verdict_cell(cell, &row->judgement);
		cell = change_cell(cell, table->metric, total, STYLE_PLAIN);
	} else {
		cell = comparison_cells(cell, table->metric, total,
					direction_style(table->metric, total));
		cell = change_cell(cell, table->metric, self, style);
	}
	for (const struct beside *beside = table->beside;
	     beside < table->beside + table->beside_count; beside++, cell++) {
		const struct function_row *other = &beside->rows[row->function];
		if (beside->calls)
			per_call_cell(cell, view, beside, row->function);
		else if (view_is_diff(view))
			change_cell(cell, beside->metric, other->cost[view->sort],
				    verdict_style(other->judgement.verdict));
		else
			amount_cell(cell, beside->metric, BASE, other->cost[view->sort][BASE]);
	}
	return function_cells(cell, view->overlay, row->function, 0, &table->text);
}

static struct perun_error *choose_columns(struct function_table *table)
{
	/* clang-format off */
	static const struct table_column
		report[] = { NUMBER("Self", 0), NUMBER("", 0), NUMBER("Total", 0), NUMBER("", 1) },
		by_self[] = { COMPARISON("Self before"), NUMBER("95% interval", 3), { "Verdict", FIT_WORD, 0 },
			      NUMBER("With callees", 4) },
		by_total[] = { COMPARISON("Total before"), NUMBER("In self", 3) },
		function[] = { FUNCTION };
	/* clang-format on */
	if (!view_is_diff(table->view))
		TRY(vec_append(&table->columns, report, COUNT_OF(report)));
	else if (table->view->sort == SELF_COST)
		TRY(vec_append(&table->columns, by_self, COUNT_OF(by_self)));
	else
		TRY(vec_append(&table->columns, by_total, COUNT_OF(by_total)));
	for (size_t i = 0; i < table->beside_count; i++)
		TRY(vec_push(&table->columns,
			     (struct table_column){ table->beside[i].title, FIT_NUMBER,
						    i < 2 ? 1 : (int)i }));
	return vec_append(&table->columns, function, COUNT_OF(function));
}

/* 2 for a clear change, 1 for any cost or change, and 0 for none. */
static int interest_in(const struct metric_pair *metric, const struct function_row *row)
{
	if (is_significant(row->judgement.verdict))
		return 2;
	return direction_style(metric, row->cost[SELF_COST]) != STYLE_DIM ||
	       direction_style(metric, row->cost[TOTAL_COST]) != STYLE_DIM;
}

static struct perun_error *choose_rows(struct function_table *table)
{
	SCOPED_VEC function_row_vec ranked = { 0 };
	TRY(rank_functions(table->view->overlay, table->metric, table->view->sort, &ranked));
	for (int wanted = 2; wanted; wanted--) {
		vec_for_each(row, &ranked) {
			int interest = interest_in(table->metric, row);
			for (const struct beside *beside = table->beside;
			     beside < table->beside + table->beside_count; beside++) {
				int other =
					interest_in(beside->metric, &beside->rows[row->function]);
				interest = MAX(interest, other);
			}
			if (MIN(interest, table->view->sort == SELF_COST ? 2 : 1) == wanted)
				TRY(vec_push(&table->rows, *row));
		}
	}
	return NULL;
}

static struct perun_error *print_inlined(const struct view *view, const struct terminal *terminal)
{
	size_t shown = 0;
	vec_for_each(match, &view->matching->matches) {
		if (!match->is_by_cost || shown++ >= MOST_INLINED_SHOWN)
			continue;
		AUTO_FREE char *note = NULL;
		TRY(format_string(&note,
				  "%s counts as part of %s: by their costs, one build inlines it.",
				  (match->is_new ? &match->target : &match->base)->name,
				  (match->is_new ? &match->base : &match->target)->name));
		print_note(terminal, note);
	}
	if (shown > MOST_INLINED_SHOWN)
		print_note(terminal,
			   "So do others; --json lists them, and --exact keeps them apart.");
	return NULL;
}

static void print_method(const struct function_table *table, const struct terminal *terminal)
{
	bool has_advice = false;
	for (size_t i = 0; i < MIN(table->rows.count, table->view->limit); i++)
		has_advice |= table->rows.at[i].judgement.more_runs;
	const struct judgement *first = &table->rows.at->judgement;
	if (first->method == METHOD_COUNTING)
		print_note(
			terminal,
			"Verdicts allow for sampling noise, not for noise between runs; try --repeat 5.");
	if (first->is_adjusted)
		print_note(terminal,
			   "Whole runs varied in speed; verdicts and intervals leave that out.");
	if (has_advice && table->view->sort == SELF_COST)
		print_note(terminal, "'unclear +N': about N more runs a side would settle it.");
}

struct perun_error *functions_print(const struct view *view, const struct terminal *terminal)
{
	SCOPED(function_table) table = { view, .metric = view->overlay->metrics.at };
	TRY(choose_beside(&table));
	TRY(choose_rows(&table));
	TRY(choose_columns(&table));
	TRY(print_limited(terminal, table.columns.at, table.columns.count, table.rows.count,
			  view->limit, fill_function, &table));
	if (!table.rows.count)
		print_note(terminal, view_is_diff(view) ? "No differences." : "No costs.");
	else if (view_is_diff(view))
		print_method(&table, terminal);
	return view->matching ? print_inlined(view, terminal) : NULL;
}
