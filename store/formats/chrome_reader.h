/* What the parts of the Chrome reader share. Events come in any order, so most waits for the end.
 */
#pragma once

#include "base/json_input.h"
#include "base/sort.h"
#include "formats/chrome.h"

/** What a pid and a tid stand for. Both are from chrome_id(). */
struct chrome_thread {
	int64_t pid, tid;
	const char *name; /* NULL if it has none */
	uint32_t thread;  /* the builder's, or NONE */
	/** Its latest complete event, and how many more of those followed a child than a parent. */
	int64_t last_start, last_end, parents_last;
};

enum chrome_role {
	RECORD_BEGIN,
	RECORD_END,
	RECORD_COMPLETE,
	RECORD_POINT,
};

/** The bit that tells the track of an async id from that of a thread. */
#define ASYNC_TRACK (UINT32_C(1) << 31)

/** A trace event that will be an event of ours, or two. */
struct chrome_record {
	int64_t start, end;
	uint32_t thread;
	uint32_t track;			   /* slices nest within one */
	uint32_t name, category, async_id; /* texts */
	uint32_t first_field, field_count;
	uint32_t frame;	  /* of its own stack, or NONE */
	uint32_t partner; /* the end of a begin, and the reverse; else NONE */
	int16_t cpu;
	uint8_t role;
	bool has_end;
};

static inline bool chrome_is_slice(const struct chrome_record *record)
{
	return record->role == RECORD_BEGIN || record->role == RECORD_COMPLETE;
}

/** A node of a CPU profile, or a stack frame. It may be referred to before it is defined. */
struct chrome_frame {
	int64_t id;
	uint32_t owner;		   /* 1 plus its CPU profile, or 0 */
	uint32_t parent, function; /* NONE for none */
	uint32_t node;		   /* NONE until it is needed */
	bool on_path;
};

struct chrome_cpu_profile {
	int64_t pid, id;
	int64_t start;
	uint32_t thread;
	bool has_start;
};

struct chrome_chunk {
	int64_t time;
	uint32_t profile, thread;
	size_t first_tick, tick_count;
};

/** A sample of a CPU profile. */
struct chrome_tick {
	int64_t delta;
	int64_t weight; /* only our own files have one */
	uint32_t frame;
	bool has_weight;
};

/** Samples that have no place in a chunk. */
struct chrome_hit {
	int64_t time, duration, count;
	uint32_t thread, frame;
};

enum chrome_loss {
	LOSS_CUT_SHORT,
	LOSS_INCOMPLETE,
	LOSS_UNCLOSED,
	LOSS_UNOPENED,
	LOSS_MISNAMED,
	LOSS_OVERLAPPING,
	LOSS_TRIMMED,
	LOSS_FLOWS,
	LOSS_OBJECTS,
	LOSS_OTHER_PHASES,
	LOSS_TOTALS,
	LOSS_ARGUMENTS,
	LOSS_SYSTEM_TRACE,
	LOSS_FRAMES,
	LOSS_NO_START,
	LOSS_ROUNDED,
	CHROME_LOSSES,
};

struct chrome_reader {
	struct perun_builder *builder;
	uint64_t losses[CHROME_LOSSES];
	struct string_pool ids; /* those that are no numbers */

	VEC(struct chrome_thread) threads;
	struct id_table thread_index;

	VEC(struct chrome_record) records;
	VEC(struct field) fields;
	struct string_pool async_tracks;
	int64_t last_time;

	VEC(struct chrome_frame) frames;
	struct id_table frame_index;
	VEC(uint32_t) path;

	VEC(struct chrome_cpu_profile) profiles;
	struct id_table profile_index;
	VEC(struct chrome_chunk) chunks;
	VEC(struct chrome_tick) ticks;
	VEC(struct chrome_hit) hits;	/* of CPU profiles that only count their samples */
	VEC(struct chrome_hit) stacked; /* sample events */
};

/** The members of a trace event, or of an entry of "samples". None is NULL. */
struct chrome_event {
	const struct json_value *whole;
	const struct json_value *ph, *name, *cat, *ts, *dur, *tdur, *pid, *tid, *cpu, *args;
	const struct json_value *id, *id2, *scope, *sf, *stack, *weight;
};

/* chrome_read_values.c */

struct perun_error *chrome_open_event(const struct json_value *value,
				      struct chrome_event *ret) MUST_CHECK;
