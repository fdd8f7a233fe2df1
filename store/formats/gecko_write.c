/* Writes the processed format, which unlike the raw one has weights and shared tables. */
#include "formats/gecko_writer.h"

static void gecko_writer_release(struct gecko_writer *writer)
{
	vec_release(&writer->tracks);
	free(writer->track_of);
	vec_release(&writer->rows);
	vec_release(&writer->markers);
	vec_release(&writer->schemas);
	string_pool_release(&writer->strings);
}

static void write_time(FILE *out, const char *key, int64_t nanoseconds)
{
	fprintf(out, "\"%s\":%s,", key, quotient_format(nanoseconds, NS_PER_MS).text);
}

static void write_fact(FILE *out, const char *key, const char *text)
{
	if (*text)
		write_text_member(out, key, text);
}

static void write_note(FILE *out, const char *label, const char *text, bool first)
{
	fputs(first ? "{" : ",{", out);
	write_text_member(out, "label", label);
	write_text_member(out, "value", text);
	fputs("\"format\":\"string\"}", out);
}

/* For the profiler's "Profile info" panel. */
static void write_notes(const struct gecko_writer *writer)
{
	FILE *out = writer->out;
	fputs("\"extra\":[{\"label\":\"Perun\",\"entries\":[", out);
	write_note(out, "Metric", writer->metric->label, true);
	write_note(out, "Unit", writer->counted ? "samples" : writer->metric->unit, false);
	if (!writer->timed)
		write_note(out, "Timeline", "not recorded; only the weights have meaning", false);
	if (writer->metric->runs > 1)
		write_note(out, "Mean of runs", quotient_format(writer->metric->runs, 1).text,
			   false);
	vec_for_each(run, &writer->profile->runs)
		vec_for_each(loss, &run->losses)
			write_note(out, "Warning", loss->message, false);
	fputs("]}],", out);
}

/* What the format has no place for, and our reader needs to restore the metric. */
static void write_metric(const struct gecko_writer *writer)
{
	FILE *out = writer->out;
	fputs("\"perun\":{", out);
	write_metric_members(out, writer->metric);
	write_text_member(out, "column", writer->counted ? "threadCPUDelta" : "weight");
	fprintf(out, "\"timed\":%s},", writer->timed ? "true" : "false");
}

/* Left to itself, the profiler shows no marker or counter outside the range of the samples. */
static void write_range(const struct gecko_writer *writer)
{
	int64_t start = INT64_MAX, end = 0;
	vec_for_each(track, &writer->tracks) {
		start = MIN(start, track->start);
		end = MAX(end, track->end);
	}
	if (writer->profile->snapshots.count)
		end = MAX(end, vec_last(&writer->profile->snapshots)->time);
	write_time(writer->out, "profilingStartTime", start);
	write_time(writer->out, "profilingEndTime", end + MIN(writer->interval, INT64_MAX - end));
}

static struct perun_error *write_meta(struct gecko_writer *writer)
{
	FILE *out = writer->out;
	const struct run *run = vec_last(&writer->profile->runs);
	fprintf(out, "\"meta\":{\"version\":%d,\"preprocessedProfileVersion\":%d,",
		GECKO_NEWEST_RAW, GECKO_WRITTEN_PROCESSED);
	fprintf(out, "\"startTime\":%" PRId64 "%s,", run->date, run->date ? "000" : "");
	write_time(out, "interval", writer->interval);
	write_range(writer);
	write_text_member(out, "product",
			  *run->facts[RUN_PROGRAM] ? run->facts[RUN_PROGRAM] : "Perun");
	write_fact(out, "arguments", run->facts[RUN_COMMAND]);
	write_fact(out, "CPUName", run->facts[RUN_CPU]);
	write_fact(out, "abi", run->facts[RUN_ARCHITECTURE]);
	if (writer->counted)
		fprintf(out,
			"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
			"\"threadCPUDelta\":\"%s\"},",
			strcmp(writer->metric->unit, "ns") ? "variable CPU cycles" : "ns");
	/* Marked as symbolicated, the file is not sent to a symbol server. */
	fputs("\"importedFrom\":\"Perun\",\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
	      "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
	      "\"sourceCodeIsNotOnSearchfox\":true,\"categories\":["
	      "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
	      "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
	      "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
	      "{\"name\":\"Scheduler\",\"color\":\"blue\",\"subcategories\":[\"Other\"]}],",
	      out);
	write_notes(writer);
	write_metric(writer);
	TRY(gecko_write_schemas(writer));
	fputs("},\n", out);
	return NULL;
}

