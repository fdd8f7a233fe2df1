/*
 * The union of an overlay's trees, with a verdict on each frame, and cut down to a size that a page
 * can hold. What is cut keeps its cost, in one frame below each caller.
 */
#pragma once

#include "engine/diff.h"

/** In place of a function: all that was cut below the caller. */
#define LEFT_OUT (NONE - 1)

struct frame {
	uint32_t depth;
	uint32_t function; /* a pair; NONE at the root */
};

struct frame_mark {
	uint8_t total : 2, self : 2; /* verdicts */
	uint8_t kind : 3;	     /* of the stack that ends here, plus 1; 0 if it is the same */
};

/** Self cost that a diff shows at its counterpart. */
struct frame_move {
	uint32_t from, to;
	int64_t value[SIDES];
};

/** A stack that was paired inexactly. */
struct frame_pairing {
	uint32_t frame, base; /* the second is the stack as the base has it */
	unsigned reasons;
};

/** What a diff says of the frames, for one metric. */
struct frame_changes {
	VEC(struct frame_mark) marks;
	VEC(struct frame_move) moves;
	VEC(struct frame_pairing) pairings;
	size_t counts[TRACE_KINDS]; /* before anything was cut */
};

struct frames {
	VEC(struct frame) all;		   /* in preorder */
	uint32_t *frame_of[SIDES];	   /* by node: the one that has its cost */
	VEC(struct frame_changes) changes; /* by the overlay's metrics; none for one profile */
	size_t contexts, left_out; /* how many the union has, and how many of them were cut */
};

/**
 * Keep the @limit frames that cost or changed most, and all with a verdict of better or worse.
 * @rankings has the result of rank_functions() for each metric with stacks.
 */
struct perun_error *frames_build(const struct overlay *overlay, const function_row_vec *rankings,
				 size_t limit, struct frames *ret) MUST_CHECK;
void frames_release(struct frames *frames);

/* frame_verdicts.c */

/** The union before it is cut. Until then, "frames" are its contexts. */
struct tree_union {
	const struct overlay *overlay;
	node_vec contexts;
	uint32_t *context_of[SIDES]; /* by node */
};

/** Fill @ret from the ranked @rows and from @stacks, which lists its traces. */
struct perun_error *judge_frames(const struct tree_union *tree, const struct metric_pair *metric,
				 const function_row_vec *rows, const struct stack_diff *stacks,
				 struct frame_changes *ret) MUST_CHECK;
