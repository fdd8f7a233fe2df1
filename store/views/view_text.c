/* "report" and "diff" for people: a summary, then a table of functions, stacks or a tree. */
#include "base/files.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/error_view.h"
#include "views/explanation_view.h"
#include "views/views.h"

struct page {
	const struct view *view;
	const struct terminal *terminal;
	const struct metric_pair *metric;

	struct stack_diff stacks;
	struct outline tree;
	/* The text of the current row. */
	name_vec frames;
	byte_vec text;
};

static void page_release(struct page *page)
{

	stack_diff_release(&page->stacks);
	outline_release(&page->tree);
	vec_release(&page->frames);
	vec_release(&page->text);
}

/* Rows */

static struct perun_error *fill_summary(void *context, size_t row, struct cell *cell)
{
	const struct page *page = context;
	const struct metric_pair *metric = &page->view->overlay->metrics.at[row];
	cell = word_cell(cell, metric->of[BASE]->label, STYLE_PLAIN);
	if (!view_is_diff(page->view)) {
		amount_cell(cell, metric, BASE, metric->of[BASE]->total);
		return NULL;
	}
	struct judgement judgement = { 0 };
	TRY(judge_total(metric, &judgement));
	enum verdict verdict = judgement.verdict;
	const int64_t totals[] = { metric->of[BASE]->total, metric->of[TARGET]->total };
	cell = comparison_cells(cell, metric, totals, verdict_style(verdict));
	verdict_cell(interval_cell(cell, metric, totals[BASE], &judgement), &judgement);
	return NULL;
}

static struct perun_error *fill_tree(void *context, size_t index, struct cell *cell)
{
	struct page *page = context;
	const struct metric_pair *metric = page->metric;
	const struct outline_row *row = &page->tree.rows.at[index];
	bool shows_self = page->view->kind == VIEW_TOP_DOWN;
	if (view_is_diff(page->view)) {
		cell = comparison_cells(cell, metric, row->total,
					direction_style(metric, row->total));
		if (shows_self)
			change_cell(cell, metric, row->self, direction_style(metric, row->self));
	} else {
		cell = cost_cells(cell, metric, row->total[BASE]);
		if (shows_self)
			amount_cell(cell, metric, BASE, row->self[BASE]);
	}
	return function_cells(cell + 1, page->view->overlay, row->function, row->depth,
			      &page->text);
}

static struct perun_error *fill_stack(void *context, size_t index, struct cell *cell)
{
	struct page *page = context;
	const struct trace *trace = &page->stacks.traces.at[index];
	enum style style = direction_style(page->metric, trace->self);
	if (view_is_diff(page->view)) {
		cell = comparison_cells(cell, page->metric, trace->self, style);
		cell = word_cell(cell, trace_kind_name(trace->kind), style);
		unsigned reasons = trace->reasons;
		const char *reason = match_reason_next(&reasons);
		snprintf(cell->number.text, sizeof(cell->number.text), "%s%s", reason ? reason : "",
			 reasons ? ", ..." : "");
		cell++->style = STYLE_DIM;
	} else {
		cell = cost_cells(cell, page->metric, trace->self[BASE]);
	}
	TRY(trace_names(page->view->overlay, trace, TARGET, &page->frames));
	page->text.count = 0;
	vec_for_each(name, &page->frames) {
		TRY(vec_append(&page->text, ";", page->text.count ? 1 : 0));
		TRY(vec_append(&page->text, *name, strlen(*name)));
	}
	TRY(vec_push(&page->text, '\0'));
	cell->text = page->text.at;
	return NULL;
}

/* Tables */

/* clang-format off */
static const struct table_column
	report_summary[] = { { "Metric", FIT_KEEP_START, 0 }, NUMBER("Total", 0) },
	diff_summary[] = { { "Metric", FIT_KEEP_START, 0 }, COMPARISON("Before"),
			   NUMBER("95% interval", 2), { "Verdict", FIT_WORD, 0 } },
	diff_total[] = { COMPARISON("Total before"), NUMBER("In self", 3), FUNCTION },
	report_tree[] = { NUMBER("Total", 0), NUMBER("", 0), NUMBER("Self", 1), FUNCTION },
	report_stacks[] = { NUMBER("Self", 0), NUMBER("", 0), { "Stack", FIT_KEEP_END, 0 } },
	diff_stack_list[] = { COMPARISON("Before"), { "Kind", FIT_WORD, 0 }, { "Paired across", FIT_WORD, 2 },
			      { "Stack", FIT_KEEP_END, 0 } };
