/* The state of the pprof reader. It is not among the formats, as it names addresses. */
#pragma once

#include "collect/namer.h"
#include "formats/pprof.h"
#include "formats/pprof_decoder.h"
#include "formats/pprof_records.h"

/** From the ids in a file to positions, in the order of adding. */
struct pprof_ids {
	VEC(uint64_t) ids;
	struct id_table index;
};

struct pprof_mapping {
	uint64_t start, offset;
	struct span path, build_id;
	uint32_t object;       /* the builder's string */
	struct binary *binary; /* once it has had to name an address */
	bool used;
};

struct pprof_function {
	struct span name, file;
	uint32_t file_text;
	/* What it last became, by whether it was inlined: 1 plus a function, in that object. */
	uint32_t known[2], object[2];
};

/** What each frame of each sample needs; the rest of a location is in its pprof_leaf. */
struct pprof_location {
	uint32_t first_frame, frame_count;
};

struct pprof_leaf {
	struct site site;
	uint32_t place; /* the namer's, if that named it */
	uint32_t id;	/* of the site; 0 until it is needed */
};

/** A location in a stack, and where in the tree it leads. */
struct pprof_step {
	uint64_t id;
	uint32_t node, depth;
};

/** A sample type. */
struct pprof_column {
	struct span type, unit;
	uint32_t metric;
	/* How many samples a value rests on: the value of column @basis over @period, ... */
	uint32_t basis;
	uint64_t period;
	uint32_t ceiling; /* ... but no more than the value of this column. Both may be NONE. */
};

struct pprof_label {
	struct span key, text, unit;
	int64_t number;
	bool is_number;
	size_t position;
};

struct pprof_reader {
	struct perun_builder *builder;
	struct span content;
	struct pprof_decoder decoder;
	struct namer namer;

	VEC(struct span) strings;
	VEC(uint8_t) roles; /* by string: 1 plus its role as a key; 0 until it has been one */
	struct arena mended_strings;
	struct pprof_ids mapping_ids, function_ids, location_ids;
	VEC(struct pprof_mapping) mappings;
	VEC(struct pprof_function) functions;
	VEC(struct pprof_location) locations;
	VEC(struct pprof_leaf) leaves; /* by location */
	frame_vec frames;	       /* the builder's functions, innermost first */

	VEC(struct pprof_column) columns;
	uint32_t count_column; /* the one that counts samples, or NONE */
	/** Whether that count has so far been just what Perun would derive from the others. */
	bool count_is_derived;

	/** The previous stack, from its root. Sorted files repeat most of it. */
	VEC(struct pprof_step) path;
	/* Scratch space for a sample. */
	VEC(struct pprof_label) labels;
	byte_vec text;

	uint64_t samples, timed_samples, cut_labels, unmapped;
};

/** The error for a file that cannot be right. */
#define pprof_damaged(format, ...) fail(format "; get a new copy", ##__VA_ARGS__)

struct perun_error *pprof_string(const struct pprof_reader *reader, uint64_t index,
				 struct span *ret) MUST_CHECK;

/** NONE if there is no such id. */
static inline uint32_t pprof_position(const struct pprof_ids *ids, uint64_t id)
{
	if (LIKELY(id - 1 < ids->ids.count && ids->ids.at[id - 1] == id))
		return (uint32_t)(id - 1);
	return id_table_find(&ids->index, hash_pair(id, 0), at, ids->ids.at[at] == id);
}

/* Each reads one record. All of a kind have to be read before any of the next. */
struct perun_error *pprof_read_string(struct pprof_reader *reader, struct span body) MUST_CHECK;
struct perun_error *pprof_read_mapping(struct pprof_reader *reader, struct span body) MUST_CHECK;
struct perun_error *pprof_read_function(struct pprof_reader *reader, struct span body) MUST_CHECK;
struct perun_error *pprof_read_location(struct pprof_reader *reader, struct span body) MUST_CHECK;

/** The site of a sample whose leaf is the location at @position. */
struct perun_error *pprof_site(struct pprof_reader *reader, uint32_t position,
			       uint32_t *ret) MUST_CHECK;

/** Put the binaries, and what could not be named, into the run. */
struct perun_error *pprof_finish_tables(struct pprof_reader *reader) MUST_CHECK;

/** Make the metrics, and describe the run. @fields are those that are no table and no sample. */
struct perun_error *pprof_read_header(struct pprof_reader *reader, struct span fields) MUST_CHECK;

/** Set the thread of @sample, and if it is *@timed, its time and CPU. */
struct perun_error *pprof_read_labels(struct pprof_reader *reader, const Pprof__Sample *from,
				      struct sample *sample, bool *timed) MUST_CHECK;
