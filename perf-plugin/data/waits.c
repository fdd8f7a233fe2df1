/* Time between two records of a thread: off its CPU, or inside a system call. */
#include "perf-plugin/data/reader.h"

static struct perun_error *add_span(struct perf_reader *reader, uint32_t *metric, const char *name,
				    struct sample start, int64_t end)
{
	if (!*metric)
		TRY(perun_builder_metric(reader->builder, name, "ns", PERUN_TIMED, metric));
	start.metric = (uint16_t)*metric;
	if (end < start.time || __builtin_sub_overflow(end, start.time, &start.value))
		start.value = 0;
	return builder_sample(reader->builder, &start, true);
}

bool counts_every_switch(const struct perf_reader *reader, const struct perf_event *event)
{
	if (event->attr.config != PERF_COUNT_SW_CONTEXT_SWITCHES || event->attr.freq ||
	    event->attr.sample_period != 1)
		return false;
	bool has_returns = false;
	vec_for_each(other, &reader->events.events) {
		if (other->tracepoint && span_starts(span_of(other->name), "sched:sched_switch"))
			return false;
		has_returns |= other->attr.context_switch;
	}
	return has_returns;
}

void begin_off_cpu(struct perf_reader *reader, struct task *task, const struct sample *sample)
{
	reader->losses.unpaired_switches += task->off_cpu.open;
	/* A CPU's idle task waits for nothing. */
	task->off_cpu = (struct pending_span){ task->tid > 0, *sample, 0 };
}

struct perun_error *end_off_cpu(struct perf_reader *reader, struct task *task, int64_t time)
{
	if (!task->off_cpu.open)
		return NULL;
	task->off_cpu.open = false;
	reader->paired_switches++;
	return add_span(reader, &reader->off_cpu, "off_cpu", task->off_cpu.start, time);
}

void begin_syscall(struct perf_reader *reader, struct task *task, const struct sample *sample,
		   uint32_t name)
{
	/* With both the raw and the named tracepoints, a call is entered twice; it counts once. */
	reader->losses.unpaired_syscalls +=
		task->syscall.open && task->syscall.start.metric == sample->metric;
	task->syscall = (struct pending_span){ true, *sample, name };
}

/* The call's name goes on top of the stack, so that it is the function that has the cost. */
struct perun_error *end_syscall(struct perf_reader *reader, struct task *task, int64_t time,
				uint32_t name, int64_t *ret)
{
	*ret = -1;
	if (!task->syscall.open || task->syscall.name != name)
		return NULL;
	task->syscall.open = false;
	struct perun_builder *builder = reader->builder;
	struct sample start = task->syscall.start;
	struct function call = { .name = string_at(&builder->profile->texts, name),
				 .object = "[syscall]" };
	uint32_t function;
	TRY(builder_copy_function(builder, &call, &function));
	TRY(builder_child(builder, start.node, function, &start.node));
	TRY(add_span(reader, &reader->syscall_latency, "syscall_latency", start, time));
	*ret = vec_last(&builder->profile->samples)->value;
	return NULL;
}

/* Threads that still wait have done so until the end, provided that returns were being seen. */
struct perun_error *finish_waits(struct perf_reader *reader)
{
	bool saw_returns = reader->paired_switches > reader->losses.unpaired_switches;
	vec_for_each(task, &reader->tasks.tasks) {
		if (task->exited)
			continue;
		if (saw_returns)
			TRY(end_off_cpu(reader, task, reader->last_time));
		else
			reader->losses.unpaired_switches += task->off_cpu.open;
	}
	/* Only entries were asked for. */
	if (!reader->syscall_latency)
		reader->losses.unpaired_syscalls = 0;
	return NULL;
}
