/* Snapshots as Gecko counters: one graph for each process and metric. */
#include "base/sort.h"
#include "formats/gecko_writer.h"

struct point {
	uint32_t track, metric; /* the track is the main one of its process */
	uint32_t snapshot;
	uint64_t level; /* wraps around, as nothing bounds the sum of a snapshot */
};
typedef VEC(struct point) point_vec;

static uint64_t counter_of(const void *element)
{
	const struct point *point = element;
	return (uint64_t)point->track << 32 | point->metric;
}

/* A snapshot says nothing of processes that it does not list, unless it lists none at all. */
static struct perun_error *collect_points(const struct gecko_writer *writer, point_vec *points)
{
	const struct perun_profile *profile = writer->profile;
	const struct snapshot *latest[2] = { NULL, NULL };
	for (uint32_t index = 0; index < profile->snapshots.count; index++) {
		const struct snapshot *snapshot = &profile->snapshots.at[index];
		const struct snapshot **previous = &latest[snapshot->kind == PERUN_HEAP];
		const struct snapshot *listed =
			snapshot->entry_count || !*previous ? snapshot : *previous;
		*previous = snapshot;
		for (uint32_t i = 0; i < listed->entry_count; i++) {
			const struct snapshot_entry *entry =
				&profile->snapshot_entries.at[listed->first_entry + i];
			uint32_t track = writer->track_of[entry->thread] - 1;
			TRY(vec_push(
				points,
				(struct point){ writer->tracks.at[track].main_track, entry->metric,
						index,
						listed == snapshot ? (uint64_t)entry->value : 0 }));
		}
	}
	return vec_sort_by_key(points, counter_of);
}

static void add_up_points(point_vec *points)
{
	size_t kept = 0;
	vec_for_each(point, points) {
		struct point *last = kept ? &points->at[kept - 1] : NULL;
		if (last && counter_of(last) == counter_of(point) &&
		    last->snapshot == point->snapshot)
			last->level += point->level;
		else
			points->at[kept++] = *point;
	}
	points->count = kept;
}

static void write_display(FILE *out, const struct metric *metric, bool in_bytes)
{
	fputs("\"display\":{\"graphType\":\"line-accumulated\",\"color\":\"orange\","
	      "\"markerSchemaLocation\":null,\"sortWeight\":20,",
	      out);
	write_text_member(out, "unit", metric->unit);
	write_text_member(out, "label", metric->label);
	fputs("\"tooltipRows\":[{\"type\":\"value\",\"source\":\"accumulated\",", out);
	write_text_member(out, "label", metric->label);
	fprintf(out, "\"format\":{\"unit\":\"%s\"}}]}", in_bytes ? "bytes" : "number");
}

static void write_counter(const struct gecko_writer *writer, const struct point *points,
			  size_t count)
{
	FILE *out = writer->out;
	const struct snapshot *snapshots = writer->profile->snapshots.at;
	const struct metric *metric = &writer->profile->metrics.at[points->metric];
	bool in_bytes = !strcmp(metric->unit, "bytes");
	write_text_member(out, "name", metric->label);
	write_text_member(out, "category", in_bytes ? "Memory" : "Other");
	write_text_member(out, "description", "The sum of each snapshot");
	gecko_write_pid(writer, points->track);
	fprintf(out, "\"mainThreadIndex\":%" PRIu32 ",\"samples\":{", points->track);

	/* The profiler ignores a counter's first change, so each starts with one of zero. */
	struct json_column column;
	column_open(&column, out, "time");
	column_milliseconds(&column, snapshots[points->snapshot].time);
	for (size_t i = 0; i < count; i++)
		column_milliseconds(&column, snapshots[points[i].snapshot].time);
	column_close(&column);
	column_open(&column, out, "count");
	column_integer(&column, 0);
	for (size_t i = 0; i < count; i++)
		column_quotient(&column, (int64_t)(points[i].level - (i ? points[i - 1].level : 0)),
				power_of_ten(metric->scale));
	column_close(&column);
	fprintf(out, "\"length\":%zu},", count + 1);
	write_display(out, metric, in_bytes);
}

struct perun_error *gecko_write_counters(const struct gecko_writer *writer)
{
	SCOPED_VEC point_vec points = { 0 };
	TRY(collect_points(writer, &points));
	add_up_points(&points);
	fputs("\"counters\":[", writer->out);
	for (size_t first = 0, end = 0; first < points.count; first = end) {
		while (end < points.count &&
		       counter_of(&points.at[end]) == counter_of(&points.at[first]))
			end++;
		fputs(first ? ",{" : "{", writer->out);
		write_counter(writer, points.at + first, end - first);
		putc('}', writer->out);
	}
	fputs("],\n", writer->out);
	return NULL;
}
