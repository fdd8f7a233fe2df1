/* Tracepoint samples become events, with fields as the formats in the recording describe them. */
#include <stdio.h>
#include <traceevent/event-parse.h>

#include "perf-plugin/data/reader.h"

/* Longer arrays, and those of bytes, become text. */
enum {
	MAX_ARRAY_FIELDS = 16,
	MAX_BYTES_SHOWN = 256
};

enum tracepoint_role {
	ROLE_MARKER,
	ROLE_SWITCH,
	ROLE_SYSCALL_ENTER,
	ROLE_SYSCALL_EXIT,
};

struct trace_field {
	const struct tep_format_field *format;
	uint32_t key; /* a text; an array has one for each element, after this entry */
	int element;  /* -1 if it is no element of an array */
};

struct tracepoint {
	enum tracepoint_role role;
	uint32_t name; /* a text; 0 where the number of a system call is in a field */
	const struct tep_format_field *subject; /* that field, or the next thread of a switch */
	VEC(struct trace_field) fields;
};

void release_tracepoints(struct perf_reader *reader)
{
	vec_for_each(tracepoint, &reader->tracepoints) {
		vec_release(&(*tracepoint)->fields);
		free(*tracepoint);
	}
	vec_release(&reader->tracepoints);
	if (reader->trace_formats)
		tep_free(reader->trace_formats);
}

static struct span take_file(struct cursor *data)
{
	return cursor_text(data, cursor_u64(data));
}

static struct perun_error *read_system(struct tep_handle *formats, const char *system,
				       struct cursor *data)
{
	for (uint32_t count = cursor_u32(data); count-- && !data->overrun;) {
		struct span text = take_file(data);
		/* How the kernel would print it is not needed, and is much the hardest part to
		 * parse. */
		const char *rest = memmem(text.at, text.length, "\nprint fmt:", 11);
		AUTO_FREE char *fields = NULL;
		if (!rest)
			continue;
		TRY(format_string(&fields, "%.*s\nprint fmt: \"\"\n", (int)(rest - text.at),
				  text.at));
		tep_parse_event(formats, fields, strlen(fields), system);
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

static bool is_number(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct perun_error *add_fields(struct perun_builder *builder, struct tracepoint *tracepoint,
				      const struct tep_format_field *format)
{
	bool is_list = format->flags & TEP_FIELD_IS_ARRAY &&
		       !(format->flags & (TEP_FIELD_IS_STRING | TEP_FIELD_IS_DYNAMIC)) &&
		       format->elementsize > 1 && is_number(format->elementsize) &&
		       format->arraylen <= MAX_ARRAY_FIELDS;
	for (int i = is_list ? 0 : -1; i < (is_list ? (int)format->arraylen : 0); i++) {
		AUTO_FREE char *key = NULL;
		struct trace_field field = { format, 0, i };
		TRY(format_string(&key, is_list ? "%s[%d]" : "%s", format->name, i));
		TRY(builder_text(builder, span_of(key), &field.key));
		TRY(vec_push(&tracepoint->fields, field));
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
	for (const struct tep_format_field *field = format->format.fields; field;
	     field = field->next)
		TRY(add_fields(reader->builder, tracepoint, field));
	return NULL;
}

/* False if @raw does not hold it. */
static bool read_number(const struct tep_format_field *format, int element, struct cursor raw,
			int64_t *ret)
{
	unsigned size = element < 0 ? (unsigned)format->size : format->elementsize;
	cursor_take(&raw, (unsigned)format->offset + (uint64_t)MAX(element, 0) * size, 1);
	uint64_t bits = size == 8   ? cursor_u64(&raw)
			: size == 4 ? cursor_u32(&raw)
			: size == 2 ? cursor_u16(&raw)
				    : cursor_u8(&raw);
	if (raw.overrun || !is_number(size))
		return false;
	uint64_t sign = format->flags & TEP_FIELD_IS_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
	*ret = (int64_t)((bits ^ sign) - sign);
	return true;
}

/* A string or an array lies in its field, or where its field says: an offset and a length. */
static struct cursor find_bytes(const struct tep_format_field *format, struct cursor raw)
{
	uint64_t offset = (unsigned)format->offset, size = (unsigned)format->size;
	if (format->flags & TEP_FIELD_IS_DYNAMIC) {
		struct cursor field = raw;
		cursor_take(&field, offset, 1);
		uint32_t where = cursor_u32(&field);
		offset = (where & 0xffff) +
			 (format->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
		size = where >> 16;
	}
	cursor_take(&raw, offset, 1);
	if (format->size)
		raw.end = raw.at + MIN(size, cursor_left(&raw));
	return raw;
}

static bool is_text(const struct tep_format_field *format)
{
	/* libtraceevent takes any array of bytes for a string, an IP address too. */
	return format->flags & TEP_FIELD_IS_STRING && strstr(format->type, "char") &&
	       !strstr(format->type, "unsigned");
}

static struct perun_error *add_field(struct perun_builder *builder, const struct trace_field *known,
				     struct cursor raw)
{
	const struct tep_format_field *format = known->format;
	struct field field = { .key = known->key,
			       .type = format->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED
									   : FIELD_UNSIGNED };
	if (known->element >= 0 ||
	    (!(format->flags & TEP_FIELD_IS_ARRAY) && is_number((unsigned)format->size)))
		return read_number(format, known->element, raw, &field.value)
			       ? builder_field(builder, field)
			       : NULL;

	struct cursor bytes = find_bytes(format, raw);
	char hex[2 * MAX_BYTES_SHOWN + 1] = "";
	for (size_t i = 0; !is_text(format) && i < MIN(cursor_left(&bytes), MAX_BYTES_SHOWN); i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes.at[i]);
	uint32_t text;
	TRY(builder_text(builder,
			 is_text(format) ? cursor_text(&bytes, cursor_left(&bytes)) : span_of(hex),
			 &text));
	return builder_field(builder, (struct field){ text, known->key, FIELD_TEXT });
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
		tracepoint->subject && read_number(tracepoint->subject, -1, raw, &subject);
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
	TRY(builder_event(reader->builder, event));
	vec_for_each(field, &tracepoint->fields)
		TRY(add_field(reader->builder, field, raw));
	return latency < 0 ? NULL
			   : builder_named_field(reader->builder, "latency", FIELD_SIGNED, latency);
}
