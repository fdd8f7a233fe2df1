/* The maps, and what is kept for each task. */
#pragma once

#include "bpf/kernel/shared.h"
#include "bpf/kernel/types.h"

/* Each has a shadow stack of its own, so an interrupt never finds one half updated. */
enum level {
	IN_TASK,
	IN_SOFT,
	IN_HARD,
	IN_HARD_OVER_SOFT,
	LEVELS,
};

enum {
	TASK_FRAMES = 96,
	SOFT_FRAMES = 48,
	HARD_FRAMES = 24,
	FRAMES = TASK_FRAMES + SOFT_FRAMES + 2 * HARD_FRAMES,
};

struct frame {
	__u64 height; /* of the machine's stack; see height_of() */
	__u64 start;  /* on a clock that stands still while probes run */
	__u32 probe, node;
};

struct stack {
	__u32 first, end, top; /* frames; it is empty if top is first */
	__u32 node;	       /* that gets the time; 0 for none */
	__u32 too_deep;	       /* open calls that have no frame */
	__u32 level;
	__u64 stolen;  /* by interrupts and by other tasks */
	__u64 charged; /* up to when, on a clock without that */
	__u64 paid;    /* for probes */
};

struct task_state {
	__u32 run; /* the task is followed if this is that of the control */
	__u32 root;
	__u64 off_since, runnable_since;
	struct stack stacks[LEVELS];
	struct frame frames[FRAMES];
};

struct trace_control control;
const volatile __u32 node_mask;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_state);
} tasks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct trace_node));
} nodes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u32);
} pids SEC(".maps");

static __always_inline void count_loss(enum trace_loss loss)
{
	__sync_fetch_and_add(&control.losses[loss], 1);
}

/** NULL unless @task is followed. */
static __always_inline struct task_state *state_of(struct task_struct *task)
{
	__u32 run = control.run;
	struct task_state *state = run ? bpf_task_storage_get(&tasks, task, NULL, 0) : NULL;
	return state && state->run == run ? state : NULL;
}

/** NULL for node 0. */
static __always_inline struct trace_node *node_at(__u32 id)
{
	__u32 slot = id - 1;
	return bpf_map_lookup_elem(&nodes, &slot);
}

/* Waking the reader would be an interrupt in the middle of what is measured, so it polls. */
static __always_inline struct trace_event *begin_event(__u64 time, __u32 node, __u16 kind,
						       const __u32 payload)
{
	if (!control.keeps_events || !node)
		return NULL;
	struct trace_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event) + payload, 0);
	if (!event) {
		count_loss(LOSS_RING);
		return NULL;
	}
	*event = (struct trace_event){ time, node, kind, (__u16)bpf_get_smp_processor_id() };
	return event;
}

static __always_inline void end_event(struct trace_event *event)
{
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void emit(__u64 time, __u32 node, __u16 kind)
{
	struct trace_event *event = begin_event(time, node, kind, 0);
	if (event)
		end_event(event);
}
