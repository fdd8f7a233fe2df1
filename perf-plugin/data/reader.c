/* Takes records from one file or several, and hands them on in time order. */
#include "perf-plugin/data/reader.h"

#include "formats/perf_names.h"

void perf_reader_release(struct perf_reader *reader)
{
	release_samples(reader);
	release_tracepoints(reader);
	record_queue_release(&reader->queue);
	task_table_release(&reader->tasks);
	namer_release(&reader->namer);
	event_list_release(&reader->events);
}

static struct perun_error *deliver(struct perf_reader *reader, struct record *record)
{
	struct perf_event *event = event_of_record(&reader->events, record);
	if (!event) {
		reader->losses.unknown_events++;
		return NULL;
	}
	return at_record(record->type == PERF_RECORD_SAMPLE ? read_sample(reader, event, record)
							    : read_side_band(reader, event, record),
			 record);
}

static struct perun_error *deliver_until(struct perf_reader *reader, uint64_t limit)
{
	struct record record;
	TRY(record_queue_sort(&reader->queue));
	while (record_queue_pop(&reader->queue, limit, &record))
		TRY(deliver(reader, &record));
	return NULL;
}

/*
 * A round is one pass of perf over all buffers. A later round can hold older records than this
 * one, but none older than the newest of the round before.
 */
struct stream {
	struct record_source source;
	uint64_t newest, newest_before, settled;
	bool ended;
};

static struct perun_error *read_formats_in_pipe(struct perf_reader *reader,
						struct record_source *source)
{
	if (source->payload > MAX_SECTION_BYTES)
		return damaged("its tracepoint formats are larger than the limit");
	TRY(input_fill(source->input, source->payload));
	if (input_buffered(source->input) < source->payload)
		return NULL;
	return read_feature(reader, FEATURE_TRACING_DATA,
			    cursor_over(source->input->at, source->payload));
}

static struct perun_error *accept(struct perf_reader *reader, struct stream *stream,
				  struct record *record)
{
	if (record->type == RECORD_TRACING_DATA)
		return at_record(read_formats_in_pipe(reader, &stream->source), record);
	if (record->type >= RECORD_FIRST_FROM_PERF)
		return at_record(read_perf_record(reader, record), record);
	if (record->type > RECORD_LAST_FROM_KERNEL) {
		reader->losses.unknown_records++;
		return NULL;
	}
	if (!reader->events.events.count)
		return at_record(damaged("a record comes before any event is described"), record);
	const struct perf_event *event = event_of_record(&reader->events, record);
	uint64_t time = event ? record_time(event, record) : 0;
	/* What perf makes up about processes that already run has no time, and comes first. */
	if (!time || time == UINT64_MAX)
		return deliver(reader, record);
	stream->newest = MAX(stream->newest, time);
	return record_queue_push(&reader->queue, time, record);
}

/* The files of --threads have no rounds. Each is one buffer, nearly in order: any stretch serves.
 */
static struct perun_error *read_round(struct perf_reader *reader, struct stream *stream)
{
	enum {
		STRETCH = 4096
	};
	for (size_t count = 0; stream->source.file < 0 || count < STRETCH; count++) {
		struct record record;
		TRY(record_source_next(&stream->source, &record));
		stream->ended = !record.type;
		/* Sorting for every handful of records would take longer than holding them. */
		if (stream->ended || (record.type == RECORD_FINISHED_ROUND &&
				      count >= record_queue_size(&reader->queue) / 4))
			break;
		TRY(accept(reader, stream, &record));
	}
	stream->settled = stream->ended ? UINT64_MAX : stream->newest_before;
	stream->newest_before = stream->newest;
	reader->losses.unfinished |= stream->source.was_cut;
	return NULL;
}

typedef VEC(struct stream) stream_vec;

static struct stream *furthest_behind(const stream_vec *streams)
{
	struct stream *behind = NULL;
	vec_for_each(stream, streams)
		if (!stream->ended && (!behind || stream->settled < behind->settled))
			behind = stream;
	return behind;
}

static struct perun_error *read_streams(struct perf_reader *reader, stream_vec *streams)
{
	struct stream *behind = furthest_behind(streams);
	for (size_t rounds = 1; behind; rounds++) {
		TRY(read_round(reader, behind));
		behind = furthest_behind(streams);
		if (!behind || rounds % streams->count == 0)
			TRY(deliver_until(reader, behind ? behind->settled : UINT64_MAX));
	}
	return NULL;
}

struct stream_set {
	stream_vec streams;
};

static void stream_set_release(struct stream_set *set)
{
	vec_for_each(stream, &set->streams) {
		record_source_release(&stream->source);
		if (stream != set->streams.at)
			input_close(stream->source.input);
	}
	vec_release(&set->streams);
}

static struct perun_error *open_thread_files(struct perf_reader *reader, stream_vec *streams)
{
	const struct input *main_file = streams->at[0].source.input;
	for (int32_t number = 0;; number++) {
		AUTO_FREE char *path = NULL;
		TRY(format_string(&path, "%s.%d", main_file->name, number));
		if (access(path, F_OK))
			break;
		struct stream stream = { .source = { .file = number,
						     .end = TO_THE_END,
						     .may_be_cut = reader->losses.unfinished } };
		TRY(vec_reserve(streams, 1));
		TRY(error_wrap(input_open(path, reader->options->progress, &stream.source.input),
			       "data.%d", number));
		stream.source.input->name = main_file->name;
		streams->at[streams->count++] = stream;
	}
	return streams->count > 1
		       ? NULL
		       : fail("its samples are in data.0 and further files, which are not "
			      "beside it; give the whole directory that perf wrote");
}

