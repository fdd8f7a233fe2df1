/* A program for each kind of probe, and those that follow tasks. The loader picks which to load. */
#include "bpf/kernel/calls.h"

#include <bpf/usdt.bpf.h>

char program_license[] SEC("license") = "GPL";

extern bool bpf_session_is_return(void) __ksym __weak;

/** Set @state and @stack, or return @otherwise if the current task is not followed. */
#define CURRENT(state, stack, count, otherwise)                          \
	struct task_state *state = state_of(bpf_get_current_task_btf()); \
	if (!(state))                                                    \
		return otherwise;                                        \
	__u32 preemption = count;                                        \
	if (preemption & NMI_MASK)                                       \
		return otherwise;                                        \
	struct stack *stack = stack_for(state, preemption)

static __always_inline __u64 patched_cookie(void)
{
	__u64 cookie;
	asm volatile("%0 = %1 ll" : "=r"(cookie) : "i"(COOKIE_PLACEHOLDER));
	return cookie;
}

/* The context is in the trampoline's frame, which stays on the stack during the call. */
SEC("?fentry")
int on_fentry(void *context)
{
	CURRENT(state, stack, preempt_count(), 0);
	__u64 address = 0;
	bpf_probe_read_kernel(&address, sizeof(address), &context);
	enter(state, stack, patched_cookie(), height_of(address), height_of(address));
	return 0;
}

SEC("?fexit")
int on_fexit(void *context)
{
	CURRENT(state, stack, preempt_count(), 0);
	leave(state, stack, patched_cookie());
	return 0;
}

static __always_inline __u64 cookie_by_address(struct pt_regs *registers, enum probe_kind kind)
{
	return COOKIE((__u32)bpf_get_func_ip(registers), kind, 0);
}

/* A tail call is as high as its caller. */
static __always_inline void enter_at(struct task_state *state, struct stack *stack, __u64 cookie,
				     const struct pt_regs *registers)
{
	__u64 height = height_of(PT_REGS_SP(registers));
	enter(state, stack, cookie, height, height + 1);
}

/*
 * Return hooks come from a pool that all tasks share. A call that has got none would leave a frame
 * behind, so it is only counted.
 */
static __always_inline int enter_if_hooked(struct pt_regs *registers, bool is_multi)
{
	CURRENT(state, stack, preempt_count(), 0);
	__u64 cookie = is_multi ? cookie_by_address(registers, KIND_MULTI)
				: bpf_get_attach_cookie(registers);
	__u64 hook = control.return_hooks[cookie >> 32 & KIND_MASK], returns_to = 0;
	if (hook)
		bpf_probe_read_kernel(&returns_to, sizeof(returns_to),
				      (const void *)PT_REGS_SP(registers));
	if (returns_to == hook) {
		enter_at(state, stack, cookie, registers);
	} else {
		count_call(state, stack, (__u32)cookie);
		count_loss(LOSS_RETURN);
	}
	return 0;
}

/* These two serve uprobes too. */
SEC("?kprobe")
int on_kprobe(struct pt_regs *registers)
{
	return enter_if_hooked(registers, false);
}

SEC("?kretprobe")
int on_kretprobe(struct pt_regs *registers)
{
	CURRENT(state, stack, preempt_count(), 0);
	__u64 cookie = bpf_get_attach_cookie(registers);
	/* After a longjmp, the frames on top may be of this very function. */
	if ((cookie >> 32 & KIND_MASK) == KIND_UPROBE)
		drop_stale(state, stack, height_of(PT_REGS_SP(registers) - sizeof(long)));
	leave(state, stack, cookie);
	return 0;
}

SEC("?kprobe.multi")
int on_multi_entry(struct pt_regs *registers)
{
	return enter_if_hooked(registers, true);
}

SEC("?kretprobe.multi")
int on_multi_return(struct pt_regs *registers)
{
	CURRENT(state, stack, preempt_count(), 0);
	leave(state, stack, cookie_by_address(registers, KIND_MULTI));
	return 0;
}

/* Returning 1 spares other tasks the return hook. */
SEC("?kprobe")
int on_session(struct pt_regs *registers)
{
	CURRENT(state, stack, preempt_count(), 1);
	__u64 cookie = cookie_by_address(registers, KIND_SESSION);
	if (bpf_session_is_return())
		leave(state, stack, cookie);
	else
		enter_at(state, stack, cookie, registers);
	return 0;
}

static __always_inline __u32 hit(struct task_state *state, struct stack *stack, __u64 cookie)
{
	stack->paid += control.costs[cookie >> 32 & KIND_MASK].outer;
	return count_call(state, stack, (__u32)cookie);
}

static __always_inline __u32 outside_breakpoint(__u32 count)
{
	return count & NMI_MASK ? count - IN_BREAKPOINT : count;
}

/* Where a function was inlined. */
SEC("?kprobe")
int on_site(struct pt_regs *registers)
{
	CURRENT(state, stack, outside_breakpoint(preempt_count()), 0);
	emit(bpf_ktime_get_ns(), hit(state, stack, bpf_get_attach_cookie(registers)), TRACE_HIT);
	return 0;
}

