/* Judges the inclusive cost of each calling context, and the self cost of each stack that differs.
 */
#include <math.h>

#include "engine/frames.h"

enum {
	/* Fewer on both sides together cannot stand out among many tests. */
	FEWEST_SAMPLES = 8
};

struct frame_judge {
	const struct tree_union *tree;
	const struct metric_pair *metric;
	double quantum[SIDES];
	/* By context. */
	struct series_sum *totals;
	uint32_t *shown_at;
	uint32_t *total_test, *self_test; /* the innermost one that covers such cost */
	bool *is_tested;
	/* By test. */
	VEC(struct series_sum) sums;
	VEC(uint32_t) parents;
};

static void frame_judge_release(struct frame_judge *state)
{
	free(state->totals);
	free(state->shown_at);
	free(state->total_test);
	free(state->self_test);
	free(state->is_tested);
	vec_release(&state->sums);
	vec_release(&state->parents);
}

static struct perun_error *add_up(struct frame_judge *state, const struct stack_diff *stacks,
				  struct frame_changes *changes)
{
	const struct tree_union *tree = state->tree;
	struct series_sum *totals = state->totals;
	for (int side = BASE; side < SIDES; side++)
		vec_for_each(cost, &state->metric->of[side]->costs) {
			struct series_sum *sum = &totals[tree->context_of[side][cost->place]];
			sum->cost[side] += cost->value;
			sum->samples[side] += cost->samples;
		}
	for (uint32_t id = 0; id < tree->contexts.count; id++)
		state->shown_at[id] = id;
	vec_for_each(move, &stacks->moves) {
		struct series_sum *from = &totals[move->from];
		TRY(vec_push(&changes->moves,
			     (struct frame_move){ move->from,
						  move->to,
						  { from->cost[BASE], from->cost[TARGET] } }));
		state->shown_at[move->from] = move->to;
		series_sum_add(&totals[move->to], from);
		*from = (struct series_sum){ 0 };
	}
	for (size_t id = tree->contexts.count; id-- > 1;)
		series_sum_add(&totals[tree->contexts.at[id].parent], &totals[id]);
	return NULL;
}

static bool is_testable(const struct frame_judge *state, const int64_t cost[SIDES])
{
	if (!(state->quantum[BASE] > 0 && state->quantum[TARGET] > 0))
		return cost[BASE] || cost[TARGET];
	return fabs((double)cost[BASE]) / state->quantum[BASE] +
		       fabs((double)cost[TARGET]) / state->quantum[TARGET] >=
	       FEWEST_SAMPLES;
}

static bool is_same_cost(const int64_t a[SIDES], const int64_t b[SIDES])
{
	return a[BASE] == b[BASE] && a[TARGET] == b[TARGET];
}

/* *@test is the enclosing one, and becomes the new one. */
static struct perun_error *add_test(struct frame_judge *state, struct series_sum sum,
				    uint32_t *test)
{
	TRY(vec_push(&state->sums, sum));
	TRY(vec_push(&state->parents, *test));
	*test = (uint32_t)state->sums.count - 1;
	return NULL;
}

/* A chain of frames with the same cost is one test. */
static struct perun_error *choose_tests(struct frame_judge *state, const struct stack_diff *stacks)
{
	const node_vec *contexts = &state->tree->contexts;
	for (size_t id = 0; id < contexts->count; id++) {
		const struct series_sum *sum = &state->totals[id];
		uint32_t *test = &state->total_test[id];
		*test = id ? state->total_test[contexts->at[id].parent] : 0;
		state->is_tested[id] = !id || is_testable(state, sum->cost);
		if (!id ||
		    (state->is_tested[id] && !is_same_cost(sum->cost, state->sums.at[*test].cost)))
			TRY(add_test(state, *sum, test));
		state->self_test[id] = *test;
	}
	vec_for_each(trace, &stacks->traces) {
		uint32_t *test = &state->self_test[trace->position];
		if (is_testable(state, trace->self) &&
		    !is_same_cost(trace->self, state->sums.at[*test].cost))
			TRY(add_test(
				state,
				(struct series_sum){ { trace->self[BASE], trace->self[TARGET] } },
				test));
	}
	return NULL;
}

static struct perun_error *run_tests(const struct frame_judge *state, const function_row_vec *rows,
				     struct judgement *ret)
{
	AUTO_FREE uint32_t *of_base = NULL;
	AUTO_FREE uint32_t *of_target = NULL;
	TRY(ALLOCATE(of_base, state->metric->profiles[BASE]->nodes.count));
	TRY(ALLOCATE(of_target, state->metric->profiles[TARGET]->nodes.count));
	for (int side = BASE; side < SIDES; side++)
		vec_for_each(cost, &state->metric->of[side]->costs)
			(side == BASE ? of_base : of_target)[cost->place] =
				state->self_test[state->shown_at[state->tree->context_of
									 [side][cost->place]]];
	SCOPED(series) functions = { 0 };
	SCOPED(series) series = { .pace = &functions };
	TRY(series_of_rows(state->tree->overlay, state->metric, rows, &functions));
	struct subtrees subtrees = {
		state->sums.count, state->sums.at, state->parents.at, { of_base, of_target }
	};
	TRY(series_of_subtrees(state->metric, &subtrees, &series));
	return judge(state->metric, &series, ret);
}

static enum verdict without_test(const struct frame_judge *state, const int64_t cost[SIDES])
{
	return metric_change(state->metric, cost[BASE], cost[TARGET]) == 0 ? VERDICT_SAME
									   : VERDICT_UNCLEAR;
}

struct perun_error *judge_frames(const struct tree_union *tree, const struct metric_pair *metric,
				 const function_row_vec *rows, const struct stack_diff *stacks,
				 struct frame_changes *ret)
{
	size_t count = tree->contexts.count;
	SCOPED(frame_judge) state = { tree,
				      metric,
				      { metric_quantum(metric->of[BASE]),
					metric_quantum(metric->of[TARGET]) } };
	TRY(ALLOCATE(state.totals, count));
	TRY(ALLOCATE(state.shown_at, count));
	TRY(ALLOCATE(state.total_test, count));
	TRY(ALLOCATE(state.self_test, count));
	TRY(ALLOCATE(state.is_tested, count));
	TRY(add_up(&state, stacks, ret));
	TRY(choose_tests(&state, stacks));
	AUTO_FREE struct judgement *judgements = NULL;
	TRY(ALLOCATE(judgements, state.sums.count));
	TRY(run_tests(&state, rows, judgements));

	/* The root has the verdict that the whole metric has everywhere else. */
	TRY(judge_total(metric, judgements));
	TRY(vec_resize(&ret->marks, count));
	for (size_t id = 0; id < count; id++)
		ret->marks.at[id].total = state.is_tested[id]
						  ? judgements[state.total_test[id]].verdict
						  : without_test(&state, state.totals[id].cost);
	vec_for_each(trace, &stacks->traces) {
		struct frame_mark *mark = &ret->marks.at[trace->position];
		mark->self = is_testable(&state, trace->self)
				     ? judgements[state.self_test[trace->position]].verdict
				     : without_test(&state, trace->self);
		mark->kind = trace->kind == TRACE_SAME ? 0 : trace->kind + 1;
		uint32_t base = trace->context.node[BASE];
		if (trace->reasons)
			TRY(vec_push(&ret->pairings,
				     (struct frame_pairing){ trace->position,
							     base == NONE
								     ? trace->position
								     : tree->context_of[BASE][base],
							     trace->reasons }));
	}
	memcpy(ret->counts, stacks->counts, sizeof(ret->counts));
	return NULL;
}
