/* Samples as V8's CPU profiles, one for each thread, which is the form that most viewers draw. */
#include "base/json_column.h"
#include "base/sort.h"
#include "formats/chrome_writer.h"

enum {
	/* DevTools passes the items of a chunk as the arguments of one call. */
	CHUNK_ITEMS = 10000,
	/* Ids count from 1. The root and the idle node come ahead of the subtree's other entries.
	 */
	ROOT_ID = 1,
	IDLE_ID = 2,
	DEFAULT_INTERVAL = 1000000,
};

struct tick {
	int64_t delta, weight;
	uint32_t id;
};

struct profile_writer {
	struct chrome_writer *writer;
	struct chrome_subtree tree;
	VEC(struct tick) ticks;
	uint32_t thread;
	size_t written_entries;
	int64_t time;
};

static void profile_writer_release(struct profile_writer *profile)
{
	chrome_subtree_release(&profile->tree);
	vec_release(&profile->ticks);
}

static uint32_t id_of(size_t entry)
{
	return entry ? (uint32_t)entry + IDLE_ID : ROOT_ID;
}

static void begin_part(const struct profile_writer *profile, const char *name)
{
	chrome_begin_event(profile->writer,
			   (struct chrome_head){ 'P', profile->thread, profile->time, name,
						 "disabled-by-default-v8.cpu_profiler" });
	fprintf(profile->writer->out, ",\"id\":\"0x%" PRIx32 "\",\"args\":{\"data\":{",
		profile->thread + 1);
}

static void write_node(const struct profile_writer *profile, size_t entry)
{
	FILE *out = profile->writer->out;
	if (!entry) {
		fprintf(out,
			"{\"id\":%d,\"callFrame\":{\"functionName\":\"(root)\",\"scriptId\":0}},"
			"{\"id\":%d,\"parent\":%d,"
			"\"callFrame\":{\"functionName\":\"(idle)\",\"scriptId\":0}}",
			ROOT_ID, IDLE_ID, ROOT_ID);
		return;
	}
	const struct chrome_branch *branch = &profile->tree.entries.at[entry];
	const struct function *function =
		chrome_function_of(profile->writer->profile, branch->node);
	fprintf(out, "{\"id\":%" PRIu32 ",\"parent\":%" PRIu32 ",\"callFrame\":{", id_of(entry),
		id_of(branch->parent));
	write_text_member(out, "functionName", function->name);
	if (*function->object)
		write_text_member(out, "object", function->object);
	if (*function->object && *function->file)
		write_text_member(out, "file", function->file);
	write_text_member(out, "url", *function->object ? function->object : function->file);
	fputs("\"scriptId\":0}}", out);
}

static void write_chunk(struct profile_writer *profile)
{
	FILE *out = profile->writer->out;
	begin_part(profile, "ProfileChunk");
	struct json_column column;
	column_open(&column, out, "timeDeltas");
	vec_for_each(tick, &profile->ticks)
		column_literal(&column, chrome_microseconds(tick->delta).text);
	column_close(&column);
	column_open(&column, out, "weights");
	vec_for_each(tick, &profile->ticks) {
		if (tick->id == IDLE_ID)
			column_literal(&column, "null");
		else
			column_integer(&column, tick->weight);
	}
	column_close(&column);
	fputs("\"cpuProfile\":{", out);
	COLUMN_OF(out, "samples", i, profile->ticks.count, profile->ticks.at[i].id);
	fputs("\"nodes\":[", out);
	for (size_t i = profile->written_entries; i < profile->tree.entries.count; i++) {
		if (i > profile->written_entries)
			putc(',', out);
		write_node(profile, i);
	}
	fputs("]}}}}", out);
	profile->written_entries = profile->tree.entries.count;
	profile->ticks.count = 0;
}

static struct perun_error *add_tick(struct profile_writer *profile, int64_t time, uint32_t id,
				    int64_t weight)
{
	TRY(vec_push(
		&profile->ticks,
		(struct tick){ (int64_t)((uint64_t)time - (uint64_t)profile->time), weight, id }));
	profile->time = time;
	if (profile->ticks.count == CHUNK_ITEMS ||
	    profile->tree.entries.count - profile->written_entries >= CHUNK_ITEMS)
		write_chunk(profile);
	return NULL;
}

