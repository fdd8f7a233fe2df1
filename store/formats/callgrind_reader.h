/* What the parts of the Callgrind and Cachegrind reader share. */
#pragma once

#include "formats/callgrind_graph.h"

enum {
	MAX_EVENTS = 256,
	MAX_POSITIONS = 3
};

/** A vertex as the file names it, by ids of the reader's names. Name 0 is empty. */
struct symbol {
	uint32_t name, object, file, thread;
};

struct symbol_state {
	struct symbol key;
	bool has_lines;	 /* and is not only called */
	bool has_object; /* a call to it named one */
};

/** An "event:" line. */
struct event_definition {
	const char *name, *formula, *description;
};

/** Adds a multiple of one column of a cost line to a later one. */
struct term {
	uint32_t from, to;
	int64_t factor;
};

struct event_column {
	uint32_t name, metric;
	int64_t sum; /* within the part */
};

struct callgrind_reader {
	struct perun_builder *builder;
	struct string_pool names;
	struct call_graph graph;
	/* Until callgrind_finish(), sites name symbols in place of functions. */
	VEC(struct symbol_state) symbols;
	struct id_table symbol_index, arc_index;
	uint64_t magnitudes[MAX_EVENTS];

	bool is_cachegrind, by_valgrind, calls_are_uncounted;
	uint64_t parts, odd_lines, undefined_names, unknown_formulas, unexplained;

	/* The header of the current part. */
	VEC(struct event_definition) definitions;
	VEC(struct term) terms;
	struct event_column columns[MAX_EVENTS];
	uint32_t given_columns, column_count; /* without and with the derived ones */
	uint32_t positions, address_at, line_at;
	int32_t pid, tid;
	uint32_t thread;
	bool in_body, is_closed;
	int64_t summary; /* of the first event */
};

/** Decimal, or hexadecimal after "0x". */
bool callgrind_number(struct span text, uint64_t *ret);
/** With an optional sign. Cachegrind's "." is 0. */
struct perun_error *callgrind_value(struct span text, int64_t *ret) MUST_CHECK;

struct perun_error *callgrind_header_line(struct callgrind_reader *reader, struct span key,
					  struct span value) MUST_CHECK;
struct perun_error *callgrind_begin_body(struct callgrind_reader *reader) MUST_CHECK;
struct perun_error *callgrind_end_part(struct callgrind_reader *reader) MUST_CHECK;

/** Name the functions, and give the builder the edges and the tree. */
struct perun_error *callgrind_finish(struct callgrind_reader *reader) MUST_CHECK;
