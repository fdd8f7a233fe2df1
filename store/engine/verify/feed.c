#include "engine/verify/feed.h"

#include "engine/durations.h"
#include "model/event_fields.h"

struct perun_error *feed_init(struct feed *feed, const struct perun_profile *profile,
			      bool wants_durations)
{
	*feed = (struct feed){ profile, wants_durations };
	TRY(ALLOCATE(feed->latest, profile->runs.count));
	TRY(ALLOCATE(feed->heaps, profile->runs.count));
	TRY(ALLOCATE(feed->has_events, profile->runs.count));
	for (size_t run = 0; run < profile->runs.count; run++) {
		feed->latest[run] = profile->runs.at[run].duration;
		feed->heaps[run] = -1;
	}
	vec_for_each(snapshot, &profile->snapshots)
		if (snapshot->kind == PERUN_HEAP && snapshot->entry_count)
			feed->heaps[profile->threads
					    .at[profile->snapshot_entries.at[snapshot->first_entry]
							.thread]
					    .run] = 0;
	return NULL;
}

void feed_release(struct feed *feed)
{
	vec_release(&feed->kinds);
	free(feed->latest);
	free(feed->heaps);
	free(feed->has_events);
	vec_for_each(open, &feed->open_names)
		vec_release(&open->starts);
	vec_release(&feed->open_names);
	id_table_release(&feed->open_index);
	*feed = (struct feed){ 0 };
}

/* A thread that is renamed, or begins a task, has another label. */
static bool is_same_thread(const struct thread *a, const struct thread *b, bool is_async)
{
	return a->run == b->run && a->pid == b->pid && (is_async || a->tid == b->tid);
}

static struct perun_error *find_duration(struct feed *feed, const struct event *event,
					 const struct field *fields, int64_t *ret)
{
	const struct thread *threads = feed->profile->threads.at, *thread = &threads[event->thread];
	uint32_t async_id = async_id_of(feed->profile, fields, event->field_count);
	uint32_t hash = hash_pair((uint64_t)event->name << 32 |
					  (async_id ? async_id : (uint32_t)thread->tid),
				  (uint64_t)thread->run << 32 | (uint32_t)thread->pid);
	uint32_t found = id_table_find(
		&feed->open_index, hash, id,
		feed->open_names.at[id].name == event->name &&
			feed->open_names.at[id].async_id == async_id &&
			is_same_thread(&threads[feed->open_names.at[id].thread], thread, async_id));
	if (found == NONE) {
		found = (uint32_t)feed->open_names.count;
		TRY(vec_push(&feed->open_names,
			     (struct open_name){ event->thread, event->name, async_id }));
		TRY(id_table_add(&feed->open_index, hash, found));
	}
	struct open_name *open = &feed->open_names.at[found];
	if (event->kind == PERUN_ENTER)
		return vec_push(&open->starts, event->time);
	if (open->starts.count)
		*ret = (int64_t)((uint64_t)event->time -
				 (uint64_t)open->starts.at[--open->starts.count]);
	return NULL;
}

struct perun_error *feed_event(struct feed *feed, const struct event *event,
			       const struct field *fields, struct happening *ret)
{
	uint32_t run = (uint32_t)feed->profile->threads.at[event->thread].run;
	*ret = (struct happening){ *event, -1, feed->heaps[run], run };
	feed->latest[run] = MAX(feed->latest[run], event->time);
	feed->has_events[run] = true;
	if (event->kind == PERUN_EXIT && event->field_count &&
	    span_is(feed->profile->texts.strings.at[fields[event->field_count - 1].key],
		    CUT_OFF_FIELD)) {
		ret->event.kind = NO_EVENT;
		return NULL;
	}
	if (UNLIKELY(event->name >= feed->kinds.count))
		TRY(vec_resize(&feed->kinds, event->name + (size_t)1));
	feed->kinds.at[event->name] |= (uint8_t)(1 << event->kind);
	if (!feed->wants_durations || event->kind == PERUN_SWITCH)
		return NULL;
	if (event->kind != PERUN_MARKER)
		return find_duration(feed, event, fields, &ret->duration);
	ret->duration = stated_duration(feed->profile, fields, event->field_count);
	return NULL;
}

bool feed_snapshot(struct feed *feed, int64_t time, struct happening *ret)
{
	const struct perun_profile *profile = feed->profile;
	while (feed->next_snapshot < profile->snapshots.count &&
	       profile->snapshots.at[feed->next_snapshot].time <= time) {
		const struct snapshot *snapshot = &profile->snapshots.at[feed->next_snapshot++];
		if (snapshot->kind != PERUN_HEAP)
			continue;
		/* Its first metric is the bytes in use. An empty one names no run. */
		uint64_t bytes = 0;
		for (uint32_t i = 0; i < snapshot->entry_count; i++) {
			const struct snapshot_entry *entries =
				&profile->snapshot_entries.at[snapshot->first_entry];
			bytes += entries[i].metric == entries->metric ? (uint64_t)entries[i].value
								      : 0;
			feed->snapshot_run = (uint32_t)profile->threads.at[entries->thread].run;
		}
		uint32_t run = feed->snapshot_run;
		feed->heaps[run] = (int64_t)bytes;
		feed->latest[run] = MAX(feed->latest[run], snapshot->time);
		*ret = (struct happening){ { snapshot->time, .kind = EVENT_SNAPSHOT, .cpu = -1 },
					   -1,
					   feed->heaps[run],
					   run };
		return true;
	}
	return false;
}
