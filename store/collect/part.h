/*
 * The reader of part files, which collectors without libperun write; see docs/part-file.md.
 *
 *   part_read.c     lines and batches
 *   part_records.c  what each record means
 *   part_survey.c   floating-point operations and loops, from the control flow
 */
#pragma once

#include "base/files.h"
#include "collect/namer.h"
#include "formats/formats.h"

/** One process, from its start or an exec to its end or the next exec. */
struct image {
	uint64_t id;
	int32_t pid;
	const char *name;
	enum {
		IMAGE_UNFINISHED,
		IMAGE_EXECUTED,
		IMAGE_EXITED,
		IMAGE_SIGNALLED
	} ending;
	int status;
	/** As of its latest batch. Only the image with the highest peak counts. */
	VEC(struct peak_cost {
		uint32_t metric;
		struct cost cost;
	}) peak;
};

enum definition_kind {
	DEFINES_METRIC,
	DEFINES_OBJECT,
	DEFINES_FUNCTION,
	DEFINES_CONTEXT,
	DEFINES_BLOCK
};

/** What an image means by a number. */
struct definition {
	uint64_t id;
	uint32_t image, kind;
	uint32_t value;	 /* a metric, binary, function, node or block */
	uint32_t thread; /* of a context */
};

struct code_place {
	struct binary *binary;
	uint64_t offset, time; /* for a JIT's code, its address then */
};

struct part_block {
	struct code_place start;
	size_t first_byte, size;
};

struct part_visit {
	uint32_t node, thread;
	uint32_t from, to; /* blocks; from may be NONE */
	int64_t count;
};

struct part_reader {
	struct perun_builder *builder;
	struct namer namer;
	struct named_stack entry;
	VEC(struct image) images;
	struct id_table images_by_id;
	uint32_t image; /* of the current batch, or NONE */
	VEC(struct definition) definitions;
	struct id_table by_id;
	byte_vec text; /* the field that was unescaped last */
	uint64_t cut_batches;

	enum {
		SURVEY_NONE,
		SURVEY_FLOPS,
		SURVEY_LOOPS
	} survey;
	VEC(struct part_block) blocks;
	byte_vec code;
	VEC(struct part_visit) visits;
};

struct perun_error *part_read_record(struct part_reader *reader, struct span line) MUST_CHECK;

/** The site of the instruction @into bytes after @start. */
struct perun_error *part_site(struct part_reader *reader, const struct code_place *start,
			      uint64_t into, uint32_t *ret) MUST_CHECK;

struct perun_error *part_survey(struct part_reader *reader) MUST_CHECK;
