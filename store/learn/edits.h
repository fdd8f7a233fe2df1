/* What a patch does to each function, as far as its tokens tell. It all points into the patch. */
#pragma once

#include "learn/patch.h"

/** The changed code at one spot, in one version. */
struct code_tally {
	/** In tokens that are executed each time; and those behind a changed "if" or "else". */
	double work, guarded_work;
	uint32_t tokens, loops, conditions, jumps, allocations;
	/* Sums of hashes, which renaming and reordering leave alone. */
	uint32_t signs, numbers;
};

/** Neighbouring changed lines. */
struct spot {
	uint32_t after; /* the old line before them */
	uint32_t line;	/* the new line at which they start */
	/** The old lines that run as often as the spot, and the number of their tokens. */
	uint32_t first_anchor, last_anchor, anchor_tokens;
	struct code_tally tallies[VERSIONS];
};

/** How many more times a pass through a spot calls a function; it may be negative. */
struct added_call {
	struct span callee;
	uint32_t spot;
	uint32_t old_sites; /* how often the old function names it */
	double times;
	bool guarded;
};

struct edited_function {
	const struct patch_file *file;
	struct span name;
	uint32_t first_line, last_line; /* in the old version; 0 for a new function */
	uint32_t old_tokens;
	uint64_t fingerprint; /* of the new tokens */
	bool moved;	      /* it seems new, but another file has lost it, with other code */
	VEC(struct spot) spots;
	VEC(struct added_call) calls;
};

struct edits {
	VEC(struct edited_function) functions;
	/** Changed lines with code outside any body: macros, types, tables, signatures. */
	size_t outer_lines;
	size_t moved; /* how many of the functions are */
};

/** Changes to comments and layout alone are left out, and so are deleted functions. */
struct perun_error *edits_find(const struct patch *patch, struct edits *ret) MUST_CHECK;
void edits_release(struct edits *edits);

/** What a call costs, in tokens, if no profile knows. A new function is judged by its text. */
double guessed_call_work(const struct edits *edits, struct span callee);
