#include "engine/explain/growth.h"

#include <math.h>

/* A cost that was timed only once is taken to vary by this part. */
#define ASSUMED_SPREAD 0.05
#define MOST_DISPERSION 3 /* times the variance of sampling */

void growth_release(struct growth *growth)
{
	vec_release(&growth->contexts);
	vec_release(&growth->edges);
	free(growth->functions);
}

const struct metric_pair *counts_in(const struct overlay *overlay)
{
	vec_for_each(metric, &overlay->metrics)
		if (!strcmp(metric->of[BASE]->name, "calls") &&
		    metric_has_stacks(metric->of[BASE]) && metric_has_stacks(metric->of[TARGET]))
			return metric;
	return NULL;
}

static struct perun_error *find_edge(struct growth *growth, struct id_table *index,
				     struct context *context)
{
	struct edge edge = { growth->contexts.at[context->parent].function, context->function };
	uint32_t hash = hash_pair(edge.caller, edge.callee);
	context->edge = id_table_find(index, hash, id,
				      growth->edges.at[id].caller == edge.caller &&
					      growth->edges.at[id].callee == edge.callee);
	if (context->edge != NONE)
		return NULL;
	context->edge = (uint32_t)growth->edges.count;
	TRY(id_table_add(index, hash, context->edge));
	return vec_push(&growth->edges, edge);
}

static struct perun_error *read_contexts(struct growth *growth, const struct metric_pair *metric,
					 double drift)
{
	const struct overlay *overlay = growth->overlay;
	const struct metric_pair *counts = counts_in(overlay);
	struct cost_reader calls[SIDES] = { 0 };
	for (int side = BASE; counts && side < SIDES; side++)
		calls[side] = cost_reader_of(&counts->of[side]->costs);
	SCOPED(tree_walk) walk = { 0 };
	SCOPED(id_table) edges = { 0 };
	AUTO_FREE uint32_t *path = NULL;
	TRY(tree_walk_start(&walk, overlay, metric));
	TRY(ALLOCATE(path,
		     MAX(overlay->profiles[BASE]->depth, overlay->profiles[TARGET]->depth) + 1));
	do {
		struct context context = { walk.depth ? path[walk.depth - 1] : NONE, walk.function,
					   NONE };
		for (enum side side = BASE; side < SIDES; side++) {
			context.of.self[side] = context.of.total[side] =
				metric_mean(metric, side, walk.self[side]) *
				(side == BASE ? drift : 1);
			if (counts)
				context.of.calls[side] = metric_mean(
					counts, side,
					cost_read(&calls[side], walk.at.node[side]).value);
		}
		if (walk.depth)
			TRY(find_edge(growth, &edges, &context));
		path[walk.depth] = (uint32_t)growth->contexts.count;
		TRY(vec_push(&growth->contexts, context));
	} while (tree_walk_next(&walk));
	return NULL;
}

static void add_amounts(struct amounts *sum, const struct amounts *part, bool is_outermost)
{
	for (int side = BASE; side < SIDES; side++) {
		sum->self[side] += part->self[side];
		sum->calls[side] += part->calls[side];
		sum->total[side] += is_outermost ? part->total[side] : 0;
	}
}

static struct perun_error *sum_up(struct growth *growth)
{
	struct context *contexts = growth->contexts.at;
	for (size_t i = growth->contexts.count; i-- > 1;)
		for (int side = BASE; side < SIDES; side++)
			contexts[contexts[i].parent].of.total[side] += contexts[i].of.total[side];
	AUTO_FREE uint32_t *active = NULL; /* by function */
	TRY(ALLOCATE(active, growth->overlay->functions.count));
	for (uint32_t i = 1; i < growth->contexts.count; i++) {
		const struct context *context = &contexts[i];
		for (uint32_t left = i - 1; left != context->parent; left = contexts[left].parent) {
			growth->edges.at[contexts[left].edge].active--;
			active[contexts[left].function]--;
		}
		struct edge *edge = &growth->edges.at[context->edge];
		add_amounts(&edge->of, &context->of, !edge->active++);
		add_amounts(&growth->functions[context->function].of, &context->of,
			    !active[context->function]++);
	}
	return NULL;
}

/* The 95% intervals of the verdicts hold all that is known of the noise. */
static void estimate_noise(struct growth *growth, const function_row_vec *rows, double most)
{
	double all_variance = 0, all_cost = 0;
	vec_for_each(row, rows) {
		struct function_growth *function = &growth->functions[row->function];
		double cost = fabs(function->of.self[BASE]) + fabs(function->of.self[TARGET]);
		double error = row->judgement.method == METHOD_NONE
				       ? ASSUMED_SPREAD * cost / 2
				       : (row->judgement.high - row->judgement.low) / 4;
		if (cost == 0 || !isfinite(error))
			continue;
		function->noise = fmin(error * error / cost, most);
		all_variance += function->noise * cost;
		all_cost += cost;
	}
	growth->noise = all_cost > 0 ? all_variance / all_cost : 0;
}

struct perun_error *growth_build(const struct explanation *explanation,
				 const function_row_vec *rows, struct growth *ret)
{
	ret->overlay = explanation->evidence->overlay;
	TRY(ALLOCATE(ret->functions, ret->overlay->functions.count));
	TRY(read_contexts(ret, explanation->metric, explanation->drift));
	TRY(sum_up(ret));
	/* Intervals that are wide from the speed of whole runs would hide how their parts differ.
	 */
	bool is_capped =
		explanation->sample_noise > 0 && explanation->total.verdict != VERDICT_WORSE;
	estimate_noise(ret, rows,
		       is_capped ? MOST_DISPERSION * explanation->sample_noise : INFINITY);
	return NULL;
}
