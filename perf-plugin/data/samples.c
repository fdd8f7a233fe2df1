/* From sample records to samples of the profile. */
#include <time.h>

#include "formats/perf_names.h"
#include "perf-plugin/data/reader.h"

/* Past this, the oldest is taken to have lost its user frames. */
enum {
	MAX_DEFERRED = 4096
};

struct perun_error *add_metrics(struct perf_reader *reader)
{
	vec_for_each(event, &reader->events.events) {
		if (event->metric != NONE || event_is_dummy(event))
			continue;
		bool has_period = event->attr.sample_type & PERF_SAMPLE_PERIOD || !event->attr.freq;
		TRY(find_tracepoint(reader, event));
		TRY(event_ensure_name(&reader->events, event));
		reader->namer.binaries.origin.monotonic_clock =
			event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
		size_t known = reader->builder->profile->metrics.count;
		TRY(perf_event_metric(reader->builder, span_of(event->name), has_period,
				      &event->metric));
		/* Two events may have one name, but each counts all that happens. */
		for (int copy = 2; event->metric < known; copy++) {
			struct metric kind = reader->builder->profile->metrics.at[event->metric];
			TRY(string_format(&reader->events.names, &kind.name, "%.*s#%d",
					  (int)strcspn(kind.name, "#"), kind.name, copy));
			TRY(builder_metric(reader->builder, &kind, &event->metric));
		}
	}
	return NULL;
}

static struct perun_error *add_value(struct perf_reader *reader, const struct perf_event *event,
				     struct sample sample, uint64_t value)
{
	if (value > INT64_MAX)
		return damaged("a sample claims a period of %" PRIu64, value);
	sample.metric = (uint16_t)event->metric;
	sample.value = (int64_t)value;
	return namer_add_sample(&reader->namer, &reader->stack, sample,
				event->attr.sample_type & PERF_SAMPLE_TIME);
}

/* With ":S" a sample carries running counts of its whole group, and stands for their growth. */
static struct perun_error *add_counters(struct perf_reader *reader, const struct perf_event *leader,
					const struct sample *sample, int32_t tid,
					struct cursor counters)
{
	uint64_t format = leader->attr.read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	while (cursor_left(&counters)) {
		uint64_t count = cursor_u64(&counters);
		cursor_take(&counters, !is_group && format & PERF_FORMAT_TOTAL_TIME_ENABLED, 8);
		cursor_take(&counters, !is_group && format & PERF_FORMAT_TOTAL_TIME_RUNNING, 8);
		struct event_instance *instance =
			event_list_find(&reader->events, cursor_u64(&counters));
		cursor_take(&counters, !!(format & FORMAT_LOST), 8);
		if (!instance)
			continue;
		const struct perf_event *event = &reader->events.events.at[instance->event];
		uint64_t growth = 0;
		TRY(event_list_growth(&reader->events, instance, tid, count, &growth));
		if (event->metric != NONE && (growth || event == leader))
			TRY(add_value(reader, event, *sample, growth));
	}
	return NULL;
}

static struct perun_error *add_stack(struct perf_reader *reader, const struct perf_event *event,
				     struct sample sample, const struct perf_sample *parsed)
{
	TRY(namer_finish_stack(&reader->namer, &reader->stack));
	bool is_switch =
		event->attr.type == PERF_TYPE_SOFTWARE && counts_every_switch(reader, event);
	if (event->tracepoint || is_switch)
		TRY(namer_node(&reader->namer, &reader->stack, &sample.node));
	if (event->tracepoint) {
		TRY(add_tracepoint(reader, event->tracepoint, parsed->tid, &sample, parsed->raw));
	} else if (is_switch) {
		struct task *task;
		TRY(task_find(&reader->tasks, -1, parsed->tid, &task));
		begin_off_cpu(reader, task, &sample);
	} else {
		reader->losses.without_format += event->attr.type == PERF_TYPE_TRACEPOINT;
	}
	if (cursor_left(&parsed->counters) && event->attr.read_format & PERF_FORMAT_ID)
		return add_counters(reader, event, &sample, parsed->tid, parsed->counters);
	return add_value(reader, event, sample, (uint64_t)sample.value);
}

static void deferred_sample_release(struct deferred_sample *deferred)
{
	vec_release(&deferred->kernel_part.frames);
	vec_release(&deferred->extras);
}

