/*
 * Both directions group the same stacks, frame by frame, from one end or the other. Only groups
 * that are heavy enough to be shown are split further, so a huge tree is never built whole.
 */
#include "engine/outline.h"

#include <math.h>

#include "base/sort.h"
#include "engine/diff.h"
#include "model/subtrees.h"

struct costly_stack {
	uint32_t leaf; /* a node of the union */
	int64_t self[SIDES];
};

/** A row that has yet to be written and split. */
struct group {
	struct outline_row row;
	double weight, order;
	size_t first, end; /* its stacks, among the cursors */
	uint32_t node;	   /* top-down: the node that it stands for */
};

struct outliner {
	const struct metric_pair *metric;
	const struct outline_options *options;
	node_vec nodes;			 /* the union of the trees, in preorder */
	uint32_t *subtree_end;		 /* top-down: the first node after each subtree */
	VEC(struct costly_stack) stacks; /* in preorder */
	/** Bottom-up, by stack: its next frame's function, and that node above the stack's index.
	 */
	VEC(struct keyed) cursors;
	VEC(struct group) pending;
	double min_weight;
	struct outline *result;
};

static void outliner_release(struct outliner *outliner)
{
	vec_release(&outliner->nodes);
	free(outliner->subtree_end);
	vec_release(&outliner->stacks);
	vec_release(&outliner->cursors);
	vec_release(&outliner->pending);
}

void outline_release(struct outline *outline)
{
	vec_release(&outline->rows);
}

static double weight_of(const struct outliner *outliner, const int64_t values[SIDES])
{
	const struct metric_pair *metric = outliner->metric;
	if (outliner->options->by_change)
		return fabs(metric_change(metric, values[BASE], values[TARGET]));
	return fabs(metric_mean(metric, BASE, values[BASE])) +
	       fabs(metric_mean(metric, TARGET, values[TARGET]));
}

static struct perun_error *unite(struct outliner *outliner, const struct overlay *overlay)
{
	SCOPED(tree_walk) walk = { 0 };
	SCOPED_VEC VEC(uint32_t) path = { 0 };
	TRY(tree_walk_start(&walk, overlay, outliner->metric));
	do {
		uint32_t node = (uint32_t)outliner->nodes.count;
		path.count = walk.depth;
		TRY(vec_push(&outliner->nodes,
			     (struct node){ walk.depth ? *vec_last(&path) : NONE, walk.function }));
		TRY(vec_push(&path, node));
		if (!walk.self[BASE] && !walk.self[TARGET])
			continue;
		TRY(vec_push(
			&outliner->stacks,
			(struct costly_stack){ node, { walk.self[BASE], walk.self[TARGET] } }));
	} while (tree_walk_next(&walk));
	return NULL;
}

/* Show a stack that was paired inexactly where its counterpart is. */
static struct perun_error *move_matched(struct outliner *outliner, const struct overlay *overlay)
{
	SCOPED(stack_diff) diff = { 0 };
	TRY(diff_stacks(overlay, outliner->metric, false, &diff));
	vec_for_each(move, &diff.moves) {
		struct costly_stack *from =
			&outliner->stacks
				 .at[vec_upper_bound(&outliner->stacks, leaf, move->from) - 1];
		struct costly_stack *to =
			&outliner->stacks
				 .at[vec_upper_bound(&outliner->stacks, leaf, move->to) - 1];
		for (int side = BASE; side < SIDES; side++) {
			to->self[side] += from->self[side];
			from->self[side] = 0;
		}
	}
	return NULL;
}

static void add_stack(const struct outliner *outliner, struct group *group,
		      const struct costly_stack *stack, bool ends_here)
{
	group->weight += weight_of(outliner, stack->self);
	for (int side = BASE; side < SIDES; side++) {
		group->row.total[side] += stack->self[side];
		group->row.self[side] += ends_here ? stack->self[side] : 0;
	}
}

static struct perun_error *offer(struct outliner *outliner, struct group *group)
{
	outliner->result->pruned |= group->weight > 0 && group->weight < outliner->min_weight;
	if (group->weight == 0 || group->weight < outliner->min_weight)
		return NULL;
	group->order = outliner->options->by_name ? 0 : weight_of(outliner, group->row.total);
	return vec_push(&outliner->pending, *group);
}

