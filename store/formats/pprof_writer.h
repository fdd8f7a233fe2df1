/* The state that the parts of the pprof writer share. */
#pragma once

#include "base/files.h"
#include "formats/pprof.h"

/** A node as a frame of a pprof stack. */
struct pprof_frame {
	uint32_t location; /* 0 until it is written */
	uint32_t caller;   /* the node above it and all that it is inlined into */
};

struct pprof_written_location {
	uint32_t site, first_function, function_count;
};

struct pprof_written_function {
	uint32_t file; /* a text of the profile; 0 if no site gives one */
	uint32_t mapping;
	uint32_t plain_location; /* of a frame that is just this function; 0 until it is written */
};

struct pprof_writer {
	FILE *out;
	struct perun_profile *profile;
	struct string_pool strings;
	byte_vec packed; /* what waits for @out */

	struct pprof_written_function *functions; /* the profile's, and one for the root */
	struct pprof_frame *frames;		  /* by node */
	VEC(struct pprof_written_location) locations;
	VEC(uint32_t) location_functions;
	struct id_table location_index;
	uint64_t foreign_lines;
};

/**
 * Write the fields that @part has. Protobuf joins the messages of a file into one, so a profile
 * can be written in parts.
 */
struct perun_error *pprof_put(struct pprof_writer *writer, const Pprof__Profile *part) MUST_CHECK;

/** The index of @text in the strings, which are written last. */
struct perun_error *pprof_text(struct pprof_writer *writer, struct span text,
			       uint64_t *ret) MUST_CHECK;

/** Write the mappings and the functions. */
struct perun_error *pprof_write_functions(struct pprof_writer *writer) MUST_CHECK;

/** The frame of @node, at @site unless that is 0. Its location is written if it is new. */
struct perun_error *pprof_find_frame(struct pprof_writer *writer, uint32_t node, uint32_t site,
				     struct pprof_frame *ret) MUST_CHECK;

/** The labels of each thread: those of thread N start at first[N], and end where the next start. */
struct pprof_thread_labels {
	VEC(Pprof__Label) all;
	VEC(size_t) first;
};

struct perun_error *pprof_label_threads(struct pprof_writer *writer,
					struct pprof_thread_labels *ret) MUST_CHECK;

/** A sample type. */
struct pprof_written_column {
	const struct metric *metric;
	int scale;	 /* the decimals that are written */
	int64_t divisor; /* from the metric's values to those */
};
typedef VEC(struct pprof_written_column) pprof_column_vec;

/** Write the sample types, the last being the default, and what is known of the runs. */
struct perun_error *pprof_write_header(struct pprof_writer *writer,
				       const pprof_column_vec *columns) MUST_CHECK;
