/* Rebuilds the tracer's tree: a call is below the innermost call of its thread that spans it. */
#include "formats/upstream_tally.h"

struct open_call {
	const struct traced_call *call;
	struct place place;
	int64_t in_callees;
};

static int callers_first(const void *left, const void *right)
{
	const struct traced_call *a = left, *b = right;
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return a->start != b->start ? COMPARE(a->start, b->start)
				    : COMPARE(b->duration, a->duration);
}

static bool spans(const struct traced_call *outer, const struct traced_call *inner)
{
	int64_t left = outer->duration - (inner->start - outer->start);
	return left > 0 && inner->duration <= left;
}

static struct perun_error *close_call(struct tally *tally, const struct open_call *open)
{
	const struct traced_call *call = open->call;
	TRY(tally_cost(tally, METRIC_TIME, open->place,
		       call->self >= 0 ? call->self : call->duration - open->in_callees));
	return tally_cost(tally, METRIC_CALLS, open->place, 1);
}

struct perun_error *tally_calls(struct tally *tally, traced_call_vec *calls)
{
	SCOPED_VEC VEC(struct open_call) stack = { 0 };
	vec_sort(calls, callers_first);
	vec_for_each(call, calls) {
		while (stack.count && (vec_last(&stack)->call->thread != call->thread ||
				       !spans(vec_last(&stack)->call, call)))
			TRY(close_call(tally, &stack.at[--stack.count]));
		if (stack.count == MAX_DEPTH)
			return stack_too_deep();
		struct open_call open = { call, { PERUN_ROOT, 0, call->thread }, 0 };
		if (stack.count) {
			struct open_call *caller = vec_last(&stack);
			/* Callees that overlap each other cannot take more than all of it. */
			caller->in_callees +=
				MIN(call->duration, caller->call->duration - caller->in_callees);
			open.place.node = caller->place.node;
		}
		TRY(builder_child(tally->builder, open.place.node, call->function,
				  &open.place.node));
		TRY(vec_push(&stack, open));
	}
	while (stack.count)
		TRY(close_call(tally, &stack.at[--stack.count]));
	return NULL;
}