/* Returning 0 would hide the event from perf. */
SEC("?tracepoint")
int on_tracepoint(void *record)
{
	enum {
		SMALL_PAYLOAD = 64
	};
	CURRENT(state, stack, preempt_count(), 1);
	__u64 cookie = bpf_get_attach_cookie(record), now = bpf_ktime_get_ns();
	__u32 node = hit(state, stack, cookie);
	struct trace_event *event = NULL;
	if (cookie >> 48 <= SMALL_PAYLOAD) {
		if ((event = begin_event(now, node, TRACE_HIT, SMALL_PAYLOAD)))
			bpf_probe_read_kernel(event + 1, SMALL_PAYLOAD, record);
	} else if ((event = begin_event(now, node, TRACE_HIT, MAX_PAYLOAD))) {
		bpf_probe_read_kernel(event + 1, MAX_PAYLOAD, record);
	}
	if (event)
		end_event(event);
	return 1;
}

/* The payload is the number of arguments, then those. */
SEC("?usdt")
int on_usdt(struct pt_regs *registers)
{
	CURRENT(state, stack, 0, 0);
	struct trace_event *event = begin_event(
		bpf_ktime_get_ns(), hit(state, stack, (__u64)bpf_usdt_cookie(registers)), TRACE_HIT,
		(1 + MAX_USDT_ARGUMENTS) * sizeof(long));
	if (!event)
		return 0;
	long *words = (long *)(event + 1), value = 0;
	words[0] = 0;
	for (__u64 i = 0; i < MAX_USDT_ARGUMENTS && !bpf_usdt_arg(registers, i, &value); i++) {
		words[i + 1] = value;
		words[0]++;
	}
	end_event(event);
	return 0;
}

/* The stack is not empty if a probed function has begun the interrupt, or if an exit was lost. */
SEC("raw_tp")
int on_interrupt_entry(void *context)
{
	CURRENT(state, stack, preempt_count(), 0);
	const struct frame *top = frame_at(state, stack, 0);
	if (top && top->probe == PROBE_SOFTIRQ)
		empty_stack(stack);
	if (stack->level != IN_TASK && stack->top == stack->first)
		enter(state, stack, COOKIE(PROBE_SOFTIRQ, KIND_INTERRUPT, 0), 0, 0);
	return 0;
}

SEC("raw_tp")
int on_interrupt_exit(void *context)
{
	CURRENT(state, stack, preempt_count(), 0);
	if (stack->level != IN_TASK)
		leave(state, stack, COOKIE(PROBE_SOFTIRQ, KIND_INTERRUPT, 0));
	return 0;
}

static __always_inline void retire(struct task_state *state, struct task_struct *task, __u64 now)
{
	struct trace_node *root = node_at(state->root);
	if (root)
		name_thread(root, task);
	settle(state, now);
}

static __always_inline __u32 place_of(const struct task_state *state)
{
	return state->stacks[IN_TASK].node ? state->stacks[IN_TASK].node : state->root;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *previous, struct task_struct *next)
{
	__u64 now = bpf_ktime_get_ns();
	struct task_state *state = state_of(previous);
	if (state && previous->__state & TASK_DEAD) {
		retire(state, previous, now);
	} else if (state) {
		state->off_since = now;
		state->runnable_since = preempt || !previous->__state ? now : 0;
		emit(now, place_of(state), state->runnable_since ? TRACE_PREEMPTED : TRACE_SLEEP);
	}
	state = state_of(next);
	if (state && state->off_since) {
		end_wait(state, now, !next->tgid);
		emit(now, place_of(state), TRACE_RESUME);
	} else if (!state && is_chosen(next)) {
		follow(next);
	}
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct task_state *state = state_of(task);
	if (state && state->off_since && !state->runnable_since)
		state->runnable_since = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	if (state_of(parent))
		follow(child);
	return 0;
}

/* A thread's last switch can come after the run, when the list of tasks no longer has it. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_task_exit, struct task_struct *task)
{
	struct task_state *state = state_of(task);
	struct trace_node *root = state ? node_at(state->root) : NULL;
	if (root)
		name_thread(root, task);
	return 0;
}

/* The new program gets a root of its own, under its own name. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct task_state *state = state_of(task);
	if (state) {
		settle(state, bpf_ktime_get_ns());
		state->root = 0;
	} else if (is_chosen(task) || (control.run && control.choice.at_exec &&
				       id_of(task) == control.choice.at_exec)) {
		follow(task);
	}
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *group, const char *path, struct task_struct *task)
{
	follow_if_chosen(task);
	return 0;
}

/* The loader runs these over all tasks, as one may never leave its CPU or never get it back. */

SEC("iter/task")
int begin_run(struct bpf_iter__task *step)
{
	struct task_struct *task = step->task;
	note_loader(bpf_get_current_task_btf());
	if (task)
		follow_if_chosen(task);
	return 0;
}

SEC("iter/task")
int end_run(struct bpf_iter__task *step)
{
	struct task_struct *task = step->task;
	struct task_state *state = task ? bpf_task_storage_get(&tasks, task, NULL, 0) : NULL;
	if (!state || !state->run)
		return 0;
	if (!control.stopped_at)
		control.stopped_at = bpf_ktime_get_ns();
	retire(state, task, control.stopped_at);
	state->run = 0;
	return 0;
}