static struct perun_error *split_by_callee(struct outliner *outliner, const struct group *parent,
					   uint32_t depth)
{
	const struct costly_stack *stacks = outliner->stacks.at;
	const uint32_t *end = outliner->subtree_end;
	size_t at = parent->first;
	at += at < parent->end && stacks[at].leaf == parent->node;
	for (uint32_t child = parent->node + 1; child < end[parent->node]; child = end[child]) {
		struct group group = { .row = { .depth = depth,
						.function = outliner->nodes.at[child].function },
				       .first = at,
				       .node = child };
		for (; at < parent->end && stacks[at].leaf < end[child]; at++)
			add_stack(outliner, &group, &stacks[at], stacks[at].leaf == child);
		group.end = at;
		TRY(offer(outliner, &group));
	}
	return NULL;
}

static struct perun_error *split_by_caller(struct outliner *outliner, const struct group *parent,
					   uint32_t depth)
{
	struct keyed *cursors = outliner->cursors.at;
	const struct node *nodes = outliner->nodes.at;
	for (size_t i = parent->first; i < parent->end; i++) {
		uint32_t stack = (uint32_t)cursors[i].payload;
		uint32_t node = depth ? nodes[cursors[i].payload >> 32].parent
				      : outliner->stacks.at[i].leaf;
		cursors[i] = (struct keyed){ nodes[node].function,
					     (uint64_t)node << 32 | (depth ? stack : i) };
	}
	if (parent->end > parent->first)
		TRY(sort_keyed(cursors + parent->first, parent->end - parent->first));
	/* Stacks that have reached the root sort last. */
	for (size_t at = parent->first; at < parent->end && cursors[at].key != NONE;) {
		struct group group = { .row = { .depth = depth,
						.function = (uint32_t)cursors[at].key },
				       .first = at };
		for (; at < parent->end && cursors[at].key == group.row.function; at++)
			add_stack(outliner, &group,
				  &outliner->stacks.at[(uint32_t)cursors[at].payload], !depth);
		group.end = at;
		TRY(offer(outliner, &group));
	}
	return NULL;
}

/* The pending groups are a stack, so the one to show first goes last. */
static int compare_groups(const void *first, const void *second)
{
	const struct group *a = first, *b = second;
	int order = COMPARE(a->order, b->order);
	return order ? order : COMPARE(b->row.function, a->row.function);
}

static struct perun_error *split(struct outliner *outliner, const struct group *group,
				 uint32_t depth)
{
	size_t before = outliner->pending.count;
	TRY(outliner->options->bottom_up ? split_by_caller(outliner, group, depth)
					 : split_by_callee(outliner, group, depth));
	if (outliner->pending.count > before)
		qsort(outliner->pending.at + before, outliner->pending.count - before,
		      sizeof(struct group), compare_groups);
	return NULL;
}

struct perun_error *outline_build(const struct overlay *overlay, const struct metric_pair *metric,
				  const struct outline_options *options, struct outline *ret)
{
	SCOPED(outliner) outliner = { .metric = metric, .options = options, .result = ret };
	TRY(unite(&outliner, overlay));
	if (overlay->matches_traces)
		TRY(move_matched(&outliner, overlay));
	vec_for_each(stack, &outliner.stacks)
		outliner.min_weight += weight_of(&outliner, stack->self) * options->min_share;
	TRY(options->bottom_up ? vec_resize(&outliner.cursors, outliner.stacks.count)
			       : subtree_ends(&outliner.nodes, &outliner.subtree_end));
	TRY(split(&outliner, &(struct group){ .end = outliner.stacks.count }, 0));
	while (outliner.pending.count) {
		struct group group = outliner.pending.at[--outliner.pending.count];
		TRY(vec_push(&ret->rows, group.row));
		ret->depth = MAX(ret->depth, group.row.depth + 1);
		TRY(split(&outliner, &group, group.row.depth + 1));
	}
	return NULL;
}