/** Some writers put their numbers in strings. */
bool chrome_number(const struct json_value *value, struct decimal *ret);
/** Microseconds as nanoseconds. */
struct perun_error *chrome_time(const struct json_value *value, int64_t *ret) MUST_CHECK;
int16_t chrome_cpu(const struct chrome_event *event);
/** A number for an id of any type: the same one if it is whole, and -1 if it is missing. */
struct perun_error *chrome_id(struct chrome_reader *reader, const struct json_value *value,
			      int64_t *ret) MUST_CHECK;
/** Append the numbers and strings in @args to the reader's fields. */
struct perun_error *chrome_read_arguments(struct chrome_reader *reader,
					  const struct json_value *args) MUST_CHECK;

/* chrome_read_threads.c */

/** Find or add an entry of the reader's threads. */
struct perun_error *chrome_find_thread(struct chrome_reader *reader,
				       const struct chrome_event *event, uint32_t *ret) MUST_CHECK;
struct perun_error *chrome_read_metadata(struct chrome_reader *reader,
					 const struct chrome_event *event) MUST_CHECK;
/** The builder's thread for an entry. Call it when all names are known. */
struct perun_error *chrome_thread(struct chrome_reader *reader, uint32_t index,
				  uint32_t *ret) MUST_CHECK;

/* chrome_read_events.c */

/** @context is the reader. */
struct perun_error *chrome_read_event(void *context, const struct json_value *value) MUST_CHECK;
/** Add @event with the category of @owner, and the arguments of @source if it is not NULL. */
struct perun_error *chrome_add_event(struct chrome_reader *reader, struct event event,
				     const struct chrome_record *owner,
				     const struct chrome_record *source) MUST_CHECK;

/* chrome_read_order.c */

/** Fill @order, which has room for all records, with the track and the index of each. */
struct perun_error *chrome_order_records(struct chrome_reader *reader,
					 struct keyed *order) MUST_CHECK;

/* chrome_read_slices.c */

struct chrome_slice_metrics {
	uint32_t time, async_time, calls;
};

/** Turn the records into events, and the slices among them into a tree. */
struct perun_error *chrome_nest_slices(struct chrome_reader *reader, const struct keyed *order,
				       struct chrome_slice_metrics metrics) MUST_CHECK;

/* chrome_read_frames.c */

/** Find or add the frame that @id names. */
struct perun_error *chrome_frame(struct chrome_reader *reader, uint32_t owner,
				 const struct json_value *id, uint32_t *ret) MUST_CHECK;
/** The frame of the event's "sf" or "stack", or NONE. */
struct perun_error *chrome_event_frame(struct chrome_reader *reader,
				       const struct chrome_event *event, uint32_t *ret) MUST_CHECK;
struct perun_error *chrome_read_stack_frames(struct chrome_reader *reader,
					     const struct json_value *frames) MUST_CHECK;
/** Define the frame for a node of a CPU profile. */
struct perun_error *chrome_read_node(struct chrome_reader *reader, uint32_t owner,
				     const struct json_value *node, uint32_t *ret) MUST_CHECK;
/** The node of @frame, which may be NONE. Call it when all frames are known. */
struct perun_error *chrome_node(struct chrome_reader *reader, uint32_t frame,
				uint32_t *ret) MUST_CHECK;

/* chrome_read_profiles.c */

/** A "Profile" or "ProfileChunk" event. */
struct perun_error *chrome_read_chunk(struct chrome_reader *reader,
				      const struct chrome_event *event) MUST_CHECK;
/** All of a CPU profile, as in a .cpuprofile file. */
struct perun_error *chrome_read_cpu_profile(struct chrome_reader *reader, uint32_t thread,
					    const struct json_value *profile) MUST_CHECK;

/* chrome_read_samples.c */

/** @own_metric is that of a file which we wrote, else NONE. */
struct perun_error *chrome_add_profiles(struct chrome_reader *reader,
					uint32_t own_metric) MUST_CHECK;
/** Add the sample events, and the trace's list of @samples. */
struct perun_error *chrome_add_samples(struct chrome_reader *reader,
				       const struct json_value *samples) MUST_CHECK;

/* chrome_read_own.c */

/** Finish a file that we wrote. @own is its member "perun". */
struct perun_error *chrome_finish_own(struct chrome_reader *reader,
				      const struct json_value *own) MUST_CHECK;
