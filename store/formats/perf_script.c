/* The text that "perf script" prints: a header line per sample, then its frames, leaf first. */
#include "base/sort.h"
#include "formats/folded.h"
#include "formats/perf_names.h"
#include "formats/perf_script_line.h"

struct known_event {
	struct span name;
	uint32_t metric;
};

struct script_reader {
	struct perun_builder *builder;
	struct input *input;
	VEC(struct known_event) events;
	uint64_t samples, lost, unnamed_leaves;

	/* Every header has the fields that the first had; one that has not is damaged. */
	bool has_layout, has_time, has_event, frames_have_objects;

	bool open; /* a sample is being read */
	struct sample sample;
	uint32_t header_function; /* the frame on its header line, or NONE */
	VEC(uint32_t) stack;
	size_t inlined; /* how many of the last frames wait for their object */
};

static void script_reader_release(struct script_reader *reader)
{
	vec_release(&reader->events);
	vec_release(&reader->stack);
}

static struct perun_error *metric_of(struct script_reader *reader,
				     const struct script_header *header, uint16_t *ret)
{
	struct span name = header->event.length ? header->event : span_of("event");
	struct known_event event = { name, NONE };
	vec_for_each(known, &reader->events)
		if (span_equal(known->name, name))
			event = *known;
	if (event.metric == NONE) {
		if (reader->events.count == MAX_METRICS)
			return fail("more events than the limit of %d", MAX_METRICS);
		TRY(perf_event_metric(reader->builder, name, header->has_period, &event.metric));
		TRY(profile_keep(reader->builder->profile, name, &event.name.at));
		TRY(vec_push(&reader->events, event));
	}
	*ret = (uint16_t)event.metric;
	return NULL;
}

static struct perun_error *function_of(struct script_reader *reader,
				       const struct script_frame *frame, uint32_t *ret)
{
	struct perun_builder *builder = reader->builder;
	uint32_t object;
	TRY(builder_string(builder, perf_object_name(frame->object), &object));
	return builder_function(builder, frame->symbol, object, builder->empty_string, ret);
}

static struct perun_error *too_few_fields(void)
{
	return fail("no sample is here that can be told apart; give 'perf script' -F +time,+event");
}

static struct perun_error *close_sample(struct script_reader *reader)
{
	if (!reader->open)
		return NULL;
	struct perun_builder *builder = reader->builder;
	if (!reader->stack.count && !reader->has_time && !reader->has_event && !reader->samples)
		return too_few_fields();
	if (!reader->stack.count && reader->header_function == NONE)
		TRY(function_of(reader, &(struct script_frame){ span_of(""), span_of(""), false },
				&reader->header_function));
	if (!reader->stack.count)
		TRY(vec_push(&reader->stack, reader->header_function));
	reader->unnamed_leaves +=
		!strcmp(builder->profile->functions.at[reader->stack.at[0]].name, UNKNOWN_FUNCTION);
	TRY(builder_stack(builder, reader->stack.at, reader->stack.count, &reader->sample.node));
	reader->open = false;
	reader->samples++;
	return builder_sample(builder, &reader->sample, reader->has_time);
}

/*
 * Without -g the sample's only frame ends its header. A tracepoint's fields or a data address
 * may come before it, so take the last address that is right-aligned in its column.
 */
static bool find_header_frame(struct span rest, struct script_frame *ret)
{
	enum {
		ADDRESS_COLUMN = 16
	};
	static const char *const later_fields[] = { " ilen: ", " insn: ", " ABI:", "\t IPC: " };
	for (size_t i = 0; i < COUNT_OF(later_fields); i++) {
		const char *field =
			memmem(rest.at, rest.length, later_fields[i], strlen(later_fields[i]));
		rest = field ? span_between(rest.at, field) : rest;
	}
	/* Other fields have no label, but follow the object's path. */
	const char *path = memmem(rest.at, rest.length, " (/", 3);
	path = path ? path : memmem(rest.at, rest.length, " ([", 3);
	if (path && !span_ends(span_trim(rest), ")")) {
		const char *close = memrchr(path, ')', (size_t)(span_end(rest) - path));
		rest = close ? span_between(rest.at, close + 1) : rest;
	}
	struct span frame = rest, after = rest, word;
	bool aligned = false;
	uint64_t address;
	for (; (word = span_next_word(&after)).length; rest = after) {
		if (span_end(word) - rest.at > ADDRESS_COLUMN && span_to_hex(word, &address)) {
			frame = rest;
			aligned = true;
		}
	}
	return script_parse_frame(frame, ret) && (aligned || ret->has_object);
}

