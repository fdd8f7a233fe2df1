/* What perf notes about the machine, the command, the events and the binaries. */
#include <sys/utsname.h>

#include "formats/perf_names.h"
#include "perf-plugin/data/reader.h"

static struct span take_string(struct cursor *data)
{
	return cursor_text(data, cursor_u32(data));
}

static struct perun_error *read_build_id(struct perf_reader *reader, uint16_t misc,
					 struct cursor body)
{
	cursor_u32(&body); /* the pid of a guest */
	const uint8_t *id = cursor_take(&body, 24, 1);
	struct span path = cursor_text(&body, cursor_left(&body));
	int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!id)
		return damaged("a build id is cut off");
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	/* perf lists the kernel under the path of its vmlinux, if it found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && span_starts(span_basename(path), "vmlinu"))
		path = span_of(KERNEL_OBJECT);
	size_t size = misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_BYTES] : BUILD_ID_BYTES;
	return binary_set_state_id(&reader->namer.binaries, path, build_id_from(id, size));
}

static struct perun_error *read_build_ids(struct perf_reader *reader, struct cursor *data)
{
	while (cursor_left(data)) {
		cursor_u32(data);
		uint16_t misc = cursor_u16(data);
		size_t size = (size_t)cursor_u16(data) - RECORD_HEADER_BYTES;
		const uint8_t *body = cursor_take(data, size, 1);
		if (body)
			TRY(read_build_id(reader, misc, cursor_over(body, size)));
	}
	return NULL;
}

static struct perun_error *read_event_names(struct perf_reader *reader, struct cursor *data)
{
	struct event_list *list = &reader->events;
	uint32_t count = cursor_u32(data), attr_size = cursor_u32(data);
	for (uint32_t i = 0; i < count && !data->overrun; i++) {
		cursor_take(data, attr_size, 1);
		uint32_t ids = cursor_u32(data);
		struct span name = take_string(data);
		cursor_take(data, ids, 8);
		if (i < list->events.count && name.length)
			TRY(string_keep(&list->names, name, &list->events.at[i].name));
	}
	return NULL;
}

/* It is perf's own command line. Where "--" marks the program's, keep only that. */
static struct perun_error *read_command(struct perf_reader *reader, struct cursor *data)
{
	SCOPED_VEC VEC(const char *) words = { 0 };
	SCOPED(arena) copies = { 0 };
	size_t first = 0;
	for (uint32_t count = cursor_u32(data); count-- && !data->overrun;) {
		const char *word;
		TRY(arena_copy(&copies, take_string(data), &word));
		TRY(vec_push(&words, word));
		if (!first && count && !strcmp(word, "--"))
			first = words.count;
	}
	return words.count ? run_set_command(builder_run(reader->builder),
					     &reader->builder->profile->strings, words.at + first,
					     words.count - first)
			   : NULL;
}

static struct perun_error *read_machine_fact(struct perf_reader *reader, enum run_fact fact,
					     struct cursor *data)
{
	struct recording_origin *origin = &reader->namer.binaries.origin;
	struct span value = take_string(data);
	struct utsname here;
	bool known = !uname(&here);
	if (fact == RUN_MACHINE)
		origin->same_machine = known && span_is(value, here.nodename);
	if (fact == RUN_KERNEL)
		origin->same_kernel = known && span_is(value, here.release);
	if (fact == RUN_ARCHITECTURE)
		reader->has_our_architecture = known && span_is(value, here.machine);
	return builder_fact(reader->builder, fact, value);
}

static void read_sample_times(struct recording_origin *origin, struct cursor *data)
{
	enum {
		SECONDS_TO_WRAP_UP = 2
	};
	uint64_t first = cursor_u64(data), last = cursor_u64(data);
	if (origin->end.tv_sec && last >= first)
		origin->start.tv_sec = origin->end.tv_sec - (time_t)((last - first) / 1000000000) -
				       SECONDS_TO_WRAP_UP;
}

static struct perun_error *parse_feature(struct perf_reader *reader, uint64_t feature,
					 struct cursor *data)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return read_tracing_data(reader, data);
	case FEATURE_CPU_CAPABILITIES:
		for (uint32_t count = cursor_u32(data); count-- && !data->overrun;) {
			struct span name = take_string(data), value = take_string(data);
			if (span_is(name, "branches"))
				span_to_decimal(value, &reader->branch_depth);
		}
		return NULL;
	case FEATURE_BUILD_ID:
		return read_build_ids(reader, data);
	case FEATURE_HOSTNAME:
		return read_machine_fact(reader, RUN_MACHINE, data);
	case FEATURE_OS_RELEASE:
		return read_machine_fact(reader, RUN_KERNEL, data);
	case FEATURE_ARCH:
		return read_machine_fact(reader, RUN_ARCHITECTURE, data);
	case FEATURE_CPU_DESCRIPTION:
		return read_machine_fact(reader, RUN_CPU, data);
	case FEATURE_COMMAND_LINE:
		return read_command(reader, data);
	case FEATURE_EVENT_DESCRIPTION:
		return read_event_names(reader, data);
	case FEATURE_SAMPLE_TIME:
		read_sample_times(&reader->namer.binaries.origin, data);
		return NULL;
	default:
		return NULL;
	}
}

struct perun_error *read_feature(struct perf_reader *reader, uint64_t feature, struct cursor data)
{
	/* perf leaves a section empty when it had nothing to say. */
	if (!cursor_left(&data))
		return NULL;
	TRY(parse_feature(reader, feature, &data));
	return data.overrun ? damaged("description %" PRIu64 " is shorter than it says", feature)
			    : NULL;
}

static struct perun_error *read_attr(struct perf_reader *reader, struct cursor body)
{
	size_t size = cursor_left(&body) >= 8 ? load_u32(body.at + 4) : 0;
	size = size ? size : PERF_ATTR_SIZE_VER0;
	const uint8_t *attr = cursor_take(&body, size, 1);
	if (!attr || size < PERF_ATTR_SIZE_VER0)
		return damaged("an event's description is cut off");
	return event_list_add(&reader->events, cursor_over(attr, size), body);
}

static struct perun_error *read_event_update(struct event_list *list, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	const struct event_instance *instance = event_list_find(list, cursor_u64(&body));
	struct span name = cursor_text(&body, cursor_left(&body));
	if (kind != EVENT_UPDATE_NAME || !instance || !name.length)
		return NULL;
	return string_keep(&list->names, name, &list->events.at[instance->event].name);
}

struct perun_error *read_perf_record(struct perf_reader *reader, struct record *record)
{
	switch (record->type) {
	case RECORD_ATTR:
		return read_attr(reader, record->body);
	case RECORD_BUILD_ID:
		return read_build_id(reader, record->misc, record->body);
	case RECORD_EVENT_UPDATE:
		return read_event_update(&reader->events, record->body);
	case RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&record->body);
		return read_feature(reader, feature, record->body);
	}
	case RECORD_AUXTRACE:
		reader->losses.hardware_trace++;
		return NULL;
	default:
		return NULL;
	}
}
