/*
 * Each thread's calling contexts. Time goes to the innermost one at each change, so a frame that
 * ends without a word, by longjmp() or an exception, only has to be taken off the stack.
 */
#include <sys/syscall.h>

#include "contrib/llvm/runtime/clock.h"
#include "contrib/llvm/runtime/index.h"

enum {
	MAX_FRAMES = 1 << 20,
	EVENTS_AT_ONCE = 1000,
	CLOCK_TRUSTED = 100000, /* nanoseconds */
};

struct context {
	struct indexed indexed;
	struct context *parent, *last_callee;
	uint64_t function; /* the module's slot, and its index there */
	struct tally_context *counts;
	uint32_t id, index, depth;
	bool has_events;
	/* The record is written to around its gate too. */
	const struct chunk *chunk;
	struct context *older;
};

struct frame {
	struct context *context;
	uintptr_t return_slot;
};

struct call_state {
	/** A signal handler that interrupts one of the hooks is not traced. */
	volatile bool is_busy;
	uint64_t depth;
	int64_t last_change;
	struct frame *frames; /* the first is the root */
	struct index *index;
	struct tally_event *next_event, *events_end;
	int64_t last_event, clock_offset, clock_set;
	struct tally_call_losses *losses;

	struct context root, truncated, *newest;

	uint64_t bytes, events;
	struct call_state *next;
};

static PER_THREAD struct call_state *calls;
static struct call_state *all_calls;
static int64_t resumed_at;

#define BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static void begin_records(struct call_state *state)
{
	state->losses = add_record(this_thread, TALLY_CALL_LOSSES, 0, sizeof(*state->losses));
	state->next_event = state->events_end = NULL;
	state->next = all_calls;
	all_calls = state;
}

static __attribute__((noinline)) struct call_state *begin_calls(void)
{
	struct runtime_lock lock;
	if (!lock_runtime(&lock))
		return NULL;
	struct call_state *state = this_thread->own[PRIMITIVE_CALLS];
	if (!state) {
		start_clock();
		state = this_thread->own[PRIMITIVE_CALLS] = keep(sizeof(*state));
		state->frames = map_private(MAX_FRAMES * sizeof(*state->frames));
		state->frames->context = &state->root;
		state->frames->return_slot = UINTPTR_MAX;
		state->root.counts = keep(sizeof(struct tally_context));
		state->truncated.id = TRUNCATED_CONTEXT;
		begin_records(state);
	}
	/* It may be that of a thread which has ended. */
	state->depth = 0;
	state->is_busy = false;
	calls = state;
	unlock_runtime(&lock);
	return state;
}

static struct tally_context *kept_counts(const struct context *context)
{
	return (void *)((char *)context->chunk->kept +
			((char *)context->counts - context->chunk->gated));
}

static void write_identity(const struct context *context)
{
	struct tally_context *kept = kept_counts(context);
	kept->function = context->index;
	kept->parent = context->parent->id;
	__atomic_store_n(&kept->id, context->id, __ATOMIC_RELEASE);
}

static const struct described_function *described(const struct module *module, uint32_t index)
{
	return (const struct described_function *)(module->description + 1) + index;
}

static struct context *find_context(const struct call_state *state, const struct context *parent,
				    uint64_t function)
{
	index_for_each(struct context, context, state->index, mix_words(function, parent->id))
		if (context->parent == parent && context->function == function)
			return context;
	return NULL;
}

