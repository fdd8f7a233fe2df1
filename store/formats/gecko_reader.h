/* What the parts of the Gecko reader share. */
#pragma once

#include "formats/gecko.h"
#include "formats/gecko_table.h"

/** A sample that waits until all weights are known, and so the scale that has room for them. */
struct gecko_sample {
	struct sample sample;
	int scale; /* of its value */
	bool rounded;
};

struct gecko_reader {
	struct perun_builder *builder;
	struct json_memory *memory;
	const struct json_value *own; /* meta.perun, in a file that we wrote; else null */
	const char *own_column;
	uint32_t own_metric;
	bool timed;
	int64_t start_time; /* of the outermost process */
	VEC(struct gecko_sample) samples;
	/** "type\nkey" for each marker field that holds an index of a string. */
	struct string_pool string_fields;
	uint64_t addresses, unread_counters, unread_allocations, untimed_markers;
};

struct gecko_library {
	uint64_t start, end, base;
	uint32_t object;
};

/** Threads may have strings and stacks of their own, or share the strings, or both. */
struct gecko_strings {
	const struct json_value *array;
	/** By index: 1 plus its id in the profile, or 0. Many rows may share one long string. */
	struct {
		uint32_t text, object, file;
	} * known;
};

struct gecko_process {
	struct gecko_reader *reader;
	int64_t time_offset;
	VEC(struct gecko_library) libraries;
	struct gecko_column source_names;
	uint32_t source_count;
};

struct gecko_stacks {
	const struct gecko_process *process;
	struct gecko_strings *strings;
	bool is_raw;
	uint32_t count, resource_count;
	/** As in the file: a parent is a stack or NONE, and a function is a func or a location. */
	struct node *links;
	uint32_t *nodes, *functions; /* 1 plus the builder's id, or 0 */
	VEC(uint32_t) path;
	struct gecko_column names, resources, sources, file_names, flags;
	struct gecko_column resource_names, resource_types;
};

/** From @time on, until the next change, the thread is known as @thread. */
struct gecko_naming {
	int64_t time;
	uint32_t thread;
};

struct gecko_thread {
	const struct json_value *value;
	struct gecko_stacks *stacks;
	struct thread identity;
	VEC(struct gecko_naming) namings; /* by time; the first is from all time */
};

static inline uint32_t gecko_thread_at(const struct gecko_thread *thread, int64_t time)
{
	return thread->namings.at[vec_upper_bound(&thread->namings, time, time) - 1].thread;
}

/* gecko_read_stacks.c */

struct perun_error *gecko_read_libraries(struct gecko_process *process,
					 const struct json_value *libs) MUST_CHECK;

/** Check the tables of @owner. @stacks has its process and its strings. */
struct perun_error *gecko_stacks_open(struct gecko_stacks *stacks,
				      const struct json_value *owner) MUST_CHECK;
void gecko_stacks_release(struct gecko_stacks *stacks);

/** The node of @stack, which is in range or NONE. Stacks that nothing uses get none. */
struct perun_error *gecko_node(struct gecko_stacks *stacks, uint32_t stack,
			       uint32_t *ret) MUST_CHECK;

/* gecko_location.c */

struct gecko_location {
	struct span name, object, file;
};

/** Take apart the text by which the raw format names a frame. */
struct gecko_location gecko_parse_location(struct span text);

/* gecko_read_markers.c */

struct perun_error *gecko_read_schemas(struct gecko_reader *reader,
				       const struct json_value *meta) MUST_CHECK;
/** Also fills in the namings of @thread. */
struct perun_error *gecko_read_markers(struct gecko_thread *thread) MUST_CHECK;

/* gecko_read_samples.c */

struct perun_error *gecko_read_own_metric(struct gecko_reader *reader) MUST_CHECK;
struct perun_error *gecko_read_samples(const struct gecko_thread *thread) MUST_CHECK;
struct perun_error *gecko_finish_samples(struct gecko_reader *reader) MUST_CHECK;
