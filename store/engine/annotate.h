/* A function's own cost by source line and by instruction. */
#pragma once

#include "engine/source_files.h"
#include "model/profile.h"

/** A source line or an instruction. */
struct annotated_row {
	uint64_t address; /* of an instruction */
	const char *file; /* "" if unknown */
	uint32_t line;
	const char *text; /* NULL if it is not at hand */
	int64_t value, samples;
	bool follows_gap;
};
typedef VEC(struct annotated_row) annotated_row_vec;

struct annotation {
	const struct function *function;
	int64_t value, samples;
	annotated_row_vec lines, instructions;
};

/** The cost at a site. */
struct site_cost {
	const struct site *site;
	int64_t value, samples;
};

struct annotate_options;

/** Fills @annotation's instructions. @costs are its own, in the order of their sites. */
typedef struct perun_error *disassembler(struct perun_profile *profile,
					 const struct annotate_options *options,
					 const struct site_cost *costs, size_t count,
					 struct string_pool *strings,
					 struct annotation *annotation);

struct annotate_options {
	const char *pattern;
	bool instructions;
	disassembler *disassemble; /* needed for those */
	struct source_search sources;
	const char *symfs;
};

struct annotations {
	const struct metric *metric;
	VEC(struct annotation) functions; /* costliest first */
	struct string_pool strings;
};

/** Annotate the functions that match. What was not found goes into the warnings of @profile. */
struct perun_error *annotate(struct perun_profile *profile, uint32_t metric,
			     const struct annotate_options *options,
			     struct annotations *ret) MUST_CHECK;
void annotations_release(struct annotations *annotations);