static struct perun_error *open_sample(struct script_reader *reader,
				       const struct script_header *header)
{
	AUTO_FREE char *name = strndup(header->comm.at, header->comm.length);
	if (!name)
		return &out_of_memory;
	reader->open = true;
	reader->stack.count = reader->inlined = 0;
	reader->sample = (struct sample){ .time = header->time,
					  .value = header->period,
					  .cpu = (int16_t)header->cpu };
	TRY(metric_of(reader, header, &reader->sample.metric));
	struct thread thread = { .pid = header->pid, .tid = header->tid, .name = name };
	TRY(builder_thread(reader->builder, &thread, &reader->sample.thread));
	struct script_frame frame;
	reader->header_function = NONE;
	return find_header_frame(header->rest, &frame)
		       ? function_of(reader, &frame, &reader->header_function)
		       : NULL;
}

static struct perun_error *add_frame(struct script_reader *reader, struct script_frame *frame)
{
	if (reader->frames_have_objects && !frame->has_object && reader->input->unterminated)
		return fail("the file ends in the middle of a frame; get a complete copy");
	if (reader->stack.count == MAX_DEPTH)
		return stack_too_deep();
	reader->frames_have_objects |= frame->has_object;
	uint32_t function;
	TRY(function_of(reader, frame, &function));
	TRY(vec_push(&reader->stack, function));
	if (span_is(frame->object, "inlined")) {
		reader->inlined++;
		return NULL;
	}
	/* Inlined frames are in the object of the frame that holds them. */
	for (; reader->inlined; reader->inlined--) {
		uint32_t *inlined = vec_last(&reader->stack) - reader->inlined;
		frame->symbol = span_of(reader->builder->profile->functions.at[*inlined].name);
		TRY(function_of(reader, frame, inlined));
	}
	return NULL;
}

static struct perun_error *read_comment(struct script_reader *reader, struct span line)
{
	static const struct {
		const char *prefix;
		enum run_fact fact;
	} known[] = {
		{ "# hostname : ", RUN_MACHINE },  { "# os release : ", RUN_KERNEL },
		{ "# arch : ", RUN_ARCHITECTURE }, { "# cpudesc : ", RUN_CPU },
		{ "# cmdline : ", RUN_COMMAND },
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (span_drop_prefix(&line, known[i].prefix))
			return builder_fact(reader->builder, known[i].fact, span_trim(line));
	return NULL;
}

/* The records that --show-mmap-events and its like add. */
static bool read_side_record(struct script_reader *reader, struct span line)
{
	const char *start = memmem(line.at, line.length, "PERF_RECORD_", 12);
	if (!start || (start != line.at && start[-1] != ' '))
		return false;
	struct span rest = span_between(start, span_end(line));
	uint64_t lost;
	if (span_drop_prefix(&rest, "PERF_RECORD_LOST lost ") &&
	    span_to_decimal(span_next_word(&rest), &lost))
		reader->lost += MIN(lost, UINT32_MAX);
	return true;
}

static bool fits_layout(const struct script_reader *reader, const struct script_header *header)
{
	return !reader->has_layout || (header->has_time == reader->has_time &&
				       (header->event.length > 0) == reader->has_event);
}

static struct perun_error *read_line(struct script_reader *reader, struct span line)
{
	struct span text = span_trim(line);
	if (!text.length)
		return close_sample(reader);
	/* Source text, from the srccode field. */
	if (reader->has_layout && line.length > 1 && line.at[0] == '|' && is_digit(line.at[1]))
		return NULL;
	bool indented = text.at != line.at;
	struct script_frame frame;
	struct script_header header;
	if (line.at[0] == '\t' && reader->open && script_parse_frame(text, &frame))
		return add_frame(reader, &frame);

