/* Deals a profile's samples, events and threads out to the tracks of a Gecko file. */
#include "base/sort.h"
#include "formats/gecko_writer.h"

struct layout {
	struct gecko_writer *writer;
	struct id_table by_thread;
};

static void layout_release(struct layout *layout)
{
	id_table_release(&layout->by_thread);
}

static bool is_same_thread(const struct thread *a, const struct thread *b)
{
	return a->pid == b->pid && a->tid == b->tid;
}

/* Without times nothing tells which name came last, so each name gets a track. */
static struct perun_error *find_track(struct layout *layout, uint32_t thread, uint32_t *ret)
{
	struct gecko_writer *writer = layout->writer;
	if (UNLIKELY(!writer->track_of[thread])) {
		const struct thread *who = &writer->profile->threads.at[thread];
		uint32_t hash = hash_pair((uint32_t)who->pid, (uint32_t)who->tid);
		uint32_t track = id_table_find(&layout->by_thread, hash, id,
					       is_same_thread(gecko_thread_of(writer, id), who));
		if (track == NONE) {
			track = (uint32_t)writer->tracks.count;
			TRY(vec_push(&writer->tracks,
				     (struct gecko_track){ .thread = thread, .start = INT64_MAX }));
			if (writer->timed && who->tid >= 0)
				TRY(id_table_add(&layout->by_thread, hash, track));
		}
		writer->track_of[thread] = track + 1;
	}
	*ret = writer->track_of[thread] - 1;
	return NULL;
}

static bool differ_in_task_alone(const struct thread *a, const struct thread *b)
{
	return a->task != b->task && a->name == b->name && a->process == b->process;
}

/* Note that @thread was seen at @time, and mark the moment if it has a new name. */
static struct perun_error *visit(struct layout *layout, uint32_t thread, int64_t time,
				 uint32_t *ret)
{
	TRY(find_track(layout, thread, ret));
	struct gecko_track *track = &layout->writer->tracks.at[*ret];
	track->start = MIN(track->start, time);
	track->end = MAX(track->end, time);
	uint32_t before = track->thread;
	track->thread = thread;
	const struct thread *threads = layout->writer->profile->threads.at;
	if (LIKELY(before == thread) || differ_in_task_alone(&threads[before], &threads[thread]))
		return NULL;
	return vec_push(
		&layout->writer->markers,
		(struct gecko_marker){
			.track = *ret, .event = NONE, .from = before, .to = thread, .time = time });
}

static struct perun_error *add_events(struct layout *layout, uint32_t *next, int64_t until)
{
	const struct perun_profile *profile = layout->writer->profile;
	for (; *next < profile->events.count && profile->events.at[*next].time <= until; ++*next) {
		const struct event *event = &profile->events.at[*next];
		struct gecko_marker marker = { .event = *next, .time = event->time };
		TRY(visit(layout, event->thread, event->time, &marker.track));
		TRY(vec_push(&layout->writer->markers, marker));
	}
	return NULL;
}

static struct perun_error *add_samples(struct layout *layout, uint32_t *next_event)
{
	struct gecko_writer *writer = layout->writer;
	vec_for_each(sample, &writer->profile->samples) {
		struct gecko_row row = { .time = sample->time, .node = sample->node };
		if (!sample_share(writer->profile, writer->metric, sample, &row.value))
			continue;
		TRY(add_events(layout, next_event, row.time));
		TRY(visit(layout, sample->thread, row.time, &row.track));
		TRY(vec_push(&writer->rows, row));
	}
	return NULL;
}

/* The format needs times, so a track's stacks follow each other, a millisecond apart. */
static struct perun_error *add_costs(struct layout *layout)
{
	struct gecko_writer *writer = layout->writer;
	vec_for_each(cost, &writer->metric->costs) {
		struct gecko_row row = { .value = cost->value, .node = cost->place };
		TRY(find_track(layout, cost->thread, &row.track));
		struct gecko_track *track = &writer->tracks.at[row.track];
		row.time = track->end;
		track->start = 0;
		track->end += NS_PER_MS;
		TRY(vec_push(&writer->rows, row));
	}
	return NULL;
}