/* Add the waiting sample at @index with the user frames of @chain, and forget it. */
static struct perun_error *complete(struct perf_reader *reader, size_t index,
				    const struct address_space *space, struct cursor chain)
{
	struct deferred_sample *all = reader->deferred.at;
	SCOPED(deferred_sample) waiting = all[index];
	memmove(all + index, all + index + 1, (--reader->deferred.count - index) * sizeof(*all));

	struct chain_summary summary;
	vec_release(&reader->stack.frames);
	reader->stack = waiting.kernel_part;
	waiting.kernel_part = (struct named_stack){ 0 };
	struct locator locator = { .space = space, .time = (uint64_t)waiting.sample.time };
	const struct perf_event *event = &reader->events.events.at[waiting.event];
	TRY(resolve_chain(reader, &locator, NULL, chain, &summary));
	TRY(check_chain_depth(reader, event, summary.addresses));
	reader->losses.never_completed += !cursor_left(&chain);
	struct perf_sample parsed = { .tid = waiting.tid };
	if (waiting.extras.count) {
		parsed.counters = cursor_over(waiting.extras.at, waiting.counter_bytes);
		parsed.raw = cursor_over(parsed.counters.end,
					 waiting.extras.count - waiting.counter_bytes);
	}
	return add_stack(reader, event, waiting.sample, &parsed);
}

static struct perun_error *defer(struct perf_reader *reader, struct deferred_sample waiting,
				 const struct perf_sample *parsed)
{
	TRY(vec_push(&reader->deferred, waiting));
	struct deferred_sample *kept = vec_last(&reader->deferred);
	kept->kernel_part = reader->stack;
	reader->stack = (struct named_stack){ 0 };
	kept->counter_bytes = cursor_left(&parsed->counters);
	TRY(vec_append(&kept->extras, parsed->counters.at, kept->counter_bytes));
	TRY(vec_append(&kept->extras, parsed->raw.at, cursor_left(&parsed->raw)));
	return reader->deferred.count > MAX_DEFERRED
		       ? complete(reader, 0, NULL, (struct cursor){ 0 })
		       : NULL;
}

struct perun_error *read_deferred_chain(struct perf_reader *reader, struct task *task,
					struct cursor *body)
{
	uint64_t cookie = cursor_u64(body), count = cursor_u64(body);
	const uint8_t *addresses = cursor_take(body, count, 8);
	for (size_t i = 0; addresses && i < reader->deferred.count;) {
		const struct deferred_sample *waiting = &reader->deferred.at[i];
		if (waiting->tid == task->tid && waiting->cookie == cookie)
			TRY(complete(reader, i, task_leader(&reader->tasks, task)->space,
				     cursor_over(addresses, count * 8)));
		else
			i++;
	}
	return NULL;
}

struct perun_error *read_sample(struct perf_reader *reader, struct perf_event *event,
				const struct record *record)
{
	struct perf_sample parsed;
	if (!sample_parse(event, record, &parsed))
		return damaged("a sample is shorter than what it says it holds");
	return add_sample(reader, event, &parsed);
}

struct perun_error *add_sample(struct perf_reader *reader, struct perf_event *event,
			       const struct perf_sample *parsed)
{
	if (event_is_dummy(event) ||
	    (reader->awaiting_exec && parsed->pid == reader->awaiting_exec))
		return NULL;
	if (event->metric == NONE)
		TRY(add_metrics(reader));
	event->has_records |=
		event->attr.sample_period || !(event->attr.sample_type & PERF_SAMPLE_READ);
	reader->samples++;

	struct task *task;
	struct sample sample = { .metric = (uint16_t)event->metric,
				 .time = (int64_t)parsed->time,
				 .value = (int64_t)parsed->period,
				 .cpu = (int16_t)parsed->cpu };
	reader->last_time = sample.time;
	TRY(task_find(&reader->tasks, parsed->pid, parsed->tid, &task));
	TRY(task_label(&reader->tasks, task, &sample.thread));

	struct locator locator = { .space = task_leader(&reader->tasks, task)->space,
				   .time = parsed->time };
	struct chain_summary chain;
	TRY(resolve_chain(reader, &locator, parsed, parsed->chain, &chain));
	if (chain.deferred) {
		uint32_t index = (uint32_t)(event - reader->events.events.at);
		return defer(reader,
			     (struct deferred_sample){ chain.cookie, parsed->tid, index,
						       .sample = sample },
			     parsed);
	}
	TRY(complete_user_stack(reader, event, parsed, &locator, &chain));
	return add_stack(reader, event, sample, parsed);
}

struct perun_error *finish_samples(struct perf_reader *reader)
{
	while (reader->deferred.count)
		TRY(complete(reader, 0, NULL, (struct cursor){ 0 }));
	TRY(finish_waits(reader));
	vec_for_each(event, &reader->events.events)
		if (event->has_records)
			TRY(builder_tally(reader->builder, event->metric));
	return NULL;
}

void release_samples(struct perf_reader *reader)
{
	vec_for_each(waiting, &reader->deferred)
		deferred_sample_release(waiting);
	vec_release(&reader->deferred);
	vec_release(&reader->stack.frames);
	vec_release(&reader->keys);
	free(reader->cache);
}
