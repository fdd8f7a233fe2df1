/* Reads Chrome's trace events, as a list or in an object, and V8's .cpuprofile files. */
#include "formats/chrome_reader.h"
#include "formats/chrome_scan.h"

static void chrome_reader_release(struct chrome_reader *reader)
{
	string_pool_release(&reader->ids);
	vec_release(&reader->threads);
	id_table_release(&reader->thread_index);
	vec_release(&reader->records);
	vec_release(&reader->fields);
	string_pool_release(&reader->async_tracks);
	vec_release(&reader->frames);
	id_table_release(&reader->frame_index);
	vec_release(&reader->path);
	vec_release(&reader->profiles);
	id_table_release(&reader->profile_index);
	vec_release(&reader->chunks);
	vec_release(&reader->ticks);
	vec_release(&reader->hits);
	vec_release(&reader->stacked);
}

static struct perun_error *report_losses(const struct chrome_reader *reader)
{
	static const struct {
		const char *kind, *message;
	} losses[CHROME_LOSSES] = {
		[LOSS_CUT_SHORT] = { "cut_short",
				     "event was left out, as the file ends within it" },
		[LOSS_INCOMPLETE] = { "incomplete_events",
				      "events were left out, as they have no phase or no time" },
		[LOSS_UNCLOSED] = { "unclosed_slices",
				    "slices never end; they count until their parent or the trace does" },
		[LOSS_UNOPENED] = { "unopened_slices",
				    "slices end without having begun, and count no time" },
		[LOSS_MISNAMED] = { "misnamed_ends",
				    "ends name no open slice, and closed the innermost one" },
		[LOSS_OVERLAPPING] = { "overlapping_slices",
				       "overlaps of slices that do not nest were counted for the later slice" },
		[LOSS_TRIMMED] = { "trimmed_slices",
				   "slices outlast their parent by at most 1 us, and were trimmed" },
		[LOSS_FLOWS] = { "flow_events", "flow events were left out" },
		[LOSS_OBJECTS] = { "object_events",
				   "object events, such as screenshots, were left out" },
		[LOSS_OTHER_PHASES] = { "other_events",
					"events of other phases, such as memory dumps, were left out" },
		[LOSS_TOTALS] = { "total_slices",
				  "'Total' slices were left out, as they repeat the time of the others" },
		[LOSS_ARGUMENTS] = { "long_arguments",
				     "arguments were left out, as their names pass 256 bytes" },
		[LOSS_SYSTEM_TRACE] = { "system_trace", "embedded system trace was left out" },
		[LOSS_FRAMES] = { "missing_frames",
				  "stack frames are missing and show as " UNKNOWN_FUNCTION
				  "; record with a larger buffer" },
		[LOSS_NO_START] = { "missing_profile_start",
				    "CPU profiles lack their start, so their times and threads are "
				    "guessed; record with a larger buffer" },
		[LOSS_ROUNDED] = { "rounded", "weights had too many decimals, and were rounded" },
	};
	for (size_t i = 0; i < CHROME_LOSSES; i++)
		TRY(builder_loss(reader->builder, losses[i].kind, reader->losses[i],
				 "%" PRIu64 " %s", reader->losses[i], losses[i].message));
	return NULL;
}

static bool has_slices(const struct chrome_reader *reader, bool async)
{
	vec_for_each(record, &reader->records)
		if (chrome_is_slice(record) && !!record->async_id == async)
			return true;
	return false;
}