/* clang-format on */

#define print_table(page, columns, rows, fill) \
	print_rows(page, columns, COUNT_OF(columns), rows, fill)

static struct perun_error *print_rows(struct page *page, const struct table_column *columns,
				      size_t column_count, size_t rows, fill_row *fill)
{
	TRY(print_limited(page->terminal, columns, column_count, rows,
			  fill == fill_summary ? rows : page->view->limit, fill, page));
	if (!rows)
		print_note(page->terminal,
			   view_is_diff(page->view) ? "No differences." : "No costs.");
	return NULL;
}

static struct perun_error *print_tree(struct page *page)
{
	TRY(view_outline(page->view, &page->tree));
	size_t rows = page->tree.rows.count;
	TRY(view_is_diff(page->view) ? print_table(page, diff_total, rows, fill_tree)
				     : print_table(page, report_tree, rows, fill_tree));
	if (page->tree.pruned)
		print_note(page->terminal,
			   "Small branches are left out; --min-percent 0 shows all.");
	return NULL;
}

static struct perun_error *fill_heading(void *context, size_t side, struct cell *cell)
{
	const struct page *page = context;
	const struct perun_profile *profile = page->view->overlay->profiles[side];
	if (view_is_diff(page->view))
		word_cell(cell, side == BASE ? "before" : "after", STYLE_DIM);
	word_cell(cell + 1, page->view->names[side], STYLE_PLAIN);
	snprintf(cell[2].number.text, sizeof(cell[2].number.text),
		 profile->runs.count == 1 ? "%zu" : "mean of %zu", profile->runs.count);
	word_cell(cell + 3, vec_last(&profile->runs)->facts[RUN_COMMAND], STYLE_PLAIN);
	return NULL;
}

static struct perun_error *print_heading(struct page *page)
{
	static const struct table_column heading[] = { { "", FIT_WORD, 0 },
						       { "Profile", FIT_KEEP_END, 0 },
						       { "Runs", FIT_WORD, 0 },
						       { "Command", FIT_KEEP_START, 1 } };
	return table_print(page->terminal, heading, COUNT_OF(heading), 1 + view_is_diff(page->view),
			   fill_heading, page);
}

static struct perun_error *print_summary(struct page *page)
{
	size_t metrics = page->view->overlay->metrics.count;
	if (!view_is_diff(page->view))
		return print_table(page, report_summary, metrics, fill_summary);
	TRY(print_table(page, diff_summary, metrics, fill_summary));
	fputs("\nStacks:", page->terminal->out);
	for (int kind = 0; kind < TRACE_KINDS; kind++)
		if (kind != TRACE_MODIFIED || page->stacks.counts[kind])
			fprintf(page->terminal->out, " %zu %s%s", page->stacks.counts[kind],
				trace_kind_name((enum trace_kind)kind),
				kind == TRACE_SAME ? "\n" : ",");
	return NULL;
}

struct perun_error *view_print(const struct view *view, const struct terminal *terminal)
{
	SCOPED(page) page = { .view = view,
			      .terminal = terminal,
			      .metric = view->overlay->metrics.at };
	bool is_diff = view_is_diff(view), lists_stacks = view->kind == VIEW_STACKS;
	TRY(print_heading(&page));
	if (view_is_of_counters(view))
		return counters_print(view, terminal);
	if (is_diff || lists_stacks)
		TRY(diff_stacks(view->overlay, page.metric, lists_stacks, &page.stacks));
	TRY(print_summary(&page));
	SCOPED(error_list) errors = { 0 };
	TRY(error_list_build(&errors, view->overlay));
	TRY(errors_print(&errors, view->limit, terminal));

	size_t traces = page.stacks.traces.count;
	if (lists_stacks)
		TRY(is_diff ? print_table(&page, diff_stack_list, traces, fill_stack)
			    : print_table(&page, report_stacks, traces, fill_stack));
	else
		TRY(view->kind == VIEW_FUNCTIONS ? functions_print(view, terminal)
						 : print_tree(&page));
	if (view_is_estimated(view))
		print_note(terminal,
			   view->kind == VIEW_FUNCTIONS
				   ? "Totals of functions in cycles of calls are estimated."
				   : "These stacks are estimated from caller-callee edges; "
				     "each function's self cost is exact.");
	return view->diffkemp ? semantic_print(view, terminal) : NULL;
}
