/*
 * Shadow stacks and the tree. At each event, the time since the last goes to the top frame's node.
 * Loops are in functions of their own, which the verifier checks once and not for each path.
 */
#pragma once

#include "bpf/kernel/tasks.h"

enum {
	MOST_COLLISIONS = 24,
	MOST_USER_FRAMES = 64, /* the kernel hooks no more returns than that */
	/* A stack pointer that is higher by more is on another stack. */
	KERNEL_STACK_REACH = 8 << 10,
};

#define USER_HEIGHT (1ULL << 63)

/* A callee is never higher than its caller, also where user code enters the kernel. */
static __always_inline __u64 height_of(__u64 stack_pointer)
{
	return stack_pointer ^ USER_HEIGHT;
}

/* Without branches, which the verifier would follow one by one. */
static __always_inline struct stack *stack_for(struct task_state *state, __u32 count)
{
	__u64 level =
		(((count & HARDIRQ_MASK) + HARDIRQ_MASK) >> 19 & 2) | (count / IN_SOFTIRQ & 1);
	asm volatile("" : "+r"(level));
	return &state->stacks[level % LEVELS];
}

static __always_inline __u32 bucket_of(__s64 latency)
{
	__u64 rest = (__u64)(latency & ~(latency >> 63)) >> (FIRST_LATENCY_BITS - 1), bucket = 0;
#pragma unroll
	for (__u64 bits = 16; bits; bits /= 2) {
		__u64 sign = -(rest >> bits);
		asm volatile("" : "+r"(sign));
		bucket += (sign >> 63) * bits;
		rest >>= (sign >> 63) * bits;
	}
	asm volatile("" : "+r"(bucket));
	return bucket < LATENCY_BUCKETS ? (__u32)bucket : LATENCY_BUCKETS - 1;
}

/** Find or claim the node with @key; 0 if the table is full there. */
__noinline int find_node(__u64 key)
{
	__u32 slot = (__u32)(key * 0x9e3779b97f4a7c15ULL >> 32);
	for (__u32 step = 1; step <= MOST_COLLISIONS; step++) {
		slot &= node_mask;
		struct trace_node *node = node_at(slot + 1);
		if (!node)
			break;
		if (node->key == key || !__sync_val_compare_and_swap(&node->key, 0, key))
			return (int)slot + 1;
		slot += step;
	}
	return 0;
}

__noinline int make_root(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int id = find_node(NODE_KEY(__sync_fetch_and_add(&control.threads, 1), PROBE_THREAD));
	struct trace_node *root = node_at((__u32)id);
	if (root) {
		root->thread.pid = id_of(task->group_leader);
		root->thread.tid = id_of(task);
		name_thread(root, task);
	}
	return id;
}

/** The node for a call of @probe from the top frame. */
static __always_inline __u32 callee_node(struct task_state *state, const struct stack *stack,
					 __u32 probe)
{
	__u32 parent = stack->node;
	if (stack->top == stack->first) {
		if (!state->root) {
			__u32 root = (__u32)make_root();
			/* An interrupt may have made one meanwhile. */
			if (!state->root)
				state->root = root;
		}
		parent = state->root;
		if (parent && stack->level != IN_TASK)
			parent = (__u32)find_node(NODE_KEY(
				parent, stack->level == IN_SOFT ? PROBE_SOFTIRQ : PROBE_HARDIRQ));
		if (probe == PROBE_SOFTIRQ)
			return parent;
	}
	return parent ? (__u32)find_node(NODE_KEY(parent, probe)) : 0;
}

/** Give the time up to @now to the top frame, and take it from those that it has interrupted. */
static __always_inline void charge(struct task_state *state, struct stack *stack, __u64 now,
				   __u64 stolen)
{
	__s64 time = (__s64)(now - stolen - stack->charged);
	struct trace_node *node = node_at(stack->node);
	stack->charged = now - stolen;
	if (!node)
		return;
	node->on_cpu += time;
	if (stack->level == IN_TASK)
		return;
	__sync_fetch_and_add(&state->stacks[IN_TASK].stolen, time);
	if (stack->level == IN_HARD_OVER_SOFT)
		state->stacks[IN_SOFT].stolen += (__u64)time;
}

static __always_inline __u64 charge_now(struct task_state *state, struct stack *stack)
{
	const volatile __u64 *stolen = &stack->stolen;
	__u64 before = *stolen, now = bpf_ktime_get_ns();
	if (*stolen != before) {
		before = *stolen;
		now = bpf_ktime_get_ns();
	}
	charge(state, stack, now, before);
	return now;
}

/** The frame that is @below frames under the top one, or NULL. */
static __always_inline struct frame *frame_at(struct task_state *state, const struct stack *stack,
					      __u32 below)
{
	__u64 at = stack->top - 1 - below;
	asm volatile("" : "+r"(at));
	return at < FRAMES && at >= stack->first ? &state->frames[at] : NULL;
}

