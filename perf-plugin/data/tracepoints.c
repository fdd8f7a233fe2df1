/* Tracepoint samples become events, with fields as the formats in the recording describe them. */
#include <stdio.h>
#include <traceevent/event-parse.h>

#include "formats/trace_fields.h"
#include "perf-plugin/data/reader.h"

enum tracepoint_role {
	ROLE_MARKER,
	ROLE_SWITCH,
	ROLE_SYSCALL_ENTER,
	ROLE_SYSCALL_EXIT,
};

struct tracepoint {
	enum tracepoint_role role;
	uint32_t name; /* a text; 0 where the number of a system call is in a field */
	const struct tep_format_field *subject; /* that field, or the next thread of a switch */
	const struct tep_format_field *number;	/* of a system call, in both families */
	struct trace_fields fields;
};

void release_tracepoints(struct perf_reader *reader)
{
	vec_for_each(tracepoint, &reader->tracepoints) {
		trace_fields_release(&(*tracepoint)->fields);
		free(*tracepoint);
	}
	vec_release(&reader->tracepoints);
	trace_formats_free(reader->trace_formats);
}

static struct span take_file(struct cursor *data)
{
	return cursor_text(data, cursor_u64(data));
}

static struct perun_error *read_system(struct tep_handle *formats, const char *system,
				       struct cursor *data)
{
	for (uint32_t count = cursor_u32(data); count-- && !data->overrun;) {
		struct tep_event *event;
		TRY(trace_format_parse(&formats, system, take_file(data), &event));
	}
	return NULL;
}

struct perun_error *read_tracing_data(struct perf_reader *reader, struct cursor *data)
{
	if (reader->trace_formats || !span_is(cursor_text(data, 10), "\027\010Dtracing"))
		return NULL;
	struct tep_handle *formats = reader->trace_formats = tep_alloc();
	if (!formats)
		return &out_of_memory;
	tep_set_loglevel(TEP_LOG_NONE);
	cursor_string(data); /* the version */
	cursor_u8(data);     /* the byte order, which is that of the whole file */
	tep_set_long_size(formats, cursor_u8(data) == 4 ? 4 : 8);
	cursor_u32(data); /* the size of a page */
	for (int header = 0; header < 2; header++) {
		cursor_string(data);
		take_file(data);
	}
	TRY(read_system(formats, "ftrace", data));
	for (uint32_t count = cursor_u32(data); count-- && !data->overrun;) {
		struct span system = cursor_string(data);
		if (!data->overrun)
			TRY(read_system(formats, system.at, data));
	}
	return NULL;
}

/* Gives what its events are called. */
static struct span choose_role(struct tracepoint *tracepoint, struct tep_event *format,
			       const char *full_name)
{
	struct span name = span_of(full_name);
	bool is_raw = span_drop_prefix(&name, "raw_syscalls:");
	if (span_is(name, "sched:sched_switch")) {
		tracepoint->role = ROLE_SWITCH;
		tracepoint->subject = tep_find_field(format, "next_pid");
	} else if (is_raw || span_drop_prefix(&name, "syscalls:")) {
		tracepoint->role = span_drop_prefix(&name, "sys_enter")	 ? ROLE_SYSCALL_ENTER
				   : span_drop_prefix(&name, "sys_exit") ? ROLE_SYSCALL_EXIT
									 : ROLE_MARKER;
		span_drop_prefix(&name, "_");
		tracepoint->subject = is_raw ? tep_find_field(format, "id") : NULL;
		tracepoint->number = tep_find_field(format, is_raw ? "id" : "__syscall_nr");
	}
	return name;
}

struct perun_error *find_tracepoint(struct perf_reader *reader, struct perf_event *event)
{
	struct tep_event *format =
		event->attr.type == PERF_TYPE_TRACEPOINT && reader->trace_formats &&
				event->attr.config < INT32_MAX
			? tep_find_event(reader->trace_formats, (int)event->attr.config)
			: NULL;
	if (!format || !(event->attr.sample_type & PERF_SAMPLE_RAW))
		return NULL;
	const char *name;
	TRY(string_format(&reader->events.names, &name, "%s:%s", format->system, format->name));
	event->name = event->name ? event->name : name;

	TRY(vec_reserve(&reader->tracepoints, 1));
	TRY(ALLOCATE(event->tracepoint, 1));
	struct tracepoint *tracepoint = event->tracepoint;
	reader->tracepoints.at[reader->tracepoints.count++] = tracepoint;
	TRY(builder_text(reader->builder, choose_role(tracepoint, format, name),
			 &tracepoint->name));
	return trace_fields_init(&tracepoint->fields, reader->builder, format);
}

