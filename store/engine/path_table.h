/* The paths, blocks or edges of one profile, or of two side by side. */
#pragma once

#include "engine/overlay.h"

struct path_row {
	uint32_t function;	      /* a pair */
	const struct path *of[SIDES]; /* NULL on a side that has not run it */
	/* Means over the runs. */
	double count[SIDES], instructions[SIDES];
	double share[SIDES]; /* of its function's instructions, or for an edge of its function's
				count */
};

struct path_table {
	const struct overlay *overlay;
	enum path_kind kind;
	VEC(struct path_row) rows; /* the most instructions first, or the largest change in them */
	double instructions[SIDES];
};

/** With a @pattern, only of such functions. A diff has only the rows that have changed. */
struct perun_error *path_table_build(const struct overlay *overlay, enum path_kind kind,
				     const char *pattern, struct path_table *ret) MUST_CHECK;
void path_table_release(struct path_table *table);

/** It has a tenth of its function now, which is twice as much as before, and it runs more. */
bool path_became_hot(const struct path_row *row);

static inline enum side newer_side(const struct path_row *row)
{
	return row->of[TARGET] ? TARGET : BASE;
}
