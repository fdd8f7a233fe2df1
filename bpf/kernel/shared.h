/* What the BPF programs and their loader both see. */
#pragma once

#include <linux/types.h>

enum probe_kind {
	/* These see a call and its return. */
	KIND_FENTRY,
	KIND_KPROBE,
	KIND_MULTI,
	KIND_SESSION,
	KIND_UPROBE,
	/* These see one instant. */
	KIND_TRACEPOINT,
	KIND_USDT,
	KIND_KERNEL_SITE,
	KIND_USER_SITE,
	PROBE_KINDS,
	KIND_INTERRUPT = PROBE_KINDS,
	KIND_MASK = 15,
};

/* A probe's cookie: its index, its kind, and for a tracepoint the size of its record. */
#define COOKIE(probe, kind, size) ((__u64)(probe) | (__u64)(kind) << 32 | (__u64)(size) << 48)
/* An fentry program is loaded once for each function, with the cookie in place of this. */
#define COOKIE_PLACEHOLDER 0x7065727563306f6bULL

enum {
	/* Probes that stand for the outermost frames. */
	PROBE_THREAD = 0x7ffffff0,
	PROBE_SOFTIRQ,
	PROBE_HARDIRQ,
	/*
	 * A probe of a link with many is known by the low half of its address, which is above
	 * these. The kernel's search for a cookie would make its cost depend on how many there are.
	 */
	LAST_PROBE_INDEX = 0x7fffffff,

	/* Bucket 0 is below 2^FIRST_LATENCY_BITS ns, each next is twice as wide, the last open. */
	LATENCY_BUCKETS = 30,
	FIRST_LATENCY_BITS = 6,

	NAME_BYTES = 16,
	MAX_PAYLOAD = 496,
	MAX_USDT_ARGUMENTS = 12,
};

/**
 * A calling context of one thread, which alone writes to it. Nodes lie in a table with open
 * addressing, and are known by 1 plus their slot.
 */
struct trace_node {
	/** The parent (for a thread, a serial number), then 1 plus the probe; 0 if free. */
	__u64 key;
	__u64 calls;
	__s64 on_cpu, blocked, waiting; /* self time */
	union {
		__u32 latency[LATENCY_BUCKETS];
		struct {
			__u32 pid, tid; /* in the loader's namespace; 0 if they have none there */
			char name[NAME_BYTES], process[NAME_BYTES];
		} thread;
	};
};

#define NODE_KEY(parent, probe) ((__u64)(parent) << 32 | ((probe) + 1))

enum trace_event_kind {
	TRACE_ENTER,
	TRACE_EXIT,
	TRACE_HIT, /* followed by a tracepoint's record, or by a USDT's arguments */
	TRACE_SLEEP,
	TRACE_PREEMPTED,
	TRACE_RESUME,
	TRACE_EVENT_KINDS,
};

/** The node says which thread and function it is, so a lost event cannot bend a stack. */
struct trace_event {
	__u64 time;
	__u32 node;
	__u16 kind, cpu;
};

enum trace_loss {
	LOSS_RETURN,
	LOSS_TREE,
	LOSS_DEPTH,
	LOSS_RING,
	LOSS_TASK,
	TRACE_LOSSES,
};

/** What a probe adds to the time between its two ends, and to that of the caller; in ns. */
struct probe_cost {
	__u32 inner, outer;
};

/** Which tasks to follow, with their descendants. The map "pids" has further processes. */
struct task_choice {
	__u32 at_exec; /* a process, from its next exec on */
	__u32 by_pid, all, loader;
	__u64 cgroup;
	char name[NAME_BYTES];
};

/** The loader reads and writes this while the programs run. */
struct trace_control {
	__u32 run; /* not 0 while tracing, and another number each time */
	__u32 keeps_events;
	struct task_choice choice;
	struct probe_cost costs[KIND_MASK + 1];
	/** By kind: where a function returns to once its return is hooked; 0 if that is unknown. */
	__u64 return_hooks[KIND_MASK + 1];

	__u64 losses[TRACE_LOSSES];
	__u64 threads;
	__u64 stopped_at;
	/* The loader, as the kernel knows it. */
	__u64 namespace;
	__u32 namespace_level, loader;
};
