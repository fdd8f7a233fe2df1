/* A call tree as rows to show, for tree views and flame graphs, of one profile or of two. */
#pragma once

#include "engine/overlay.h"

struct outline_options {
	/** Start from the functions that have self cost, and split each by its callers. */
	bool bottom_up;
	/** Weigh a row by how much changed in and below it, and not by its cost. */
	bool by_change;
	/** Order siblings by name, and not heaviest first. */
	bool by_name;
	/** Leave out rows that weigh less than this share of the whole. */
	double min_share;
};

struct outline_row {
	uint32_t depth;	   /* from 0 */
	uint32_t function; /* a pair */
	int64_t self[SIDES], total[SIDES];
};

struct outline {
	VEC(struct outline_row) rows; /* in preorder */
	uint32_t depth;		      /* the number of levels */
	bool pruned;
};

struct perun_error *outline_build(const struct overlay *overlay, const struct metric_pair *metric,
				  const struct outline_options *options,
				  struct outline *ret) MUST_CHECK;
void outline_release(struct outline *outline);
