/* What the parts of the Gecko writer share. */
#pragma once

#include "base/json_column.h"
#include "formats/gecko.h"

enum gecko_category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_SCHEDULER,
};

/** A row of a samples table: one sample, or the whole cost of one stack. */
struct gecko_row {
	int64_t time, value;
	uint32_t node, track;
};

struct gecko_marker {
	uint32_t track;
	uint32_t event;	   /* NONE for a rename */
	uint32_t schema;   /* of an event */
	uint32_t from, to; /* the threads of a rename */
	int64_t time;
};

/** What the profiler calls a thread. It outlasts the names of one of ours. */
struct gecko_track {
	uint32_t thread;     /* the last that it was */
	uint32_t main_track; /* the one that stands for its process */
	uint32_t namesake;   /* how many earlier tracks have its tid */
	int64_t start, end;
	size_t first_row, row_count, first_marker, marker_count;
};

struct gecko_writer {
	FILE *out;
	const struct perun_profile *profile;
	const struct metric *metric;
	bool timed;   /* the rows are samples, with their real times */
	bool counted; /* each row weighs 1, and its value is given as CPU use */
	int64_t interval;

	VEC(struct gecko_track) tracks;
	uint32_t *track_of; /* by thread: 1 plus its track, or 0 */
	VEC(struct gecko_row) rows;
	VEC(struct gecko_marker) markers;
	VEC(uint32_t) schemas; /* an event of each shape */
	struct string_pool strings;
};

/** The stack table has the nodes but the root, and after them a stack that stands in for it. */
static inline uint32_t gecko_stack_of(const struct perun_profile *profile, uint32_t node)
{
	return node == PERUN_ROOT ? (uint32_t)profile->nodes.count - 1 : node - 1;
}

static inline const struct thread *gecko_thread_of(const struct gecko_writer *writer, size_t track)
{
	return &writer->profile->threads.at[writer->tracks.at[track].thread];
}

void gecko_write_pid(const struct gecko_writer *writer, size_t track);

/* gecko_tracks.c: fills in all but the schemas and the strings. */
struct perun_error *gecko_lay_out(struct gecko_writer *writer, bool metric_chosen) MUST_CHECK;

/* gecko_write_markers.c */
struct perun_error *gecko_write_schemas(struct gecko_writer *writer) MUST_CHECK;
struct perun_error *gecko_write_markers(struct gecko_writer *writer,
					const struct gecko_track *track) MUST_CHECK;

/* gecko_write_counters.c */
struct perun_error *gecko_write_counters(const struct gecko_writer *writer) MUST_CHECK;

/* gecko_write_shared.c: comes last, when all strings are known. */
struct perun_error *gecko_write_shared(struct gecko_writer *writer) MUST_CHECK;
