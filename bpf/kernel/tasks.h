/* Which tasks are followed, and what they are called. */
#pragma once

#include "bpf/kernel/state.h"

static __always_inline const struct upid *number_at(const struct pid *pid, __u64 level)
{
	return (const void *)((const char *)pid + bpf_core_field_offset(pid->numbers) +
			      level * bpf_core_type_size(struct upid));
}

/* In the loader's namespace. */
static __always_inline __u32 id_of(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const struct upid *number = number_at(pid, control.namespace_level);
	__u32 id = (__u32)BPF_CORE_READ(number, nr);
	bool is_visible = BPF_CORE_READ(pid, level) >= control.namespace_level &&
			  (__u64)BPF_CORE_READ(number, ns) == control.namespace;
	return is_visible ? id : 0;
}

static __always_inline void note_loader(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	control.namespace_level = BPF_CORE_READ(pid, level);
	const struct upid *number = number_at(pid, control.namespace_level);
	control.namespace = (__u64)BPF_CORE_READ(number, ns);
	control.loader = (__u32)task->tgid;
}

static __always_inline void name_thread(struct trace_node *root, struct task_struct *task)
{
	bpf_probe_read_kernel(root->thread.name, NAME_BYTES, task->comm);
	bpf_probe_read_kernel(root->thread.process, NAME_BYTES, task->group_leader->comm);
}

static __always_inline bool is_in_cgroup(const struct task_struct *task, __u64 wanted)
{
	enum {
		DEEPEST_CGROUP = 32
	};
	const struct cgroup *group = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	for (int i = 0; group && i < DEEPEST_CGROUP; i++) {
		if (BPF_CORE_READ(group, kn, id) == wanted)
			return true;
		group = BPF_CORE_READ(group, self.parent, cgroup);
	}
	return false;
}

static __always_inline bool has_chosen_name(const struct task_struct *task)
{
	__u64 name[2] = { 0 };
	const __u64 *wanted = (const __u64 *)control.choice.name;
	bpf_probe_read_kernel_str(name, sizeof(name), task->group_leader->comm);
	return name[0] == wanted[0] && name[1] == wanted[1];
}

static __always_inline bool is_chosen(const struct task_struct *task)
{
	const struct task_choice *choice = &control.choice;
	if (!control.run)
		return false;
	if ((__u32)task->tgid == control.loader)
		return choice->loader;
	if (choice->all || (choice->name[0] && has_chosen_name(task)))
		return true;
	__u32 pid = choice->by_pid ? id_of(task->group_leader) : 0;
	if (pid && bpf_map_lookup_elem(&pids, &pid))
		return true;
	return choice->cgroup && is_in_cgroup(task, choice->cgroup);
}

static __always_inline void empty_stack(struct stack *stack)
{
	stack->top = stack->first;
	stack->node = stack->too_deep = 0;
}

static __always_inline void follow(struct task_struct *task)
{
	struct task_state *state =
		bpf_task_storage_get(&tasks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!state) {
		count_loss(LOSS_TASK);
		return;
	}
	__u32 first = 0;
	for (__u32 level = 0; level < LEVELS; level++) {
		struct stack *stack = &state->stacks[level];
		stack->level = level;
		stack->first = first;
		stack->end = first += level == IN_TASK	 ? TASK_FRAMES
				      : level == IN_SOFT ? SOFT_FRAMES
							 : HARD_FRAMES;
		empty_stack(stack);
	}
	state->root = 0;
	state->off_since = 0;
	state->run = control.run;
}

static __always_inline void follow_if_chosen(struct task_struct *task)
{
	if (!state_of(task) && is_chosen(task))
		follow(task);
}
