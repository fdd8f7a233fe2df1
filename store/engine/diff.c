#include "engine/diff.h"

#include <math.h>

static double size_of_change(const struct metric_pair *metric, const int64_t values[SIDES])
{
	return fabs(metric_change(metric, values[BASE], values[TARGET]));
}

struct ranking {
	const struct metric_pair *metric;
	enum cost_kind kind;
};

/* With one profile the target is 0 throughout, so the change is as large as the cost. */
static int compare_rows(const void *first, const void *second, void *context)
{
	const struct function_row *a = first, *b = second;
	const struct ranking *by = context;
	int order = by->kind == SELF_COST ? COMPARE(is_significant(b->judgement.verdict),
						    is_significant(a->judgement.verdict))
					  : 0;
	for (unsigned i = 0; i < 2 && !order; i++) {
		double of_a = size_of_change(by->metric, a->cost[by->kind ^ i]);
		double of_b = size_of_change(by->metric, b->cost[by->kind ^ i]);
		order = COMPARE(of_b, of_a);
	}
	if (!order)
		order = COMPARE(b->cost[by->kind][BASE], a->cost[by->kind][BASE]);
	return order ? order : COMPARE(a->function, b->function);
}

struct perun_error *series_of_rows(const struct overlay *overlay, const struct metric_pair *metric,
				   const function_row_vec *rows, struct series *ret)
{
	AUTO_FREE struct series_sum *sums = NULL;
	TRY(ALLOCATE(sums, rows->count));
	vec_for_each(row, rows) {
		memcpy(sums[row->function].cost, row->cost[SELF_COST], sizeof(sums->cost));
		memcpy(sums[row->function].samples, row->samples, sizeof(sums->samples));
	}
	return series_of_functions(overlay, metric, sums, ret);
}

static struct perun_error *judge_rows(const struct overlay *overlay,
				      const struct metric_pair *metric, function_row_vec *rows)
{
	SCOPED(series) series = { 0 };
	AUTO_FREE struct judgement *judgements = NULL;
	TRY(series_of_rows(overlay, metric, rows, &series));
	TRY(ALLOCATE(judgements, rows->count));
	TRY(judge(metric, &series, judgements));
	for (size_t i = 0; i < rows->count; i++)
		rows->at[i].judgement = judgements[i];
	return NULL;
}

struct perun_error *rank_functions(const struct overlay *overlay, const struct metric_pair *metric,
				   enum cost_kind kind, function_row_vec *ret)
{
	ret->count = 0;
	TRY(vec_resize(ret, overlay->functions.count));
	for (int side = BASE; side < SIDES && overlay->profiles[side]; side++) {
		AUTO_FREE struct function_cost *costs = NULL;
		TRY(function_costs(overlay->profiles[side], metric->of[side], &costs));
		for (size_t i = 0; i < overlay->profiles[side]->functions.count; i++) {
			struct function_row *row = &ret->at[overlay->pair_of[side][i]];
			row->function = overlay->pair_of[side][i];
			row->cost[SELF_COST][side] = costs[i].self;
			row->cost[TOTAL_COST][side] = costs[i].total;
			row->samples[side] = costs[i].samples;
		}
	}
	if (overlay->profiles[TARGET])
		TRY(judge_rows(overlay, metric, ret));
	if (ret->count)
		qsort_r(ret->at, ret->count, sizeof(*ret->at), compare_rows,
			&(struct ranking){ metric, kind });
	return NULL;
}

struct perun_error *judge_total(const struct metric_pair *metric, struct judgement *ret)
{
	SCOPED(series) series = { 0 };
	TRY(series_of_total(metric, &series));
	return judge(metric, &series, ret);
}

const char *trace_kind_name(enum trace_kind kind)
{
	static const char *const names[] = { "new", "missing", "changed", "modified", "same" };
	return names[kind];
}

static int compare_traces(const void *first, const void *second, void *metric)
{
	const struct trace *a = first, *b = second;
	double of_a = size_of_change(metric, a->self), of_b = size_of_change(metric, b->self);
	int order = COMPARE(of_b, of_a);
	for (int side = BASE; side < SIDES && !order; side++)
		order = COMPARE(a->context.node[side], b->context.node[side]);
	return order;
}

static enum trace_kind kind_of(const struct metric_pair *metric, const int64_t self[SIDES])
{
	if (!self[BASE] || !self[TARGET])
		return self[BASE] ? TRACE_MISSING : TRACE_NEW;
	bool same = metric->divisor[BASE] == metric->divisor[TARGET]
			    ? self[BASE] == self[TARGET]
			    : size_of_change(metric, self) == 0;
	return same ? TRACE_SAME : TRACE_CHANGED;
}

static struct perun_error *walk_stacks(const struct overlay *overlay,
				       const struct metric_pair *metric, bool list,
				       struct stack_diff *ret)
{
	SCOPED(tree_walk) walk = { 0 };
	AUTO_FREE unsigned *reasons = NULL; /* by depth */
	TRY(tree_walk_start(&walk, overlay, metric));
	if (overlay->has_inexact_pairs)
		TRY(ALLOCATE(reasons,
			     MAX(overlay->profiles[BASE]->depth, overlay->profiles[TARGET]->depth) +
				     1));
	uint32_t position = 0;
	do {
		position++;
		if (reasons && walk.depth)
			reasons[walk.depth] = reasons[walk.depth - 1] |
					      overlay->functions.at[walk.function].reasons;
		if (!walk.self[BASE] && !walk.self[TARGET])
			continue;
		struct trace trace = { walk.at,
				       { walk.self[BASE], walk.self[TARGET] },
				       kind_of(metric, walk.self),
				       position - 1,
				       reasons ? reasons[walk.depth] : 0 };
		bool is_settled = trace.kind == TRACE_SAME && (!trace.reasons || !list);
		if (trace.reasons && walk.at.node[BASE] != NONE && walk.at.node[TARGET] != NONE)
			trace.kind = TRACE_MODIFIED;
		if (is_settled || (!list && !overlay->matches_traces))
			ret->counts[trace.kind]++;
		else
			TRY(vec_push(&ret->traces, trace));
	} while (tree_walk_next(&walk));
	return NULL;
}

struct perun_error *diff_stacks(const struct overlay *overlay, const struct metric_pair *metric,
				bool list, struct stack_diff *ret)
{
	TRY(walk_stacks(overlay, metric, list, ret));
	if (overlay->matches_traces)
		TRY(match_traces(overlay, metric, ret));
	vec_for_each(trace, &ret->traces)
		ret->counts[trace->kind]++;
	if (!list)
		vec_release(&ret->traces);
	if (ret->traces.count)
		qsort_r(ret->traces.at, ret->traces.count, sizeof(struct trace), compare_traces,
			(void *)metric);
	return NULL;
}

void stack_diff_release(struct stack_diff *diff)
{
	vec_release(&diff->traces);
	vec_release(&diff->moves);
}

struct perun_error *trace_names(const struct overlay *overlay, const struct trace *trace,
				enum side side, name_vec *names)
{
	side = trace->self[side] ? side : (enum side) !side;
	const struct perun_profile *profile = overlay->profiles[side];
	const struct node *nodes = profile->nodes.at;
	size_t depth = 0;
	for (uint32_t node = trace->context.node[side]; node != PERUN_ROOT;
	     node = nodes[node].parent)
		depth++;
	TRY(vec_resize(names, depth));
	for (uint32_t node = trace->context.node[side]; depth--; node = nodes[node].parent)
		names->at[depth] = profile->functions.at[nodes[node].function].name;
	return NULL;
}
