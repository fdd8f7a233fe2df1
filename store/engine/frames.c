#include "engine/frames.h"

#include <math.h>

static void tree_union_release(struct tree_union *tree)
{
	vec_release(&tree->contexts);
	free(tree->context_of[BASE]);
	free(tree->context_of[TARGET]);
}

void frames_release(struct frames *frames)
{
	vec_for_each(changes, &frames->changes) {
		vec_release(&changes->marks);
		vec_release(&changes->moves);
		vec_release(&changes->pairings);
	}
	vec_release(&frames->changes);
	vec_release(&frames->all);
	free(frames->frame_of[BASE]);
	free(frames->frame_of[TARGET]);
}

static struct perun_error *unite(struct tree_union *tree)
{
	const struct overlay *overlay = tree->overlay;
	SCOPED(tree_walk) walk = { 0 };
	for (int side = BASE; side < overlay_sides(overlay); side++)
		TRY(ALLOCATE(tree->context_of[side], overlay->profiles[side]->nodes.count));
	TRY(tree_walk_start(&walk, overlay, overlay->metrics.at));
	TRY(vec_push(&tree->contexts, (struct node){ NONE, NONE }));
	while (tree_walk_next(&walk)) {
		struct node context = { .function = walk.function };
		for (int side = BASE; side < SIDES; side++) {
			uint32_t node = walk.at.node[side];
			if (node == NONE)
				continue;
			context.parent = tree->context_of[side][walk.nodes[side][node].parent];
			tree->context_of[side][node] = (uint32_t)tree->contexts.count;
		}
		TRY(vec_push(&tree->contexts, context));
	}
	return NULL;
}

/* A context weighs its share of each cost and of each change. One that must stay is infinite. */

static void weigh_costs(const struct tree_union *tree, const struct metric *metric, enum side side,
			float *weights)
{
	double whole = 0;
	vec_for_each(cost, &metric->costs)
		whole += fabs((double)cost->value);
	vec_for_each(cost, &metric->costs)
		if (cost->value)
			weights[tree->context_of[side][cost->place]] +=
				(float)(fabs((double)cost->value) / whole);
}

static struct perun_error *weigh_changes(const struct tree_union *tree,
					 const struct metric_pair *metric,
					 const function_row_vec *rows,
					 const struct stack_diff *stacks,
					 const struct frame_changes *changes, float *weights)
{
	/* A function that has changed keeps at least the stack in which it has changed most. */
	AUTO_FREE bool *needs_stack = NULL;
	TRY(ALLOCATE(needs_stack, rows->count));
	vec_for_each(row, rows)
		needs_stack[row->function] = is_significant(row->judgement.verdict);

	double whole = 0;
	vec_for_each(trace, &stacks->traces)
		whole += fabs(metric_change(metric, trace->self[BASE], trace->self[TARGET]));
	vec_for_each(trace, &stacks->traces) {
		uint32_t function = tree->contexts.at[trace->position].function;
		double change = fabs(metric_change(metric, trace->self[BASE], trace->self[TARGET]));
		weights[trace->position] += change > 0 ? (float)(change / whole) : 0;
		if (function != NONE && needs_stack[function]) {
			weights[trace->position] = INFINITY;
			needs_stack[function] = false;
		}
	}
	for (size_t id = 0; id < changes->marks.count; id++)
		if (is_significant(changes->marks.at[id].total) ||
		    is_significant(changes->marks.at[id].self))
			weights[id] = INFINITY;
	vec_for_each(pairing, &changes->pairings)
		weights[pairing->base] = fmaxf(weights[pairing->base], weights[pairing->frame]);
	return NULL;
}

enum {
	DROPPED_BITS = 15,
	GRADES = 1 << (31 - DROPPED_BITS),
};

/* Weights in the same order, to half a percent. */
static uint32_t grade_of(float weight)
{
	uint32_t bits;
	memcpy(&bits, &weight, sizeof(bits));
	return bits >> DROPPED_BITS;
}

/* The lowest grade that fits. A caller weighs no less than its callees, so a tree remains. */
static struct perun_error *find_cut(const node_vec *contexts, float *weights, size_t limit,
				    uint32_t *ret)
{
	AUTO_FREE uint32_t *counts = NULL;
	TRY(ALLOCATE(counts, GRADES));
	weights[PERUN_ROOT] = INFINITY;
	for (size_t id = contexts->count; id-- > 1;) {
		weights[contexts->at[id].parent] += weights[id];
		counts[grade_of(weights[id])]++;
	}
	*ret = grade_of(INFINITY);
	for (size_t kept = counts[*ret]; *ret && kept + counts[*ret - 1] <= limit;)
		kept += counts[--*ret];
	return NULL;
}