/* The metrics are added in the order of their use to people, as the first is the default. */
static struct perun_error *finish(struct chrome_reader *reader, const struct json_value *samples)
{
	struct perun_builder *builder = reader->builder;
	struct chrome_slice_metrics metrics = { NONE, NONE, NONE };
	bool on_threads = has_slices(reader, false), async = has_slices(reader, true);
	if (on_threads)
		TRY(perun_builder_metric(builder, "time", "ns", PERUN_TIMED, &metrics.time));
	TRY(chrome_add_profiles(reader, NONE));
	TRY(chrome_add_samples(reader, samples));
	for (uint32_t i = on_threads, count = (uint32_t)builder->profile->metrics.count; i < count;
	     i++)
		TRY(builder_tally(builder, i));
	if (async)
		TRY(perun_builder_metric(builder, "async_time", "ns", PERUN_TIMED,
					 &metrics.async_time));
	if (on_threads || async)
		TRY(perun_builder_metric(builder, "calls", "count", PERUN_EXACT, &metrics.calls));
	if (!builder->profile->metrics.count && !reader->records.count)
		return fail("the trace has no slices, instants, counters or samples; check the "
			    "categories that were recorded");
	if (!builder->profile->metrics.count)
		TRY(perun_builder_metric(builder, "time", "ns", PERUN_TIMED, &metrics.time));

	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, reader->records.count));
	TRY(chrome_order_records(reader, order));
	return chrome_nest_slices(reader, order, metrics);
}

static bool is_cpu_profile(const struct json_value *value)
{
	return json_member(value, "nodes")->type == JSON_ARRAY ||
	       json_member(value, "head")->type == JSON_OBJECT;
}

static struct perun_error *read_document(struct chrome_reader *reader,
					 const struct json_value *document, bool has_events)
{
	const struct json_value *own = json_member(document, "perun");
	const struct json_value *samples = json_member(document, "samples");
	const struct json_value *system = json_member(document, "systemTraceEvents");
	/* The inspector's protocol wraps the profile that it sends. */
	const struct json_value *profile =
		is_cpu_profile(document) ? document : json_member(document, "profile");
	if (!has_events && is_cpu_profile(profile)) {
		uint32_t thread;
		TRY(chrome_find_thread(
			reader, &(struct chrome_event){ .pid = &json_null, .tid = &json_null },
			&thread));
		TRY(chrome_read_cpu_profile(reader, thread, profile));
		return finish(reader, &json_null);
	}
	if (!has_events && samples->type != JSON_ARRAY)
		return fail("this JSON is no Chrome trace, as it lacks a list of 'traceEvents'; "
			    "check the command that wrote it");
	reader->losses[LOSS_SYSTEM_TRACE] = system->count > 0;
	TRY(chrome_read_stack_frames(reader, json_member(document, "stackFrames")));
	return own->type == JSON_OBJECT ? chrome_finish_own(reader, own) : finish(reader, samples);
}

static struct perun_error *chrome_read(struct input **input, const struct read_options *options,
				       struct perun_builder *builder)
{
	(void)options;
	SCOPED(chrome_reader) reader = { .builder = builder, .last_time = INT64_MIN };
	SCOPED(chrome_scan) scan = { .visit = chrome_read_event, .context = &reader };
	TRY(chrome_scan(&scan, *input));
	reader.losses[LOSS_CUT_SHORT] = scan.cut_short;
	TRY(read_document(&reader, &scan.document, scan.has_events));
	return report_losses(&reader);
}

static bool mentions(struct span head, const char *key)
{
	enum {
		SEARCHED_BYTES = 16 << 20 /* DevTools puts source maps ahead of the events */
	};
	return memmem(head.at, MIN(head.length, SEARCHED_BYTES), key, strlen(key));
}

static bool chrome_sniff(struct span head)
{
	struct span rest = head;
	if (json_drop_token(&rest, "["))
		return json_drop_token(&rest, "{") && mentions(head, "\"ph\"");
	return json_first_key(head).length &&
	       (mentions(head, "\"traceEvents\"") || mentions(head, "\"stackFrames\"") ||
		(mentions(head, "\"functionName\"") &&
		 (mentions(head, "\"nodes\"") || mentions(head, "\"head\""))));
}

const struct format chrome_format = {
	.name = "chrome",
	.source = "chrome",
	.is_text = true,
	.writes_streams = true,
	.sniff = chrome_sniff,
	.read = chrome_read,
	.write = chrome_write,
};
