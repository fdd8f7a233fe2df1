/* A part of a profile seen as a table. Queries start from one, and SQL's views are made of them. */
#pragma once

#include "base/files.h"
#include "engine/diff.h"
#include "engine/query/value.h"

struct source;
struct source_column;
typedef VEC(uint32_t) id_vec;
typedef struct value column_reader(struct source *source, const struct source_column *column,
				   size_t row);

struct source_column {
	const char *name;
	struct heading heading;
	column_reader *read;
	uint32_t argument; /* for the reader; in a family, the metric */
	bool is_hidden;	   /* it is shown only when it is asked for */
	const char *alias;
	/** "self", "total" or "value" for a column that each metric has; else NULL. */
	const char *family;

	bool is_used, is_named; /* the latter, by the query itself */
	/** Called for a used column once the rows are known; it may fill @values. */
	struct perun_error *(*prepare)(struct source *source, struct source_column *column);
	int64_t *values;
};

enum source_need {
	NEEDS_TOTALS, /* costs by function */
	NEEDS_TREE,
	NEEDS_STREAMS,
	NEEDS_TARGET, /* a second profile, and the overlay of both */
};

struct source_kind {
	const char *name;
	enum source_need need;
	bool has_stacks;
	bool is_by_cost;     /* its rows are shown by the default metric, largest first */
	const char *keys[5]; /* the columns that identify a row */
	struct perun_error *(*add_columns)(struct source *source);
	struct perun_error *(*find_rows)(struct source *source);
};

struct source {
	const struct source_kind *kind;
	const struct perun_profile *profile;
	uint32_t default_metric;
	/** In a diff. The target's nodes are numbered on from the base's. */
	const struct overlay *overlay;
	bool skips_inlined;
	bool reads_stacks;  /* other than through a column */
	bool is_by_run;	    /* each row is of one run, so its costs are no means */
	bool mixes_metrics; /* in its column "value" */

	VEC(struct source_column) columns;
	size_t rows;
	id_vec nodes, threads; /* by row, where the kind has them */
	VEC(uint64_t) keys;    /* by row; the kind gives them their meaning */
	VEC(struct function_row) function_rows;
	id_vec like_threads; /* as source_match_threads() gives them */
	VEC(struct trace) traces;

	struct string_pool strings;
	/* The transient texts, and 1 plus the node and the row that they are of. */
	byte_vec stack_text;
	char *field_text;
	size_t node_of_text, row_of_fields;
	/** Readers cannot fail, so they leave their error here and give null. */
	struct perun_error *error;
};

extern const struct source_kind run_source, function_source, stack_source, edge_source, line_source,
	sample_source, event_source, snapshot_source, diff_source, diff_stack_source;

/** Whether the collector of @profile kept nothing of that @kind. */
bool source_is_missing(const struct source_kind *kind, const struct perun_profile *profile);

/** Add the columns of @source, which has its kind and profile. Mark those that you will read. */
static inline struct perun_error *source_describe(struct source *source)
{
	return source->kind->add_columns(source);
}

/** Find the rows, and prepare the used columns. */
struct perun_error *source_fill(struct source *source) MUST_CHECK;
void source_release(struct source *source);

/* For the kinds. */

struct perun_error *source_add(struct source *source, const struct source_column *columns,
			       size_t count) MUST_CHECK;

/** Add a column like @model for each metric. With @is_prefixed, its name is FAMILY.METRIC. */
struct perun_error *source_add_family(struct source *source, struct source_column model,
				      bool is_prefixed) MUST_CHECK;

/** Reads column->values as the mean per run. */
column_reader read_mean;

/** Keeps the first error; gives whether there was none. */
bool source_check(struct source *source, struct perun_error *error);

/* source_context.c: the columns of a row's stack and thread. */

struct perun_error *source_add_stack_columns(struct source *source, const char *shown) MUST_CHECK;
struct perun_error *source_add_thread_columns(struct source *source, bool is_shown) MUST_CHECK;
bool source_uses_runs(const struct source *source);
bool source_uses_stacks(const struct source *source);

/** By thread: the first that the used columns cannot tell from it. Empty if none is used. */
struct perun_error *source_match_threads(const struct source *source, id_vec *ret) MUST_CHECK;

/** The frame of the stack of @row that is @index from the root, or from the leaf if negative. */
struct value source_frame(const struct source *source, size_t row, int64_t index);

/**
 * By node: its frame at @depth, where the outermost has 1, or else its own depth, negated.
 * Climbing from each row would cost far more. The caller frees *@ret.
 */
struct perun_error *source_find_frames(const struct source *source, int64_t depth,
				       int64_t **ret) MUST_CHECK;
struct value source_found_frame(const struct source *source, size_t row, const int64_t *frames);

/** The profiles whose nodes the rows name, in order; NULL after the last. */
const struct perun_profile *source_side(const struct source *source, int side);

struct value field_value(const struct perun_profile *profile, const struct field *field);

/** A row for each element of @stream, which has a node and a thread. */
#define source_rows_of_stream(source, stream)                                              \
	({                                                                                 \
		(source)->rows = (stream)->count;                                          \
		struct perun_error *error_ = vec_resize(&(source)->nodes, (source)->rows); \
		error_ = error_ ? error_ : vec_resize(&(source)->threads, (source)->rows); \
		for (size_t row_ = 0; !error_ && row_ < (source)->rows; row_++) {          \
			(source)->nodes.at[row_] = (stream)->at[row_].node;                \
			(source)->threads.at[row_] = (stream)->at[row_].thread;            \
		}                                                                          \
		error_;                                                                    \
	})