static uint64_t gap_after(const struct sample *samples, const struct keyed *order)
{
	return (uint64_t)samples[order[1].payload].time - (uint64_t)samples[order->payload].time;
}

/* The median gap between two samples of a thread. */
static struct perun_error *usual_gap(const struct sample *samples, const struct keyed *order,
				     size_t count, uint64_t *ret)
{
	enum {
		ENOUGH_GAPS = 1000
	};
	SCOPED_VEC VEC(struct keyed) gaps = { 0 };
	for (size_t i = 0; i + 1 < count; i += count / ENOUGH_GAPS + 1)
		if (order[i].key == order[i + 1].key && gap_after(samples, &order[i]))
			TRY(vec_push(&gaps,
				     (struct keyed){ .key = gap_after(samples, &order[i]) }));
	TRY(sort_keyed(gaps.at, gaps.count));
	*ret = gaps.count ? gaps.at[gaps.count / 2].key : DEFAULT_INTERVAL;
	return NULL;
}

/* DevTools finds its threads and its range of time by events other than samples. */
static void mark(const struct profile_writer *profile, const char *name)
{
	chrome_begin_event(
		profile->writer,
		(struct chrome_head){ 'I', profile->thread, profile->time, name, CHROME_PICTURE });
	fputs(",\"s\":\"t\",\"args\":{}}", profile->writer->out);
}

/* Viewers stretch a sample to the next one, so the time in which a thread did not run is filled. */
static struct perun_error *write_profile(struct profile_writer *profile, const struct keyed *order,
					 size_t count, uint64_t interval)
{
	struct chrome_writer *writer = profile->writer;
	const struct sample *samples = writer->profile->samples.at;
	bool is_time = !strcmp(writer->metric->unit, "ns") && !writer->metric->scale;
	profile->thread = (uint32_t)order->key;
	profile->time = samples[order->payload].time;
	profile->written_entries = 0;
	chrome_subtree_clear(&profile->tree);
	mark(profile, "samples begin");
	begin_part(profile, "Profile");
	fprintf(writer->out, "\"startTime\":%s}}}", chrome_timestamp(profile->time).text);

	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = &samples[order[i].payload];
		int64_t value, end;
		uint32_t entry;
		sample_share(writer->profile, writer->metric, sample, &value);
		TRY(chrome_subtree_add(&profile->tree, writer->profile, sample->node, &entry));
		TRY(add_tick(profile, sample->time, id_of(entry), chrome_weigh(writer, value)));
		uint64_t length = is_time && value > 0 ? (uint64_t)value : interval;
		if ((i + 1 == count || gap_after(samples, &order[i]) / 2 >= length) &&
		    !__builtin_add_overflow(sample->time, length, &end) && end <= CHROME_MAX_TIME)
			TRY(add_tick(profile, end, IDLE_ID, 0));
	}
	if (profile->ticks.count)
		write_chunk(profile);
	mark(profile, "samples end");
	return NULL;
}

struct perun_error *chrome_write_samples(struct chrome_writer *writer)
{
	const struct sample *samples = writer->profile->samples.at;
	SCOPED_VEC VEC(struct keyed) order = { 0 };
	int64_t value;
	for (size_t i = 0; i < writer->profile->samples.count; i++)
		if (sample_share(writer->profile, writer->metric, &samples[i], &value))
			TRY(vec_push(&order,
				     (struct keyed){
					     writer->tracks[samples[i].thread].sample_thread, i }));
	TRY(sort_keyed(order.at, order.count));
	uint64_t interval;
	TRY(usual_gap(samples, order.at, order.count, &interval));

	SCOPED(profile_writer) profile = { .writer = writer };
	TRY(chrome_subtree_init(&profile.tree, writer->profile));
	for (size_t first = 0, end = 0; first < order.count && !ferror(writer->out); first = end) {
		while (end < order.count && order.at[end].key == order.at[first].key)
			end++;
		TRY(write_profile(&profile, order.at + first, end - first, interval));
	}
	return NULL;
}
