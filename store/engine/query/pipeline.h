/* A parsed query: a source, and stages that each turn a list of rows into another. */
#pragma once

#include "engine/query/expression.h"

/** A column, as a stage sees it. */
struct binding {
	const char *name;
	struct expression *expression;
	bool is_hidden;
	bool is_formula; /* its name is one, such as "a + b" */
};
typedef VEC(struct binding) binding_vec;

enum stage_kind {
	STAGE_AGGREGATE, /* it has only its aggregates to compute */
	STAGE_ONE_ROW,	 /* and leaves one row for them */
	STAGE_WHERE,
	STAGE_SORT,
	STAGE_TAKE,
	STAGE_SKIP,
	STAGE_DISTINCT,
	STAGE_GROUP,
	STAGE_JOIN,
};

struct key {
	struct expression *expression;
	bool is_descending;
	/** In a group, what stores each group's key. In a join, the other side's key. */
	struct expression *partner;
};

struct stage {
	enum stage_kind kind;
	VEC(struct key) keys;
	/** Those of a group are by group. Any others are over all rows, and are computed first. */
	VEC(struct aggregate) aggregates;
	size_t count;
	struct pipeline *other;
	id_vec left_rows, right_rows; /* what each row of a join is made of */
	bool has_implied_keys, repeats_rows;
};

struct pipeline {
	struct source source;
	VEC(struct stage *) stages;
	expression_vec expressions; /* all of them, to be freed */
	binding_vec columns;	    /* of the result */
	id_vec rows;
	bool has_take, has_chosen_columns;
};

enum {
	MAX_JOINED_ROWS = 50000000
};

void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO(pipeline, pipeline_free)

/** Leave the rows of the result in pipeline->rows. */
struct perun_error *pipeline_run(struct pipeline *pipeline) MUST_CHECK;

/** What has gone wrong in evaluating expressions since the last call. */
struct perun_error *pipeline_error(struct pipeline *pipeline) MUST_CHECK;

/* order.c */

/** Stable. Null comes last in both directions. */
struct perun_error *sort_rows(id_vec *rows, const struct key *key) MUST_CHECK;
