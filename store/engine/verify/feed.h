/* Adds to each event of a profile what the earlier ones tell: its duration, and the heap's size. */
#pragma once

#include "engine/verify/evaluate.h"

#define NO_EVENT (EVENT_SNAPSHOT + 1)

/** The enters that an exit may close, as in engine/durations.h. */
struct open_name {
	uint32_t thread, name, async_id;
	VEC(int64_t) starts;
};

struct feed {
	const struct perun_profile *profile;
	bool wants_durations;

	VEC(uint8_t) kinds;	 /* by text: a bit for each kind of event that had that name */
	int64_t *latest, *heaps; /* by run */
	bool *has_events;	 /* likewise */
	size_t next_snapshot;
	uint32_t snapshot_run;

	VEC(struct open_name) open_names;
	struct id_table open_index;
};

struct perun_error *feed_init(struct feed *feed, const struct perun_profile *profile,
			      bool wants_durations) MUST_CHECK;
void feed_release(struct feed *feed);

/** The event's kind becomes NO_EVENT if it only stands for the end of what was recorded. */
struct perun_error *feed_event(struct feed *feed, const struct event *event,
			       const struct field *fields, struct happening *ret) MUST_CHECK;

/** The next snapshot of a heap, unless that comes after @time. */
bool feed_snapshot(struct feed *feed, int64_t time, struct happening *ret);
