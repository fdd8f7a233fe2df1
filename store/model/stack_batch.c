#include "model/stack_batch.h"

void stack_batch_release(struct stack_batch *batch)
{
	vec_release(&batch->functions);
}

struct search {
	struct waiting_stack *stack;
	uint32_t hash;	    /* of the branch to look up */
	uint32_t candidate; /* the node that the look-up gave; unconfirmed */
};

static uint32_t next_function(const struct stack_batch *batch, const struct waiting_stack *stack)
{
	return batch->functions.at[stack->first + stack->left - 1];
}

/* Follow the nodes that lie in a row. False if the search is over. */
static bool run_to_branch(const struct stack_batch *batch, struct search *search)
{
	const node_vec *nodes = &batch->builder->profile->nodes;
	const uint32_t *functions = batch->functions.at + search->stack->first;
	uint32_t node = search->stack->sample.node, next = search->candidate;
	size_t left = search->stack->left;
	for (; left && next < nodes->count && nodes->at[next].parent == node &&
	       nodes->at[next].function == functions[left - 1];
	     left--)
		node = next++;
	bool stuck = node == search->stack->sample.node && node != PERUN_ROOT;
	search->stack->sample.node = node;
	search->stack->left = left;
	if (!left || stuck)
		return false;
	search->hash = hash_pair(node, functions[left - 1]);
	id_table_prefetch(&batch->builder->branches, search->hash);
	return true;
}

static bool look_up_branch(const struct stack_batch *batch, struct search *search)
{
	search->candidate = id_table_find(&batch->builder->branches, search->hash, id, true);
	if (search->candidate == NONE)
		return false;
	const struct node *node = &batch->builder->profile->nodes.at[search->candidate];
	__builtin_prefetch(node);
	__builtin_prefetch((const char *)node + 64);
	return true;
}

/* Take each stack as far as the tree has it. This is only a head start, so it may give up. */
static void search_together(struct stack_batch *batch)
{
	enum {
		MOST_ROUNDS = 32
	};
	struct search searches[STACK_BATCH_SIZE];
	size_t count = batch->count;
	struct search *active[STACK_BATCH_SIZE];
	for (size_t i = 0; i < count; i++) {
		searches[i] = (struct search){ &batch->stacks[i], .candidate = PERUN_ROOT + 1 };
		active[i] = &searches[i];
	}
	for (int round = 0; count && round < MOST_ROUNDS; round++) {
		size_t going = 0;
		for (size_t i = 0; i < count; i++) {
			active[going] = active[i];
			going += run_to_branch(batch, active[i]);
		}
		count = 0;
		for (size_t i = 0; i < going; i++) {
			active[count] = active[i];
			count += look_up_branch(batch, active[i]);
		}
	}
}

struct perun_error *stack_batch_flush(struct stack_batch *batch)
{
	search_together(batch);
	for (struct waiting_stack *stack = batch->stacks; stack < batch->stacks + batch->count;
	     stack++) {
		for (; stack->left; stack->left--)
			TRY(builder_child(batch->builder, stack->sample.node,
					  next_function(batch, stack), &stack->sample.node));
		TRY(builder_sample(batch->builder, &stack->sample, stack->timed));
	}
	batch->count = batch->functions.count = 0;
	return NULL;
}

struct perun_error *stack_batch_add(struct stack_batch *batch, const uint32_t *functions,
				    size_t depth, const struct sample *sample, bool timed)
{
	if (depth > MAX_DEPTH)
		return stack_too_deep();
	struct waiting_stack *stack = &batch->stacks[batch->count];
	*stack = (struct waiting_stack){ *sample, timed, batch->functions.count, depth };
	stack->sample.node = PERUN_ROOT;
	TRY(vec_reserve(&batch->functions, depth + 1));
	if (depth)
		memcpy(batch->functions.at + batch->functions.count, functions,
		       depth * sizeof(*functions));
	batch->functions.count += depth;
	return ++batch->count == STACK_BATCH_SIZE ? stack_batch_flush(batch) : NULL;
}