/* Without @weights, all are kept. */
static struct perun_error *number_frames(const node_vec *contexts, const float *weights,
					 uint32_t cut, uint32_t *frame_of, struct frames *frames)
{
	AUTO_FREE bool *has_cut_callee = NULL;
	TRY(ALLOCATE(has_cut_callee, contexts->count));
	for (size_t id = 1; weights && id < contexts->count; id++)
		has_cut_callee[contexts->at[id].parent] |= grade_of(weights[id]) < cut;
	for (size_t id = 0; id < contexts->count; id++) {
		uint32_t above = id ? frame_of[contexts->at[id].parent] : 0;
		if (weights && grade_of(weights[id]) < cut) {
			frame_of[id] = above + (frames->all.at[above].function != LEFT_OUT);
			frames->left_out++;
			continue;
		}
		struct frame frame = { id ? frames->all.at[above].depth + 1 : 0,
				       contexts->at[id].function };
		frame_of[id] = (uint32_t)frames->all.count;
		TRY(vec_push(&frames->all, frame));
		if (has_cut_callee[id])
			TRY(vec_push(&frames->all, (struct frame){ frame.depth + 1, LEFT_OUT }));
	}
	return NULL;
}

static struct perun_error *renumber(struct frame_changes *changes, const uint32_t *frame_of,
				    const struct frames *frames)
{
	SCOPED_VEC VEC(struct frame_mark) marks = { 0 };
	TRY(vec_resize(&marks, frames->all.count));
	for (size_t id = 0; id < changes->marks.count; id++)
		if (frames->all.at[frame_of[id]].function != LEFT_OUT)
			marks.at[frame_of[id]] = changes->marks.at[id];
	vec_release(&changes->marks);
	TRY(vec_append(&changes->marks, marks.at, marks.count));
	vec_for_each(move, &changes->moves) {
		move->from = frame_of[move->from];
		move->to = frame_of[move->to];
	}
	size_t kept = 0;
	vec_for_each(pairing, &changes->pairings)
		if (frames->all.at[frame_of[pairing->frame]].function != LEFT_OUT)
			changes->pairings.at[kept++] =
				(struct frame_pairing){ frame_of[pairing->frame],
							frame_of[pairing->base], pairing->reasons };
	changes->pairings.count = kept;
	return NULL;
}

static struct perun_error *examine(const struct tree_union *tree, const struct metric_pair *metric,
				   const function_row_vec *rows, float *weights,
				   struct frame_changes *changes)
{
	for (int side = BASE; weights && side < overlay_sides(tree->overlay); side++)
		weigh_costs(tree, metric->of[side], (enum side)side, weights);
	if (!changes)
		return NULL;
	SCOPED(stack_diff) stacks = { 0 };
	TRY(diff_stacks(tree->overlay, metric, true, &stacks));
	TRY(judge_frames(tree, metric, rows, &stacks, changes));
	return weights ? weigh_changes(tree, metric, rows, &stacks, changes, weights) : NULL;
}

struct perun_error *frames_build(const struct overlay *overlay, const function_row_vec *rankings,
				 size_t limit, struct frames *ret)
{
	SCOPED(tree_union) tree = { overlay };
	AUTO_FREE float *weights = NULL;
	TRY(unite(&tree));
	ret->contexts = tree.contexts.count - 1;
	if (ret->contexts > limit)
		TRY(ALLOCATE(weights, tree.contexts.count));
	TRY(vec_resize(&ret->changes, overlay->profiles[TARGET] ? overlay->metrics.count : 0));
	for (size_t i = 0; i < overlay->metrics.count; i++)
		if (metric_pair_has_stacks(&overlay->metrics.at[i]))
			TRY(examine(&tree, &overlay->metrics.at[i], &rankings[i], weights,
				    ret->changes.count ? &ret->changes.at[i] : NULL));

	uint32_t cut = 0;
	AUTO_FREE uint32_t *frame_of = NULL;
	if (weights)
		TRY(find_cut(&tree.contexts, weights, limit, &cut));
	TRY(ALLOCATE(frame_of, tree.contexts.count));
	TRY(number_frames(&tree.contexts, weights, cut, frame_of, ret));
	vec_for_each(changes, &ret->changes)
		if (changes->marks.count)
			TRY(renumber(changes, frame_of, ret));
	for (int side = BASE; side < overlay_sides(overlay); side++) {
		ret->frame_of[side] = TAKE(tree.context_of[side]);
		for (size_t node = 0; node < overlay->profiles[side]->nodes.count; node++)
			ret->frame_of[side][node] = frame_of[ret->frame_of[side][node]];
	}
	return NULL;
}
