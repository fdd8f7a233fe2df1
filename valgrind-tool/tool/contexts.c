#include "tool.h"

struct context *all_contexts;

static struct map children; /* by parent and function */

static struct context *new_context(struct context *parent, const struct function *function)
{
	static uint32_t last_id;
	size_t counts = options.caches || options.branches ? METRICS : HEAP_PEAK;
	struct context *context =
		keep(offsetof(struct context, counts) + counts * sizeof(uint64_t));
	context->function = function;
	context->parent = parent;
	context->id = ++last_id;
	context->next = all_contexts;
	return all_contexts = context;
}

struct context *root_context(struct thread *thread, bool collects)
{
	struct context *root = new_context(NULL, NULL);
	root->thread = thread;
	root->collects = collects;
	return root;
}

struct context *context_child(struct context *parent, const struct function *function)
{
	struct context **place =
		(struct context **)map_place(&children, (uintptr_t)parent, (uintptr_t)function);
	if (LIKELY(*place))
		return *place;
	/* A call from inside what is collected stays inside. */
	for (struct context *above = parent; above && above->collects == parent->collects;
	     above = above->parent)
		if (above->function == function)
			return *place = above;
	*place = new_context(parent, function);
	(*place)->thread = parent->thread;
	(*place)->collects = parent->collects || function->starts_collecting;
	return *place;
}

struct context *context_below(struct context *root, struct context *context)
{
	static struct context **path;
	static size_t capacity;
	size_t depth = 0;
	for (; context->function && !context->function->region && context->moved_below != root;
	     context = context->parent) {
		GROW(path, depth, capacity);
		path[depth++] = context;
	}
	struct context *moved = context->moved_below == root ? context->moved : root;
	while (depth--) {
		path[depth]->moved = moved = context_child(moved, path[depth]->function);
		path[depth]->moved_below = root;
	}
	return moved;
}