/* A counter hangs on a track, and the profiler refuses a file that has none. */
static struct perun_error *add_idle_tracks(struct layout *layout)
{
	struct gecko_writer *writer = layout->writer;
	const struct perun_profile *profile = writer->profile;
	uint32_t index;
	vec_for_each(snapshot, &profile->snapshots) {
		for (uint32_t i = 0; i < snapshot->entry_count; i++) {
			uint32_t thread =
				profile->snapshot_entries.at[snapshot->first_entry + i].thread;
			TRY(find_track(layout, thread, &index));
			struct gecko_track *track = &writer->tracks.at[index];
			track->start = MIN(track->start, snapshot->time);
			track->end = MAX(track->end, snapshot->time);
		}
	}
	return writer->tracks.count ? NULL : visit(layout, PERUN_NO_THREAD, 0, &index);
}

static uint64_t row_track(const void *row)
{
	return ((const struct gecko_row *)row)->track;
}

static uint64_t marker_track(const void *marker)
{
	return ((const struct gecko_marker *)marker)->track;
}

static struct perun_error *group_by_track(struct gecko_writer *writer)
{
	TRY(vec_sort_by_key(&writer->rows, row_track));
	TRY(vec_sort_by_key(&writer->markers, marker_track));
	for (size_t i = writer->rows.count; i--;) {
		struct gecko_track *track = &writer->tracks.at[writer->rows.at[i].track];
		track->first_row = i;
		track->row_count++;
	}
	for (size_t i = writer->markers.count; i--;) {
		struct gecko_track *track = &writer->tracks.at[writer->markers.at[i].track];
		track->first_marker = i;
		track->marker_count++;
	}
	return NULL;
}

static struct perun_error *relate_tracks(struct gecko_writer *writer)
{
	struct gecko_track *tracks = writer->tracks.at;
	size_t count = writer->tracks.count;
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, count));
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){ (uint32_t)gecko_thread_of(writer, i)->tid, i };
	TRY(sort_keyed(order, count));
	for (size_t i = 1; i < count; i++)
		if (order[i].key == order[i - 1].key)
			tracks[order[i].payload].namesake =
				tracks[order[i - 1].payload].namesake + 1;

	/* The leader comes first in its process, if it was seen at all. */
	for (size_t i = 0; i < count; i++) {
		const struct thread *thread = gecko_thread_of(writer, i);
		order[i] = (struct keyed){
			(uint64_t)(uint32_t)thread->pid << 1 | (thread->pid != thread->tid), i
		};
	}
	TRY(sort_keyed(order, count));
	for (size_t i = 0, first = 0; i < count; i++) {
		if (order[i].key >> 1 != order[first].key >> 1)
			first = i;
		tracks[order[i].payload].main_track = (uint32_t)order[first].payload;
	}
	return NULL;
}

/* The period of a clock, else the median gap between two samples of a thread. */
static struct perun_error *find_interval(struct gecko_writer *writer)
{
	enum {
		ENOUGH_GAPS = 1000
	};
	const struct gecko_row *rows = writer->rows.at;
	size_t count = writer->rows.count;
	if (writer->counted && count && !strcmp(writer->metric->unit, "ns")) {
		writer->interval = MAX(writer->metric->total / (int64_t)count, 1);
		return NULL;
	}
	SCOPED_VEC VEC(struct keyed) gaps = { 0 };
	for (size_t i = 1; i < count; i += count / ENOUGH_GAPS + 1)
		if (rows[i].track == rows[i - 1].track && rows[i].time > rows[i - 1].time)
			TRY(vec_push(&gaps, (struct keyed){ .key = (uint64_t)rows[i].time -
								   (uint64_t)rows[i - 1].time }));
	TRY(sort_keyed(gaps.at, gaps.count));
	writer->interval = gaps.count ? (int64_t)gaps.at[gaps.count / 2].key : NS_PER_MS;
	return NULL;
}

struct perun_error *gecko_lay_out(struct gecko_writer *writer, bool metric_chosen)
{
	const struct metric *metric = writer->metric;
	writer->timed = samples_hold_all_cost(writer->profile, metric);
	writer->counted = writer->timed && !metric_chosen && metric->tally != NONE &&
			  metric_divisor(metric) == 1 && !strcmp(metric->source, "perf");

	SCOPED(layout) layout = { .writer = writer };
	uint32_t next_event = 0;
	TRY(ALLOCATE(writer->track_of, writer->profile->threads.count));
	TRY(writer->timed ? add_samples(&layout, &next_event) : add_costs(&layout));
	TRY(add_events(&layout, &next_event, INT64_MAX));
	TRY(add_idle_tracks(&layout));
	TRY(group_by_track(writer));
	TRY(relate_tracks(writer));
	return find_interval(writer);
}
