/* The few kernel fields that are read. CO-RE finds them in the running kernel. */
#pragma once

#include <stdbool.h>

#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	unsigned __state; /* NOLINT: the kernel's name */
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	char comm[16];
};

struct bpf_iter__task {
	struct task_struct *task;
};

struct pcpu_hot {
	int preempt_count;
};

#pragma clang attribute pop

enum {
	TASK_DEAD = 0x80,

	IN_SOFTIRQ = 0x100,
	HARDIRQ_MASK = 0xf0000,
	NMI_MASK = 0xf00000,
	/* What the kernel adds while it handles a breakpoint. */
	IN_BREAKPOINT = 0x110000,
};

/* Linux 6.2 to 6.14 have the second. */
extern const int __preempt_count __ksym __weak; /* NOLINT: the kernel's name */
extern const struct pcpu_hot pcpu_hot __ksym __weak;

static __always_inline __u32 preempt_count(void)
{
	if (&__preempt_count)
		return *(const __u32 *)bpf_this_cpu_ptr(&__preempt_count);
	if (&pcpu_hot)
		return (__u32)((const struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count;
	return 0;
}