static struct perun_error *report_losses(struct perf_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	const struct perf_losses *losses = &reader->losses;
	/* Where the kernel keeps its own count, perf repeats the overflows in that at the end. */
	uint64_t lost = reader->events.events.at[0].attr.read_format & FORMAT_LOST
				? MAX(losses->overflowed, losses->dropped)
				: losses->overflowed + losses->dropped;
	TRY(builder_loss(
		builder, "unfinished", losses->unfinished,
		"the recording is cut short, as when perf is killed; it was read up to its "
		"last whole record"));
	TRY(builder_loss(builder, "lost", lost,
			 "perf lost %" PRIu64 " records and kept %" PRIu64
			 " samples; record with a lower -F or a larger -m",
			 lost, reader->samples));
	TRY(builder_loss(builder, "throttled", losses->throttles,
			 "the kernel throttled sampling %" PRIu64
			 " times, so costs are too low; record with a lower -F",
			 losses->throttles));
	TRY(builder_loss(
		builder, "not_unwound", losses->not_unwound,
		"%" PRIu64
		" samples have DWARF stacks, which are unwound only for x86 and 64-bit Arm; "
		"build with -fno-omit-frame-pointer and record with -g",
		losses->not_unwound));
	TRY(builder_loss(builder, "no_user_frames", losses->never_completed,
			 "%" PRIu64 " samples lack the user frames that the kernel had put off",
			 losses->never_completed));
	TRY(builder_loss(builder, "unknown_event", losses->unknown_events,
			 "%" PRIu64 " samples are of no event that the recording lists, and were "
			 "left out",
			 losses->unknown_events));
	TRY(builder_loss(builder, "unknown_record", losses->unknown_records,
			 "%" PRIu64
			 " records are of a kind that this Perun does not know, and were "
			 "left out",
			 losses->unknown_records));
	TRY(builder_loss(
		builder, "hardware_trace", losses->hardware_trace,
		"its hardware trace was left out; 'perf inject --itrace' makes samples of it"));
	TRY(builder_loss(builder, "no_trace_format", losses->without_format,
			 "%" PRIu64
			 " tracepoint samples are counted, but have no fields, as their formats "
			 "were not at hand; give 'perun import' the finished recording",
			 losses->without_format));
	TRY(builder_loss(builder, "unpaired_switch", losses->unpaired_switches,
			 "off_cpu lacks %" PRIu64 " waits whose end was not recorded; "
			 "record with --switch-events",
			 losses->unpaired_switches));
	TRY(builder_loss(builder, "unpaired_syscall", losses->unpaired_syscalls,
			 "syscall_latency lacks %" PRIu64 " calls whose exit was not recorded",
			 losses->unpaired_syscalls));
	return namer_finish(&reader->namer);
}

/* Those of raw_syscalls that a tracepoint of syscalls has told again have lost their names. */
static void drop_twin_events(struct perf_reader *reader)
{
	struct perun_profile *profile = reader->builder->profile;
	size_t events = 0, fields = 0;
	for (size_t i = 0; i < profile->events.count; i++) {
		struct event event = profile->events.at[i];
		if (event.name == NONE)
			continue;
		size_t first = fields;
		for (uint32_t field = 0; field < event.field_count; field++)
			profile->fields.at[fields++] =
				profile->fields.at[event.first_field + field];
		event.first_field = (uint32_t)first;
		profile->events.at[events++] = event;
	}
	profile->events.count = events;
	profile->fields.count = fields;
}

struct perun_error *perf_reader_finish(struct perf_reader *reader)
{
	TRY(add_metrics(reader));
	TRY(finish_samples(reader));
	if (reader->has_twins)
		drop_twin_events(reader);
	return reader->events.events.count ? report_losses(reader) : NULL;
}

struct perun_error *perf_reader_start(struct perf_reader *reader, const struct stat *file)
{
	reader->tasks.builder = reader->builder;
	reader->find_mapping = find_recorded_mapping;
	TRY(namer_init(&reader->namer, reader->builder, &reader->options->symbols));
	/* Until the recording says otherwise; one that is unfinished never does. */
	struct binary_set *binaries = &reader->namer.binaries;
	binaries->origin.same_machine = binaries->origin.same_kernel = true;
	reader->has_our_architecture = true;
	if (S_ISREG(file->st_mode))
		binaries->origin.end = file->st_mtim;
	return binary_set_add(binaries, span_of(KERNEL_OBJECT),
			      (struct binary_identity){ .kind = BINARY_KERNEL }, &reader->kernel);
}

static struct perun_error *perf_data_read(struct input **input, const struct read_options *options,
					  struct perun_builder *builder)
{
	SCOPED(perf_reader) reader = {
		.builder = builder,
		.options = options,
		.awaiting_exec = options->launched_pid,
	};
	SCOPED(stream_set) set = { 0 };
	TRY(perf_reader_start(&reader, &(*input)->file));
	TRY(vec_resize(&set.streams, 1));
	TRY(read_header(&reader, input, &set.streams.at[0].source));
	if (reader.is_directory)
		TRY(open_thread_files(&reader, &set.streams));
	TRY(read_streams(&reader, &set.streams));

	if (!reader.samples && reader.losses.unfinished)
		return cut_short("offset %" PRIu64 ": it ends before its first sample",
				 set.streams.at[0].source.offset);
	if (!reader.samples && !options->allow_empty)
		return fail("it holds no samples; record for longer, or at a higher frequency");
	return perf_reader_finish(&reader);
}

static bool perf_data_sniff(struct span head)
{
	return span_starts(head, "PERFILE2") || span_starts(head, "2ELIFREP") ||
	       span_starts(head, "PERFFILE");
}

const struct format perf_data_format = {
	.name = "perf-data",
	.source = "perf",
	.sniff = perf_data_sniff,
	.read = perf_data_read,
};