/* NULL if the runtime itself has called the function. */
static __attribute__((noinline)) struct context *
callee_of(struct call_state *state, struct context *parent, struct module *module, uint32_t index)
{
	register_module(module);
	uint64_t function = (uint64_t)module->slot << 32 | index;
	struct context *context = find_context(state, parent, function);
	if (!context && (parent->depth == MAX_CONTEXT_DEPTH || state->bytes > MAX_CONTEXT_BYTES))
		context = find_context(state, parent = &state->truncated, function);
	struct runtime_lock lock;
	if (context || !module->slot || !lock_runtime(&lock))
		return context;
	size_t size = sizeof(struct tally_context) +
		      sizeof(uint64_t) * described(module, index)->counter_count;
	context = keep(sizeof(*context));
	*context = (struct context){
		{ mix_words(function, parent->id) },
		parent,
		.function = function,
		.counts = add_gated_record(this_thread, TALLY_CONTEXT, module->id, size),
		.id = state->newest ? state->newest->id + 1 : 1,
		.index = index,
		.depth = parent == &state->truncated ? MAX_CONTEXT_DEPTH : parent->depth + 1,
		.has_events = module->description->primitives & BIT(PRIMITIVE_EVENTS),
		.older = state->newest,
	};
	context->chunk = this_thread->gated_chunks;
	write_identity(context);
	index_add(&state->index, &context->indexed);
	state->newest = context;
	state->bytes += size + sizeof(*context);
	unlock_runtime(&lock);
	return context;
}

/* CLOCK_MONOTONIC at the last change. Reading that clock each time would double an event's cost. */
static int64_t event_time(struct call_state *state)
{
	if (UNLIKELY((uint64_t)(state->last_change - state->clock_set) > CLOCK_TRUSTED)) {
		state->clock_set = state->last_change;
		state->clock_offset = monotonic_offset();
	}
	return MAX(state->last_change + state->clock_offset, state->last_event);
}

static __attribute__((noinline)) bool begin_events(struct call_state *state, int64_t time)
{
	struct runtime_lock lock;
	state->events -= (uint64_t)(state->events_end - state->next_event);
	state->next_event = state->events_end;
	if (state->events >= MAX_CALL_EVENTS || !lock_runtime(&lock))
		return false;
	size_t room = MIN(EVENTS_AT_ONCE, MAX_CALL_EVENTS - state->events);
	struct tally_events *events = add_record(this_thread, TALLY_EVENTS, 0,
						 sizeof(*events) + room * sizeof(*events->at));
	state->last_event = events->start = time;
	state->next_event = events->at;
	state->events_end = events->at + room;
	state->events += room;
	unlock_runtime(&lock);
	return true;
}

static __attribute__((noinline)) void add_event(struct call_state *state,
						const struct context *context, bool is_exit)
{
	if (!perun_llvm_collecting)
		return;
	int64_t time = event_time(state);
	if (UNLIKELY(state->next_event == state->events_end ||
		     time - state->last_event > UINT32_MAX) &&
	    !begin_events(state, time)) {
		state->losses->events++;
		return;
	}
	struct tally_event *event = state->next_event++;
	event->delay = (uint32_t)(time - state->last_event);
	state->last_event = time;
	__atomic_store_n(&event->what, context->id << 1 | is_exit, __ATOMIC_RELEASE);
}

static inline int64_t time_since_change(const struct call_state *state, int64_t now)
{
	int64_t since = MAX(state->last_change, resumed_at);
	return MAX(now - since, 0);
}

static inline void begin_change(struct call_state *state)
{
	state->is_busy = true;
	BARRIER();
	int64_t now = quick_time();
	state->frames[state->depth].context->counts->time +=
		(uint64_t)time_since_change(state, now);
	state->last_change = now;
}

static inline void end_change(struct call_state *state)
{
	BARRIER();
	state->is_busy = false;
}

static inline void unwind(struct call_state *state, uint64_t depth)
{
	for (; state->depth > depth; state->depth--)
		if (UNLIKELY(state->frames[state->depth].context->has_events))
			add_event(state, state->frames[state->depth].context, true);
}

