/*
 * The side of an ITT log that links libperun.
 *
 *   parse.c      chunks and records, checked and sorted into streams
 *   windows.c    when collection was on
 *   replay.c     each stream's tasks, and the samples that fall into them
 *   intervals.c  what does not nest
 *   profile.c    texts, tallies and losses; the format "itt"
 *   create.c     a new log
 */
#pragma once

#include "base/files.h"
#include "base/input.h"
#include "base/sort.h"
#include "contrib/itt/log.h"
#include "model/copy.h"

#define DOMAIN_FIELD "domain"

enum {
	MAX_TASK_DEPTH = 1000,
	MAX_ITT_EVENTS = 4000000
};

struct itt_stream {
	struct itt_thread thread;
	int64_t start;
	uint32_t given_name; /* a text of the log, or 0 */
	size_t first_chunk, chunk_count;
};

struct itt_process {
	int32_t pid;
	bool has_ended;
	int64_t last_time;
};

/** A time in which collection was on. */
struct window {
	int64_t from, until;
	int64_t before; /* the length of all earlier ones */
};

/** The sizes and kinds of its records have been checked. All times here are absolute. */
struct itt_log {
	byte_vec bytes;
	const struct itt_head *head;
	VEC(struct keyed) chunks;	/* stream and offset, sorted */
	VEC(struct itt_stream) streams; /* by tid and start */
	VEC(struct itt_process) processes;
	struct id_table by_pid;
	VEC(struct keyed) switches; /* time, and 1 for a resume */
	VEC(struct window) windows;
	bool is_cut_short;
};

struct perun_error *itt_log_parse(struct itt_log *log, struct input *input) MUST_CHECK;
void itt_log_release(struct itt_log *log);

static inline const struct itt_record *next_record(const struct itt_record *record)
{
	return record + 1 + itt_payload_size(*record) / sizeof(*record);
}

static inline const struct itt_chunk *chunk_at(const struct itt_log *log, size_t index)
{
	return (const void *)(log->bytes.at + log->chunks.at[index].payload);
}

#define for_each_record(record, chunk)                                      \
	for (const struct itt_record *record = (const void *)((chunk) + 1); \
	     (const char *)record < (const char *)(chunk) + (chunk)->used;  \
	     record = next_record(record))

static inline int64_t time_of(const struct itt_log *log, const struct itt_record *record)
{
	return (int64_t)(log->head->start + record->time);
}

/** The empty text for an id that stands for none. */
struct span itt_text(const struct itt_log *log, uint64_t id);

/** Whether a process that has a stream logged its own end. */
bool process_has_ended(const struct itt_log *log, int32_t pid);
/** The last that is known of a process that has a stream. */
int64_t process_end(const struct itt_log *log, int32_t pid);

/* windows.c */

struct perun_error *find_windows(struct itt_log *log) MUST_CHECK;
/** How long collection was on between two times. */
int64_t collected_time(const struct itt_log *log, int64_t from, int64_t until);
/** The nearest time at which it was on: INT64_MAX, or 0, if there is none. */
int64_t collected_from(const struct itt_log *log, int64_t time);
int64_t collected_until(const struct itt_log *log, int64_t time);

/** The costs of one thread in one task, or in one kind of interval. */
struct tally {
	uint32_t owner;	 /* a thread of the builder that has no task */
	uint32_t parent; /* a node */
	uint32_t name;	 /* a text of the builder */
	bool is_interval;
	uint32_t node, thread;
	int64_t time, count;
};

struct interval_edge {
	const struct itt_record *record;
	int64_t time;
	int32_t pid;
	uint32_t thread;
};

struct itt_reader {
	struct itt_log log;
	struct perun_builder *builder;
	VEC(struct keyed) texts; /* the log's id, and the builder's */
	struct id_table texts_by_id;
	VEC(struct tally) tallies;
	struct id_table tallies_by_key;
	VEC(struct interval_edge) edges;

	/* Without a profile to join, these are empty. */
	const struct perun_profile *sampled;
	VEC(struct keyed) samples; /* tid and index, sorted */
	size_t next_sample;
	struct sample_place *places;

	struct {
		uint64_t unbalanced, open, too_deep, events;
	} lost;
};

/* profile.c */

struct perun_error *text_of(struct itt_reader *reader, uint32_t id, uint32_t *ret) MUST_CHECK;
/** Find or add the tally with the first four members of @key. */
struct perun_error *find_tally(struct itt_reader *reader, struct tally key,
			       uint32_t *ret) MUST_CHECK;
/** False, and a loss, once there are too many. */
bool has_room_for_event(struct itt_reader *reader);
/** The field for a domain of the log, which is not 0. */
struct perun_error *domain_field(struct itt_reader *reader, uint32_t domain,
				 struct field *ret) MUST_CHECK;
struct perun_error *add_marker(struct itt_reader *reader, struct event event,
			       uint32_t domain) MUST_CHECK;

struct perun_error *replay_streams(struct itt_reader *reader) MUST_CHECK;
struct perun_error *pair_intervals(struct itt_reader *reader) MUST_CHECK;