static void write_weights(const struct gecko_writer *writer, const struct gecko_row *rows,
			  size_t count)
{
	FILE *out = writer->out;
	const char *type = "samples";
	int64_t divisor = metric_divisor(writer->metric), in_ms;
	if (!strcmp(writer->metric->unit, "bytes")) {
		type = "bytes";
	} else if (!strcmp(writer->metric->unit, "ns") &&
		   !__builtin_mul_overflow(divisor, NS_PER_MS, &in_ms)) {
		type = "tracing-ms";
		divisor = in_ms;
	}
	struct json_column column;
	column_open(&column, out, "weight");
	for (size_t i = 0; i < count; i++)
		column_quotient(&column, rows[i].value, divisor);
	column_close(&column);
	write_text_member(out, "weightType", type);
}

static void write_samples(const struct gecko_writer *writer, const struct gecko_track *track)
{
	FILE *out = writer->out;
	size_t count = track->row_count;
	const struct gecko_row *rows = count ? writer->rows.at + track->first_row : NULL;
	fputs("\"samples\":{", out);
	COLUMN_OF(out, "stack", i, count, gecko_stack_of(writer->profile, rows[i].node));
	struct json_column column;
	column_open(&column, out, "timeDeltas");
	for (size_t i = 0; i < count; i++)
		column_milliseconds(&column, (int64_t)((uint64_t)rows[i].time -
						       (uint64_t)(i ? rows[i - 1].time : 0)));
	column_close(&column);
	if (writer->counted) {
		COLUMN_OF(out, "threadCPUDelta", i, count, rows[i].value);
		fputs("\"weight\":null,\"weightType\":\"samples\",", out);
	} else {
		write_weights(writer, rows, count);
	}
	fprintf(out, "\"length\":%zu},", count);
}

void gecko_write_pid(const struct gecko_writer *writer, size_t track)
{
	int32_t pid = gecko_thread_of(writer, track)->pid;
	write_text_member(writer->out, "pid", pid < 0 ? "unknown" : quotient_format(pid, 1).text);
}

static struct perun_error *write_identity(const struct gecko_writer *writer, size_t index)
{
	FILE *out = writer->out;
	const struct gecko_track *track = &writer->tracks.at[index];
	const struct thread *thread = gecko_thread_of(writer, index);
	AUTO_FREE char *name = NULL;
	/* With times, a thread's tasks share its track. */
	const char *task = writer->timed && thread->tid >= 0 ? "" : thread->task;
	TRY(format_string(&name, *task ? "%s (%s)" : "%s%s",
			  track->thread == PERUN_NO_THREAD ? GECKO_NO_THREAD : thread->name, task));
	write_text_member(out, "name", name);
	write_fact(out, "processName", thread->process);
	gecko_write_pid(writer, index);
	/* The profiler needs each tid to be unique. */
	if (thread->tid < 0)
		fprintf(out, "\"tid\":\"unknown.%" PRIu32 "\",", track->namesake);
	else if (track->namesake)
		fprintf(out, "\"tid\":\"%" PRId32 ".%" PRIu32 "\",", thread->tid, track->namesake);
	else
		fprintf(out, "\"tid\":%" PRId32 ",", thread->tid);
	fprintf(out, "\"isMainThread\":%s,", track->main_track == index ? "true" : "false");
	return NULL;
}

static struct perun_error *write_thread(struct gecko_writer *writer, size_t index)
{
	FILE *out = writer->out;
	const struct gecko_track *track = &writer->tracks.at[index];
	fputs(index ? ",\n{" : "{", out);
	TRY(write_identity(writer, index));
	fputs("\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
	      "\"pausedRanges\":[],\"unregisterTime\":null,",
	      out);
	write_time(out, "registerTime", track->start);
	write_samples(writer, track);
	TRY(gecko_write_markers(writer, track));
	putc('}', out);
	return NULL;
}

static struct perun_error *warn_of_timeline(const struct gecko_writer *writer,
					    struct perun_profile *profile)
{
	if (!writer->timed && profile->samples.count)
		return profile_warn(profile,
				    "not all of '%s' has times, so its stacks are written without",
				    writer->metric->label);
	if (writer->timed && writer->metric->runs > 1)
		return profile_warn(profile,
				    "its %" PRIu32 " runs share one timeline, and weigh 1/%" PRIu32
				    " each; for one of them, give run:ID",
				    writer->metric->runs, writer->metric->runs);
	return NULL;
}

struct perun_error *gecko_write(FILE *out, struct perun_profile **profile,
				const struct write_options *options)
{
	SCOPED(gecko_writer)
	writer = {
		.out = out,
		.profile = *profile,
		.metric = &(*profile)->metrics.at[options->metric],
	};
	TRY(gecko_lay_out(&writer, options->metric_chosen));
	TRY(warn_of_timeline(&writer, *profile));
	putc('{', out);
	TRY(write_meta(&writer));
	fputs("\"libs\":[],\"threads\":[", out);
	for (size_t i = 0; i < writer.tracks.count && !ferror(out); i++)
		TRY(write_thread(&writer, i));
	fputs("],\n", out);
	TRY(gecko_write_counters(&writer));
	TRY(gecko_write_shared(&writer));
	fputs("}\n", out);
	return NULL;
}