static __always_inline void pop(struct task_state *state, struct stack *stack, __u32 count)
{
	stack->top -= count;
	stack->too_deep = 0;
	const struct frame *top = frame_at(state, stack, 0);
	stack->node = top ? top->node : 0;
}

static __always_inline bool is_stale(const struct frame *frame, __u64 height)
{
	return frame && frame->height < height &&
	       (height >= USER_HEIGHT || height - frame->height <= KERNEL_STACK_REACH);
}

/** How many frames are over the first that is not below @height; or, if that is 0, of @probe. */
__noinline int frames_over(__u32 level, __u64 height, __u32 probe)
{
	struct task_state *state = state_of(bpf_get_current_task_btf());
	for (__u32 count = 0; state && level < LEVELS && count <= TASK_FRAMES; count++) {
		const struct frame *frame = frame_at(state, &state->stacks[level], count);
		if (height ? !is_stale(frame, height) : frame && frame->probe == probe)
			return (int)count;
		if (!frame)
			break;
	}
	return -1;
}

static __always_inline void drop(struct task_state *state, struct stack *stack, int count)
{
	if (count <= 0)
		return;
	__sync_fetch_and_add(&control.losses[LOSS_RETURN], count);
	pop(state, stack, (__u32)count);
}

/* Frames that the machine's stack has left behind have lost their returns. */
static __always_inline void drop_stale(struct task_state *state, struct stack *stack, __u64 height)
{
	if (is_stale(frame_at(state, stack, 0), height))
		drop(state, stack, frames_over(stack->level, height, 0));
}

/** Count a call that gets no frame, and give its node. */
static __always_inline __u32 count_call(struct task_state *state, struct stack *stack, __u32 probe)
{
	__u32 id = callee_node(state, stack, probe);
	struct trace_node *node = node_at(id);
	if (node)
		node->calls++;
	else
		count_loss(LOSS_TREE);
	return id;
}

/** @lowest is the lowest height at which the function is known to have returned. */
static __always_inline void enter(struct task_state *state, struct stack *stack, __u64 cookie,
				  __u64 height, __u64 lowest)
{
	__u64 now = charge_now(state, stack);
	drop_stale(state, stack, height);
	__u64 at = stack->top;
	bool has_no_return = (cookie >> 32 & KIND_MASK) == KIND_UPROBE && at >= MOST_USER_FRAMES;
	if (has_no_return || at >= stack->end || at >= FRAMES) {
		stack->too_deep += !has_no_return;
		count_loss(LOSS_DEPTH);
		return;
	}
	__u32 node = count_call(state, stack, (__u32)cookie);
	state->frames[at] = (struct frame){ lowest - 1, now - stack->paid, (__u32)cookie, node };
	stack->node = node;
	stack->top++;
	emit(now, node, TRACE_ENTER);
}

/* A return without a frame is of a call from before the task was followed. */
static __always_inline void leave(struct task_state *state, struct stack *stack, __u64 cookie)
{
	if (stack->too_deep) {
		stack->too_deep--;
		return;
	}
	__u64 now = charge_now(state, stack);
	const struct frame *frame = frame_at(state, stack, 0);
	if (frame && frame->probe != (__u32)cookie) {
		drop(state, stack, frames_over(stack->level, 0, (__u32)cookie));
		frame = frame_at(state, stack, 0);
	}
	if (!frame || frame->probe != (__u32)cookie)
		return;
	const struct probe_cost *cost = &control.costs[cookie >> 32 & KIND_MASK];
	struct trace_node *node = node_at(frame->node);
	if (node)
		node->latency[bucket_of((__s64)(now - stack->paid - cost->inner - frame->start))]++;
	stack->paid += cost->inner + cost->outer;
	emit(now, frame->node, TRACE_EXIT);
	pop(state, stack, 1);
}

/** Give the time since it left the CPU to the top frame of the task. An idle task never waits. */
static __always_inline void end_wait(struct task_state *state, __u64 now, bool is_idle)
{
	struct stack *stack = &state->stacks[IN_TASK];
	struct trace_node *node = node_at(stack->node);
	__u64 woken = state->runnable_since ? state->runnable_since : now;
	if (node && !is_idle) {
		node->blocked += (__s64)(woken - state->off_since);
		node->waiting += (__s64)(now - woken);
	}
	stack->stolen += now - state->off_since;
	state->off_since = 0;
}

/** End all calls of the task, which will not be seen to return. */
static __always_inline void settle(struct task_state *state, __u64 now)
{
	struct stack *stack = &state->stacks[IN_TASK];
	if (state->off_since)
		end_wait(state, now, false);
	charge(state, stack, now, stack->stolen);
	empty_stack(stack);
}
