/* "report --json" and "diff --json". Scripts read these keys: add to them, but never rename. */
#include <math.h>

#include "model/counters.h"
#include "model/noise.h"
#include "views/error_view.h"
#include "views/explanation_view.h"
#include "views/views.h"

static const char *const side_names[SIDES] = { "base", "target" };

static void mean_json(struct json *json, const char *key, const struct metric *metric,
		      int64_t value)
{
	json_quotient(json, key, value, metric_divisor(metric));
}

void run_json(struct json *json, const struct run *run)
{
	json_integer_if(json, "id", run->id, run->id);
	json_integer(json, "date", run->date);
	for (int fact = 0; fact < RUN_FACTS; fact++)
		json_string(json, run_fact_names[fact],
			    *run->facts[fact] ? run->facts[fact] : NULL);
	json_boolean(json, "dirty", run->dirty);
	json_boolean(json, "failed", run->failed);
	json_integer_if(json, "exit_status", run->exit_status != NO_EXIT_STATUS, run->exit_status);
	json_integer_if(json, "duration", run->timed, run->duration);
	json_open(json, "labels", '{');
	vec_for_each(label, &run->labels)
		json_string(json, label->key, label->value);
	json_close(json, '}');
	json_open(json, "losses", '[');
	vec_for_each(loss, &run->losses) {
		json_open(json, NULL, '{');
		json_string(json, "kind", loss->kind);
		json_integer(json, "count", loss->count);
		json_string(json, "message", loss->message);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void profile_json(struct json *json, const char *name, const struct perun_profile *profile)
{
	json_string(json, "name", name);
	json_open(json, "runs", '[');
	vec_for_each(run, &profile->runs) {
		json_open(json, NULL, '{');
		run_json(json, run);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "warnings", '[');
	for (size_t i = 0; i < perun_warning_count(profile); i++)
		json_string(json, NULL, perun_warning(profile, i));
	json_close(json, ']');
}

void function_json(struct json *json, const struct function *function)
{
	json_string(json, "name", function->name);
	json_string(json, "object", function->object);
	json_string(json, "file", function->file);
}

static void identity_json(struct json *json, const char *key, const struct function *function)
{
	json_open(json, key, '{');
	function_json(json, function);
	json_close(json, '}');
}

static void open_function(struct json *json, const struct view *view, uint32_t pair)
{
	json_open(json, NULL, '{');
	function_json(json, overlay_function(view->overlay, pair));
}

static void sides_json(struct json *json, const struct metric_pair *metric,
		       const int64_t values[SIDES], const char *base_key, const char *target_key)
{
	mean_json(json, base_key, metric->of[BASE], values[BASE]);
	mean_json(json, target_key, metric->of[TARGET], values[TARGET]);
}

static void reasons_json(struct json *json, unsigned reasons)
{
	json_open(json, "reasons", '[');
	for (const char *reason; (reason = match_reason_next(&reasons));)
		json_string(json, NULL, reason);
	json_close(json, ']');
}

void judgement_json(struct json *json, const struct judgement *judgement)
{
	json_string(json, "verdict", verdict_name(judgement->verdict));
	json_string(json, "method", method_name(judgement->method));
	json_real(json, "low", judgement->low);
	json_real(json, "high", judgement->high);
	json_real(json, "p", judgement->p);
	json_real(json, "more_runs", judgement->more_runs ? (double)judgement->more_runs : NAN);
}

static struct perun_error *pairing_json(struct json *json, const struct view *view)
{
	SCOPED_VEC difference_vec differences = { 0 };
	TRY(find_differences(view->overlay, &differences));
	json_open(json, "differences", '[');
	vec_for_each(difference, &differences) {
		json_open(json, NULL, '{');
		json_string(json, "what", difference->what);
		json_string(json, "base", difference->of[BASE]);
		json_string(json, "target", difference->of[TARGET]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "matches", '[');
	for (size_t i = 0; view->matching && i < view->matching->matches.count; i++) {
		const struct match *match = &view->matching->matches.at[i];
		json_open(json, NULL, '{');
		identity_json(json, "base", &match->base);
		identity_json(json, "target", &match->target);
		reasons_json(json, match->reasons);
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

static void spread_json(struct json *json, const char *key, const struct view *view,
			const struct metric_pair *pair, enum side side)
{
	struct decimal percent;
	if (counter_spread(view->overlay->profiles[side], pair->of[side], &percent))
		json_quotient(json, key, percent.digits, power_of_ten(percent.scale));
}

static struct perun_error *unpaired_json(struct json *json, const struct view *view)
{
	SCOPED_VEC metric_pair_vec unpaired = { 0 };
	TRY(view_unpaired_metrics(view, &unpaired));
	json_open(json, "unpaired_metrics", '[');
	vec_for_each(pair, &unpaired) {
		enum side side = pair->of[BASE] ? BASE : TARGET;
		const struct metric *metric = pair->of[side];
		json_open(json, NULL, '{');
		json_string(json, "name", metric->label);
		json_string(json, "unit", metric->unit);
		mean_json(json, side_names[side], metric, metric->total);
		json_raw(json, side_names[!side], "null");
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

static struct perun_error *metrics_json(struct json *json, const struct view *view)
{
	json_open(json, "metrics", '[');
	vec_for_each(pair, &view->overlay->metrics) {
		const struct metric *metric = pair->of[BASE];
		json_open(json, NULL, '{');
		json_string(json, "name", metric->label);
		json_string(json, "unit", metric->unit);
		json_string(json, "noise", noise_names[metric->noise]);
		if (view_is_diff(view)) {
			struct judgement judgement = { 0 };
			TRY(judge_total(pair, &judgement));

			sides_json(json, pair,
				   (int64_t[]){ metric->total, pair->of[TARGET]->total }, "base",
				   "target");
			judgement_json(json, &judgement);
			spread_json(json, "base_spread", view, pair, BASE);
			spread_json(json, "target_spread", view, pair, TARGET);
		} else {
			mean_json(json, "total", metric, metric->total);
			json_quotient(json, "samples", metric->samples, metric->runs);
			json_integer(json, "runs", metric->runs);
			spread_json(json, "spread", view, pair, BASE);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	return view_is_diff(view) ? unpaired_json(json, view) : NULL;
}

struct cost_table {
	VEC(struct function_cost *) by_metric;
};

static void cost_table_release(struct cost_table *table)
{
	vec_for_each(costs, &table->by_metric)
		free(*costs);
	vec_release(&table->by_metric);
}

static void per_call_json(struct json *json, const struct overlay *overlay,
			  const struct cost_table *table, uint32_t function)
{
	bool is_open = false;
	vec_for_each(metric, &overlay->metrics) {
		const struct metric_pair *calls = calls_for(overlay, metric);
		if (!calls)
			continue;
		if (!is_open)
			json_open(json, "per_call", '{');
		is_open = true;
		json_real(
			json, metric->of[BASE]->label,
			metric_mean(
				metric, BASE,
				table->by_metric.at[metric - overlay->metrics.at][function].total) /
				metric_mean(
					calls, BASE,
					table->by_metric.at[calls - overlay->metrics.at][function]
						.self));
	}
	if (is_open)
		json_close(json, '}');
}

static struct perun_error *report_functions(struct json *json, const struct view *view)
{
	const struct overlay *overlay = view->overlay;
	SCOPED_VEC function_row_vec rows = { 0 };
	SCOPED(cost_table) table = { 0 };
	TRY(rank_functions(overlay, overlay->metrics.at, view->sort, &rows));
	TRY(vec_resize(&table.by_metric, overlay->metrics.count));
	for (size_t i = 0; i < overlay->metrics.count; i++)
		TRY(function_costs(overlay->profiles[BASE], overlay->metrics.at[i].of[BASE],
				   &table.by_metric.at[i]));

	for (size_t row = 0; row < MIN(rows.count, view->limit); row++) {
		open_function(json, view, rows.at[row].function);
		for (int kind = SELF_COST; kind <= TOTAL_COST; kind++) {
			json_open(json, kind == SELF_COST ? "self" : "total", '{');
			for (size_t i = 0; i < overlay->metrics.count; i++) {
				const struct metric *metric = overlay->metrics.at[i].of[BASE];
				const struct function_cost *cost =
					&table.by_metric.at[i][rows.at[row].function];
				mean_json(json, metric->label, metric,
					  kind == SELF_COST ? cost->self : cost->total);
			}
			json_close(json, '}');
		}
		per_call_json(json, overlay, &table, rows.at[row].function);
		json_close(json, '}');
	}
	return NULL;
}

static struct perun_error *diff_functions(struct json *json, const struct view *view)
{
	SCOPED_VEC function_row_vec rows = { 0 };
	vec_for_each(metric, &view->overlay->metrics) {
		if (metric_is_counter(metric->of[BASE]) && metric_is_counter(metric->of[TARGET]))
			continue;
		TRY(rank_functions(view->overlay, metric, view->sort, &rows));
		rows.count = MIN(rows.count, view->limit);
		vec_for_each(row, &rows) {
			open_function(json, view, row->function);
			json_string(json, "metric", metric->of[BASE]->label);
			sides_json(json, metric, row->cost[SELF_COST], "base", "target");
			sides_json(json, metric, row->cost[TOTAL_COST], "base_total",
				   "target_total");
			judgement_json(json, &row->judgement);
			json_string(json, "was", view->overlay->functions.at[row->function].was);
			semantic_json(json, view->diffkemp,
				      overlay_function(view->overlay, row->function)->name);
			json_close(json, '}');
		}
	}
	return NULL;
}

static struct perun_error *stack_json(struct json *json, const char *key, const struct view *view,
				      const struct trace *trace, enum side side)
{
	SCOPED_VEC name_vec names = { 0 };
	TRY(trace_names(view->overlay, trace, side, &names));
	json_open(json, key, '[');
	vec_for_each(name, &names)
		json_string(json, NULL, *name);
	json_close(json, ']');
	return NULL;
}

static struct perun_error *traces_json(struct json *json, const struct view *view,
				       const struct stack_diff *stacks)
{
	const struct metric_pair *metric = view->overlay->metrics.at;
	json_open(json, "traces", '[');
	for (size_t i = 0; i < MIN(stacks->traces.count, view->limit); i++) {
		const struct trace *trace = &stacks->traces.at[i];

		json_open(json, NULL, '{');
		if (view_is_diff(view)) {
			json_string(json, "kind", trace_kind_name(trace->kind));
			sides_json(json, metric, trace->self, "base", "target");
		} else {
			mean_json(json, "self", metric->of[BASE], trace->self[BASE]);
		}
		TRY(stack_json(json, "stack", view, trace, TARGET));
		if (trace->reasons) {
			reasons_json(json, trace->reasons);
			TRY(stack_json(json, "base_stack", view, trace, BASE));
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

/* Rows with a depth, as parsers refuse to nest as deeply as stacks do. */
static struct perun_error *tree_json(struct json *json, const struct view *view)
{
	const struct metric_pair *metric = view->overlay->metrics.at;
	SCOPED(outline) outline = { 0 };
	TRY(view_outline(view, &outline));
	outline.rows.count = MIN(outline.rows.count, view->limit);
	json_open(json, "tree", '[');
	vec_for_each(row, &outline.rows) {
		open_function(json, view, row->function);
		json_integer(json, "depth", row->depth);
		if (view_is_diff(view)) {
			sides_json(json, metric, row->self, "base", "target");
			sides_json(json, metric, row->total, "base_total", "target_total");
		} else {
			mean_json(json, "self", metric->of[BASE], row->self[BASE]);
			mean_json(json, "total", metric->of[BASE], row->total[BASE]);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

void stack_counts_json(struct json *json, const size_t counts[TRACE_KINDS])
{
	json_open(json, "stacks", '{');
	for (int kind = 0; kind < TRACE_KINDS; kind++)
		json_integer(json, trace_kind_name((enum trace_kind)kind), (int64_t)counts[kind]);
	json_close(json, '}');
}

static void diff_head_json(struct json *json, const struct view *view, const size_t *stack_counts)
{
	for (int side = BASE; side < SIDES; side++) {
		json_open(json, side_names[side], '{');
		profile_json(json, view->names[side], view->overlay->profiles[side]);
		json_close(json, '}');
	}
	if (stack_counts)
		stack_counts_json(json, stack_counts);
}

struct perun_error *view_summary_json(struct json *json, const struct view *view,
				      const size_t *stack_counts)
{
	SCOPED(error_list) errors = { 0 };
	TRY(error_list_build(&errors, view->overlay));
	if (view_is_diff(view))
		diff_head_json(json, view, stack_counts);
	else
		profile_json(json, view->names[BASE], view->overlay->profiles[BASE]);
	TRY(metrics_json(json, view));
	json_boolean(json, "estimated", view_is_estimated(view));
	if (view_is_diff(view))
		TRY(pairing_json(json, view));
	errors_json(json, &errors);
	return NULL;
}

struct perun_error *view_json(const struct view *view, FILE *out)
{
	const struct overlay *overlay = view->overlay;
	SCOPED(stack_diff) stacks = { 0 };
	if ((view_is_diff(view) || view->kind == VIEW_STACKS) && !view_is_of_counters(view))
		TRY(diff_stacks(overlay, overlay->metrics.at, view->kind == VIEW_STACKS, &stacks));

	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	TRY(view_summary_json(&json, view, stacks.counts));
	json_open(&json, "functions", '[');
	TRY(view_is_diff(view) ? diff_functions(&json, view) : report_functions(&json, view));
	json_close(&json, ']');
	if (view->kind == VIEW_STACKS)
		TRY(traces_json(&json, view, &stacks));
	else if (view->kind != VIEW_FUNCTIONS)
		TRY(tree_json(&json, view));
	if (view->annotations)
		annotations_json(&json, view->annotations);
	json_close(&json, '}');
	return NULL;
}