/* Frames below a new one on the same stack are gone: untraced code has caught for them. */
static __attribute__((noinline)) void drop_dead_frames(struct call_state *state,
						       uintptr_t return_slot)
{
	stack_t alternate = { 0 };
	syscall(SYS_sigaltstack, NULL, &alternate);
	uintptr_t lowest = alternate.ss_flags & SS_ONSTACK ? (uintptr_t)alternate.ss_sp : 0;
	uint64_t depth = state->depth;
	while (state->frames[depth].return_slot <= return_slot &&
	       state->frames[depth].return_slot >= lowest)
		depth--;
	unwind(state, depth);
}

static __attribute__((noinline)) struct entered miss_call(struct module *module, uint32_t index)
{
	const struct described_function *function = described(module, index);
	if (calls && perun_llvm_collecting)
		calls->losses->calls++;
	if (!function->counter_count)
		return (struct entered){ 0 };
	uint64_t *counters = perun_llvm_counters[module->slot];
	return (struct entered){ 0, (counters ? counters : perun_llvm_attach(module)) +
					    function->first_counter };
}

struct entered perun_llvm_enter(struct module *module, uint32_t index, uintptr_t return_slot)
{
	struct call_state *state = LIKELY(calls) ? calls : begin_calls();
	if (UNLIKELY(!state || state->is_busy || state->depth == MAX_FRAMES - 1))
		return miss_call(module, index);
	begin_change(state);
	if (UNLIKELY(state->frames[state->depth].return_slot <= return_slot))
		drop_dead_frames(state, return_slot);
	struct context *parent = state->frames[state->depth].context,
		       *context = parent->last_callee;
	uint64_t function = (uint64_t)module->slot << 32 | index;
	if (!context || context->function != function) {
		context = find_context(state, parent, function);
		parent->last_callee = context =
			LIKELY(context) ? context : callee_of(state, parent, module, index);
		if (UNLIKELY(!context)) {
			end_change(state);
			return miss_call(module, index);
		}
	}
	uint64_t depth = state->depth + 1;
	state->frames[depth] = (struct frame){ context, return_slot };
	BARRIER();
	state->depth = depth;
	context->counts->calls++;
	if (UNLIKELY(context->has_events))
		add_event(state, context, false);
	end_change(state);
	return (struct entered){ depth, context->counts->counters };
}

/* A @depth of 0 is that of a call that was missed. */
static inline void return_to(uint64_t depth, uint64_t frames_ended)
{
	struct call_state *state = calls;
	if (UNLIKELY(!depth || !state))
		return;
	if (UNLIKELY(depth > state->depth)) {
		state->losses->returns++;
		return;
	}
	begin_change(state);
	unwind(state, depth - frames_ended);
	end_change(state);
}

void perun_llvm_leave(uint64_t depth)
{
	return_to(depth, 1);
}

void perun_llvm_resume(uint64_t depth)
{
	return_to(depth, 0);
}

uint32_t current_context(void)
{
	return calls ? calls->frames[calls->depth].context->id : 0;
}

/* The frames that called exit() get their time, but no event, as they never returned. */
static __attribute__((destructor)) void end_calls(void)
{
	if (calls && !calls->is_busy)
		return_to(calls->depth, 0);
}

static void forked(struct thread_state *thread)
{
	struct call_state *state = thread ? thread->own[PRIMITIVE_CALLS] : NULL;
	all_calls = NULL;
	if (!state)
		return;
	begin_records(state);
	state->last_change = quick_time();
	for (const struct context *context = state->newest; context; context = context->older)
		write_identity(context);
}

/* A function may run across a pause without any call, and gets its time up to there. */
static void gated(void)
{
	int64_t now = quick_time();
	for (const struct call_state *state = all_calls; state && !perun_llvm_collecting;
	     state = state->next) {
		const struct context *context =
			state->frames[__atomic_load_n(&state->depth, __ATOMIC_ACQUIRE)].context;
		if (context->chunk)
			kept_counts(context)->time += (uint64_t)time_since_change(state, now);
	}
	resumed_at = all_calls ? now : 0;
}

const struct runtime_hooks call_hooks = { .forked = forked, .gated = gated };