	bool is_header = line.at[0] != '\t' && script_parse_header(line, &header);
	if (text.at[0] == '#' && !(is_header && header.has_time && header.tid >= 0))
		return read_comment(reader, text);
	if (read_side_record(reader, line))
		return close_sample(reader);
	/* Editors turn the tab into spaces, and a right-aligned "dd" is a hex number too. */
	bool in_stack = indented && reader->open && !(is_header && header.has_time) &&
			(reader->has_time || reader->header_function == NONE);
	if (in_stack && script_parse_frame(text, &frame))
		return add_frame(reader, &frame);
	if (is_header && fits_layout(reader, &header)) {
		TRY(close_sample(reader));
		reader->has_layout = true;
		reader->has_time = header.has_time;
		reader->has_event = header.event.length;
		return open_sample(reader, &header);
	}
	/* Source lines, and the registers or instruction bytes that follow a stack. */
	if (reader->has_layout && line.at[0] == ' ' && !reader->input->unterminated &&
	    (reader->open || memchr(text.at, ':', text.length)))
		return NULL;
	if (!reader->has_layout)
		return too_few_fields();
	return fail(
		"'%.*s' is neither a sample nor a frame of one; the file is damaged or cut short",
		SPAN_EXCERPT(text));
}

/* Only a main thread's line tells the name of its process. */
static struct perun_error *name_processes(struct perun_profile *profile)
{
	SCOPED_VEC VEC(struct keyed) main_threads = { 0 };
	struct thread *threads = profile->threads.at;
	for (size_t i = 1; i < profile->threads.count; i++)
		if (threads[i].pid == threads[i].tid)
			TRY(vec_push(&main_threads, (struct keyed){ (uint32_t)threads[i].pid, i }));
	TRY(sort_keyed(main_threads.at, main_threads.count));
	vec_for_each(thread, &profile->threads) {
		size_t after = vec_upper_bound(&main_threads, key, (uint32_t)thread->pid);
		bool has_main = thread->pid >= 0 && thread->pid != thread->tid && after &&
				main_threads.at[after - 1].key == (uint32_t)thread->pid;
		thread->process =
			has_main ? threads[main_threads.at[after - 1].payload].name : thread->name;
	}
	return NULL;
}

static struct perun_error *perf_script_read(struct input **input,
					    const struct read_options *options,
					    struct perun_builder *builder)
{
	(void)options;
	SCOPED(script_reader) reader = { .builder = builder, .input = *input };
	for (struct span line = span_of(""); line.at;) {
		TRY(input_line(*input, &line));
		struct perun_error *error =
			line.at ? read_line(&reader, line) : close_sample(&reader);
		if (error)
			return error_wrap(error, "line %" PRIu64, (*input)->line);
	}
	if (!reader.samples)
		return fail("it holds no samples; record for longer, or at a higher frequency");
	vec_for_each(event, &reader.events)
		TRY(builder_tally(builder, event->metric));
	TRY(name_processes(builder->profile));
	TRY(builder_loss(builder, "lost", reader.lost,
			 "perf lost %" PRIu64 " records; record with a lower -F or a larger -m",
			 reader.lost));
	return builder_loss(builder, "unnamed", reader.unnamed_leaves,
			    "%" PRIu64 " of %" PRIu64
			    " samples are in code that perf could not name",
			    reader.unnamed_leaves, reader.samples);
}

static bool perf_script_sniff(struct span head)
{
	struct span line = sniff_line(&head), next = sniff_line(&head);
	struct script_header header;
	struct script_frame frame;
	if (memmem(line.at, line.length, "PERF_RECORD_", 12) && !memchr(line.at, ';', line.length))
		return true;
	if (memchr(line.at, '\0', line.length))
		return false;
	bool is_header = script_parse_header(line, &header);
	if (!header.has_time && memchr(line.at, ';', line.length) && folded_ends_in_count(line))
		return false;
	/*
	 * An indented address, unless it is a stack such as "add 3". Even if fields are missing,
	 * the reader knows best what to say.
	 */
	if ((span_starts(next, "\t") || span_starts(next, "    ")) && !folded_ends_in_count(next) &&
	    script_parse_frame(next, &frame) &&
	    span_end(span_next_word(&(struct span){ next.at, next.length })) - next.at >= 8)
		return true;
	return is_header && !memchr(header.comm.at, ';', header.comm.length) &&
	       (header.has_time || (header.event.length && find_header_frame(header.rest, &frame)));
}

const struct format perf_script_format = {
	.name = "perf-script",
	.source = "perf",
	.is_text = true,
	.sniff = perf_script_sniff,
	.read = perf_script_read,
};
