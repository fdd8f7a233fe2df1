/*
 * Reads the Firefox Profiler's raw and processed formats. Versions mostly move a table or rename
 * a column, so the reader goes by what is there, and not by the version number.
 */
#include "formats/gecko_reader.h"

static void gecko_reader_release(struct gecko_reader *reader)
{
	vec_release(&reader->samples);
	string_pool_release(&reader->string_fields);
}

static void gecko_process_release(struct gecko_process *process)
{
	vec_release(&process->libraries);
}

static void gecko_thread_release(struct gecko_thread *thread)
{
	vec_release(&thread->namings);
}

static void gecko_strings_release(struct gecko_strings *strings)
{
	free(strings->known);
}

/* Leaves the array NULL if @owner has none. */
static struct perun_error *open_strings(struct gecko_strings *strings,
					const struct json_value *owner)
{
	const struct json_value *array = json_member(owner, "stringArray");
	if (array->type != JSON_ARRAY)
		array = json_member(owner, "stringTable");
	if (array->type != JSON_ARRAY)
		return NULL;
	for (size_t i = 0; i < json_length(array); i++)
		if (array->items[i].type != JSON_STRING && array->items[i].type != JSON_NULL)
			return json_fail(
				&array->items[i],
				"entry %zu of the strings is no string; the file is damaged", i);
	strings->array = array;
	return ALLOCATE(strings->known, json_length(array));
}

/* An id may be a string, and one that was used before has a suffix, as in "123.1". */
static int32_t id_in(const struct json_value *value)
{
	uint64_t id = UINT64_MAX;
	struct span text = json_text(value);
	text.length = strcspn(text.at, ".");
	if (value->type == JSON_INTEGER)
		id = (uint64_t)value->integer;
	else if (!span_to_decimal(text, &id))
		return -1;
	return id <= INT32_MAX ? (int32_t)id : -1;
}

static struct thread identity_of(const struct json_value *thread)
{
	struct thread identity = {
		.pid = id_in(json_member(thread, "pid")),
		.tid = id_in(json_member(thread, "tid")),
		.process = json_text(json_member(thread, "processName")).at,
		.name = json_text(json_member(thread, "name")).at,
	};
	if (!strcmp(identity.name, GECKO_NO_THREAD))
		identity.name = "";
	return identity;
}

static struct perun_error *count_allocations(struct gecko_reader *reader,
					     const struct json_value *thread)
{
	struct gecko_table script, native;
	TRY(gecko_table(thread, "jsAllocations", &script));
	TRY(gecko_table(thread, "nativeAllocations", &native));
	reader->unread_allocations += script.length + native.length;
	return NULL;
}

static struct perun_error *read_thread(const struct json_value *value, struct gecko_stacks *shared)
{
	SCOPED(gecko_strings) strings = { 0 };
	SCOPED(gecko_stacks) stacks = { .process = shared->process, .strings = shared->strings };
	SCOPED(gecko_thread) thread = { .value = value,
					.stacks = shared,
					.identity = identity_of(value) };
	if (!shared->links) {
		TRY(open_strings(&strings, value));
		if (strings.array)
			stacks.strings = &strings;
		else if (!shared->strings->array ||
			 json_member(value, "funcTable")->type == JSON_NULL)
			return json_fail(value, "a thread has no table of strings; the file is "
						"damaged, or older than version 3");
		TRY(gecko_stacks_open(&stacks, value));
		thread.stacks = &stacks;
	}
	TRY(count_allocations(shared->process->reader, value));
	TRY(gecko_read_markers(&thread));
	return gecko_read_samples(&thread);
}

static struct perun_error *open_process(struct gecko_process *process,
					const struct json_value *value)
{
	struct gecko_reader *reader = process->reader;
	const struct json_value *meta = json_member(value, "meta");
	int64_t start;
	if (gecko_nanoseconds(json_member(meta, "startTime"), &start))
		process->time_offset = start - reader->start_time;
	reader->unread_counters += json_length(json_member(value, "counters"));

	struct gecko_table sources;
	TRY(gecko_table(json_member(value, "shared"), "sources", &sources));
	process->source_names = gecko_column(&sources, "filename");
	process->source_count = sources.length;
	TRY(gecko_read_schemas(reader, meta));
	return gecko_read_libraries(process, json_member(value, "libs"));
}

/* The limit on the nesting of JSON bounds this recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct perun_error *read_process(struct gecko_reader *reader, const struct json_value *value,
					bool embedded)
{
	const struct json_value *threads = json_member(value, "threads");
	const struct json_value *tables = json_member(value, "shared");
	if (threads->type != JSON_ARRAY)
		return json_fail(value, "a process has no list of threads; the file is damaged");
	SCOPED(gecko_process) process = { .reader = reader };
	SCOPED(gecko_strings) strings = { 0 };
	SCOPED(gecko_stacks) shared = { .process = &process, .strings = &strings };
	TRY(open_process(&process, value));
	TRY(open_strings(&strings, tables));
	if (strings.array && json_member(tables, "stackTable")->type != JSON_NULL)
		TRY(gecko_stacks_open(&shared, tables));

	for (size_t i = 0; i < json_length(threads); i++) {
		const struct json_value *thread = json_item(threads, i);
		if (thread->type != JSON_STRING || embedded) {
			TRY(read_thread(thread, &shared));
			continue;
		}
		/* Before version 5, a child process was a string among the threads. */
		struct json_value child;
		TRY(json_read_embedded(thread, reader->memory, &child));
		TRY(error_wrap(read_process(reader, &child, true),
			       "in the string at offset %" PRIu64, (uint64_t)thread->offset));
	}
	const struct json_value *children = json_member(value, "processes");
	for (size_t i = 0; i < json_length(children); i++)
		TRY(read_process(reader, json_item(children, i), embedded));
	return NULL;
}

