/* The rows of a diff, by function and by stack, for the overlay's first metric. */
#include <math.h>

#include "engine/query/source.h"

enum part {
	METRIC,
	BASE_COST,
	TARGET_COST,
	CHANGE,
	PERCENT,
	NAME,
	OBJECT,
	SOURCE_FILE,
	WAS,
	BASE_TOTAL,
	TARGET_TOTAL,
	VERDICT,
	LOW,
	HIGH,
	P_VALUE,
};

static struct value mean_of(const struct metric_pair *metric, const int64_t costs[SIDES],
			    enum side side)
{
	return quotient_value(costs[side], metric_divisor(metric->of[side]));
}

static struct value read_cost(struct source *source, const struct source_column *column, size_t row)
{
	const struct metric_pair *metric = source->overlay->metrics.at;
	const int64_t *costs = source->traces.count ? source->traces.at[row].self
						    : source->function_rows.at[row].cost[SELF_COST];
	if (column->argument == METRIC)
		return text_value(metric->of[BASE]->label);
	if (column->argument <= TARGET_COST)
		return mean_of(metric, costs, column->argument == BASE_COST ? BASE : TARGET);
	double change = metric_change(metric, costs[BASE], costs[TARGET]);
	return real_value(column->argument == CHANGE
				  ? change
				  : 100 * change / fabs(metric_mean(metric, BASE, costs[BASE])));
}

static struct heading cost_heading(const struct source *source)
{
	return (struct heading){ DOMAIN_NUMBER, source->overlay->metrics.at->of[BASE]->unit };
}

static struct perun_error *add_cost_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "metric", TEXT_HEADING, read_cost, METRIC },
		{ "base", cost_heading(source), read_cost, BASE_COST },
		{ "target", cost_heading(source), read_cost, TARGET_COST },
		{ "change", cost_heading(source), read_cost, CHANGE },
		{ "percent", { DOMAIN_NUMBER, "%" }, read_cost, PERCENT },
	};
	return source_add(source, columns, COUNT_OF(columns));
}

static struct value read_function(struct source *source, const struct source_column *column,
				  size_t row)
{
	const struct function_row *found = &source->function_rows.at[row];
	const struct function *function = overlay_function(source->overlay, found->function);
	switch (column->argument) {
	case NAME:
		return text_value(function->name);
	case OBJECT:
		return text_value(function->object);
	case SOURCE_FILE:
		return text_value(function->file);
	case WAS:
		return text_value(source->overlay->functions.at[found->function].was);
	case BASE_TOTAL:
		return mean_of(source->overlay->metrics.at, found->cost[TOTAL_COST], BASE);
	case TARGET_TOTAL:
		return mean_of(source->overlay->metrics.at, found->cost[TOTAL_COST], TARGET);
	case VERDICT:
		return text_value(verdict_name(found->judgement.verdict));
	case LOW:
		return real_value(found->judgement.low);
	case HIGH:
		return real_value(found->judgement.high);
	default:
		return real_value(found->judgement.p);
	}
}

static struct perun_error *add_function_columns(struct source *source)
{
	const struct source_column names[] = {
		{ "name", TEXT_HEADING, read_function, NAME, .alias = "function" },
		{ "object", TEXT_HEADING, read_function, OBJECT },
		{ "file", TEXT_HEADING, read_function, SOURCE_FILE },
	}, verdicts[] = {
		{ "verdict", TEXT_HEADING, read_function, VERDICT },
		{ "was", TEXT_HEADING, read_function, WAS },
		{ "low", cost_heading(source), read_function, LOW, true },
		{ "high", cost_heading(source), read_function, HIGH, true },
		{ "p", NUMBER_HEADING, read_function, P_VALUE, true },
		{ "base_total", cost_heading(source), read_function, BASE_TOTAL, true },
		{ "target_total", cost_heading(source), read_function, TARGET_TOTAL, true },
	};
	TRY(source_add(source, names, COUNT_OF(names)));
	TRY(add_cost_columns(source));
	return source_add(source, verdicts, COUNT_OF(verdicts));
}

static struct perun_error *find_functions(struct source *source)
{
	SCOPED_VEC function_row_vec rows = { 0 };
	TRY(rank_functions(source->overlay, source->overlay->metrics.at, SELF_COST, &rows));
	vec_for_each(row, &rows)
		if (row->cost[SELF_COST][BASE] || row->cost[SELF_COST][TARGET] ||
		    row->cost[TOTAL_COST][BASE] || row->cost[TOTAL_COST][TARGET])
			TRY(vec_push(&source->function_rows, *row));
	source->rows = source->function_rows.count;
	return NULL;
}

const struct source_kind diff_source = {
	.name = "diff",
	.need = NEEDS_TARGET,
	.keys = { "name", "object", "file" },
	.add_columns = add_function_columns,
	.find_rows = find_functions,
};

static struct value read_kind(struct source *source, const struct source_column *column, size_t row)
{
	(void)column;
	return text_value(trace_kind_name(source->traces.at[row].kind));
}

static struct perun_error *add_stack_columns(struct source *source)
{
	TRY(source_add(source, &(struct source_column){ "kind", TEXT_HEADING, read_kind }, 1));
	TRY(add_cost_columns(source));
	return source_add_stack_columns(source, "leaf stack");
}

static struct perun_error *find_stacks(struct source *source)
{
	SCOPED(stack_diff) diff = { 0 };
	TRY(diff_stacks(source->overlay, source->overlay->metrics.at, true, &diff));
	TRY(vec_append(&source->traces, diff.traces.at, diff.traces.count));
	uint32_t in_base = (uint32_t)source->profile->nodes.count;
	vec_for_each(trace, &diff.traces)
		TRY(vec_push(&source->nodes, trace->self[TARGET]
						     ? in_base + trace->context.node[TARGET]
						     : trace->context.node[BASE]));
	source->rows = source->traces.count;
	return NULL;
}

const struct source_kind diff_stack_source = {
	.name = "diff_stacks",
	.need = NEEDS_TARGET,
	.has_stacks = true,
	.keys = { "stack", "object", "file" },
	.add_columns = add_stack_columns,
	.find_rows = find_stacks,
};