/* The numbers differ by machine, and for 32-bit processes; the build knows only its own. */
static const char *syscall_name(const struct perf_reader *reader, const struct task *task,
				int64_t number)
{
	static const char *const names[] = {
#include "perf-plugin/data/syscalls.inc"
	};
	const struct address_space *space = task_leader(&reader->tasks, task)->space;
	bool is_wide =
		!space || !space->mappings.count || vec_last(&space->mappings)->end > UINT32_MAX;
	return reader->has_our_architecture && is_wide && sizeof(void *) == 8 &&
			       (uint64_t)number < COUNT_OF(names)
		       ? names[number]
		       : NULL;
}

/* Begin or end a wait. Sets *@latency at the end of a system call. */
static struct perun_error *follow_role(struct perf_reader *reader,
				       const struct tracepoint *tracepoint, int32_t tid,
				       const struct sample *sample, struct cursor raw,
				       struct event *event, int64_t *latency)
{
	int64_t subject = -1;
	bool has_subject =
		tracepoint->subject && trace_field_number(tracepoint->subject, -1, raw, &subject);
	struct task *task;
	TRY(task_find(&reader->tasks, -1, tid, &task));
	if (tracepoint->role == ROLE_SWITCH) {
		begin_off_cpu(reader, task, sample);
		TRY(task_find(&reader->tasks, -1, (int32_t)subject, &task));
		return end_off_cpu(reader, task, sample->time);
	}
	if (has_subject) {
		char number[40];
		snprintf(number, sizeof(number), "syscall_%" PRId64, subject);
		const char *name = syscall_name(reader, task, subject);
		TRY(builder_text(reader->builder, span_of(name ? name : number), &event->name));
	}
	if (tracepoint->role == ROLE_SYSCALL_EXIT)
		return end_syscall(reader, task, sample->time, event->name, latency);
	begin_syscall(reader, task, sample, event->name);
	return NULL;
}

/* raw_syscalls and syscalls both tell of one entry or exit. */
static bool are_twins(const struct syscall_hit *first, const struct syscall_hit *second)
{
	return first->tracepoint && first->number == second->number &&
	       first->tracepoint->role == second->tracepoint->role &&
	       !first->tracepoint->subject != !second->tracepoint->subject;
}

/* Of twins, the one that names its arguments is kept. Sets *@latency if the other has had it. */
static struct perun_error *meet_twin(struct perf_reader *reader, int32_t tid,
				     struct syscall_hit hit, int64_t *latency, bool *is_kept)
{
	struct task *task;
	TRY(task_find(&reader->tasks, -1, tid, &task));
	struct syscall_hit *last = &task->last_hit;
	if (!are_twins(last, &hit)) {
		*last = hit;
		return NULL;
	}
	last->tracepoint = NULL;
	*is_kept = !hit.tracepoint->subject;
	*latency = MAX(*latency, last->latency);
	if (*is_kept) {
		reader->builder->profile->events.at[last->event].name = NONE;
		reader->has_twins = true;
	}
	return NULL;
}

struct perun_error *add_tracepoint(struct perf_reader *reader, const struct tracepoint *tracepoint,
				   int32_t tid, const struct sample *sample, struct cursor raw)
{
	static const uint16_t kinds[] = { [ROLE_MARKER] = PERUN_MARKER,
					  [ROLE_SWITCH] = PERUN_SWITCH,
					  [ROLE_SYSCALL_ENTER] = PERUN_ENTER,
					  [ROLE_SYSCALL_EXIT] = PERUN_EXIT };
	struct event event = { sample->time,
			       sample->node,
			       sample->thread,
			       tracepoint->name,
			       .kind = kinds[tracepoint->role],
			       .cpu = sample->cpu };
	int64_t latency = -1;
	if (tracepoint->role != ROLE_MARKER)
		TRY(follow_role(reader, tracepoint, tid, sample, raw, &event, &latency));
	struct syscall_hit hit = { tracepoint, .latency = latency,
				   .event = reader->builder->profile->events.count };
	bool is_kept = true;
	if (tracepoint->number && trace_field_number(tracepoint->number, -1, raw, &hit.number))
		TRY(meet_twin(reader, tid, hit, &latency, &is_kept));
	if (!is_kept)
		return NULL;
	TRY(builder_event(reader->builder, event));
	TRY(trace_fields_add(reader->builder, &tracepoint->fields, raw));
	return latency < 0 ? NULL
			   : builder_named_field(reader->builder, "latency", FIELD_SIGNED, latency);
}