static struct perun_error *read_meta(struct gecko_reader *reader, const struct json_value *meta)
{
	struct perun_builder *builder = reader->builder;
	if (gecko_nanoseconds(json_member(meta, "startTime"), &reader->start_time) &&
	    reader->start_time >= INT64_C(1000000000) * 1000000000)
		builder_run(builder)->date = reader->start_time / NS_PER_MS / 1000;
	TRY(builder_fact(builder, RUN_PROGRAM, json_text(json_member(meta, "product"))));
	TRY(builder_fact(builder, RUN_COMMAND, json_text(json_member(meta, "arguments"))));
	TRY(builder_fact(builder, RUN_CPU, json_text(json_member(meta, "CPUName"))));
	reader->own = json_member(meta, "perun");
	TRY(gecko_read_own_metric(reader));
	/* Such a file has offsets into a binary in place of times. */
	if (span_is(json_text(json_member(json_member(meta, "sampleUnits"), "time")), "bytes"))
		reader->timed = false;

	const struct json_value *version = json_member(meta, "preprocessedProfileVersion");
	int newest = version->type == JSON_NULL ? GECKO_NEWEST_RAW : GECKO_NEWEST_PROCESSED;
	if (version->type == JSON_NULL)
		version = json_member(meta, "version");
	return builder_loss(builder, "newer_format",
			    version->type == JSON_INTEGER && version->integer > newest,
			    "the file has format version %" PRId64
			    " and was read as %d, so it may be misread; try a newer Perun",
			    version->integer, newest);
}

static struct perun_error *report_losses(const struct gecko_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	TRY(builder_loss(builder, "unsymbolicated", reader->addresses,
			 "%" PRIu64 " functions have an address for a name; open the file in the "
			 "Firefox Profiler where it finds symbols, and save it again",
			 reader->addresses));
	TRY(builder_loss(builder, "counters", reader->unread_counters,
			 "%" PRIu64 " counter tracks were left out, as they have no stacks",
			 reader->unread_counters));
	TRY(builder_loss(builder, "allocations", reader->unread_allocations,
			 "%" PRIu64 " allocation records were left out; only samples are read",
			 reader->unread_allocations));
	return builder_loss(builder, "untimed_markers", reader->untimed_markers,
			    "%" PRIu64 " markers were left out, as they have no time",
			    reader->untimed_markers);
}

static struct perun_error *gecko_read(struct input **input, const struct read_options *options,
				      struct perun_builder *builder)
{
	(void)options;
	SCOPED(json_memory) memory = { 0 };
	struct json_value document;
	TRY(json_read(*input, &memory, &document));
	/* The performance panel of Firefox's developer tools wrapped its profile. */
	const struct json_value *root = json_member(&document, "profile");
	if (root->type != JSON_OBJECT)
		root = &document;
	const struct json_value *meta = json_member(root, "meta");
	if (meta->type != JSON_OBJECT || json_member(root, "threads")->type != JSON_ARRAY)
		return json_fail(root, "this JSON is no Gecko profile, as it lacks 'meta' or "
				       "'threads'; check the command that wrote it");

	SCOPED(gecko_reader) reader = { .builder = builder, .memory = &memory };
	TRY(read_meta(&reader, meta));
	TRY(read_process(&reader, root, false));
	TRY(gecko_finish_samples(&reader));
	return report_losses(&reader);
}

static bool gecko_sniff(struct span head)
{
	static const char *const first_keys[] = { "meta", "libs", "threads" };
	static const char *const telling_keys[] = { "\"stackTable\"",	   "\"markerSchema\"",
						    "\"stackwalk\"",	   "\"sampleGroups\"",
						    "\"mainThreadIndex\"", "\"breakpadId\"" };
	enum {
		SEARCHED_BYTES = 1 << 20
	};
	struct span key = json_first_key(head);
	if (!key.length)
		return false;
	for (size_t i = 0; i < COUNT_OF(first_keys); i++)
		if (span_is(key, first_keys[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(telling_keys); i++)
		if (memmem(head.at, MIN(head.length, SEARCHED_BYTES), telling_keys[i],
			   strlen(telling_keys[i])))
			return true;
	return false;
}

const struct format gecko_format = {
	.name = "gecko",
	.source = "gecko",
	.is_text = true,
	.writes_streams = true,
	.sniff = gecko_sniff,
	.read = gecko_read,
	.write = gecko_write,
};
