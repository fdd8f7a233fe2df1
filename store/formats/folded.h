/* Folded stacks: one line per stack, its frames root first and joined by ';', then a count. */
#pragma once

#include "base/files.h"
#include "formats/formats.h"

/** Whether @line has the shape of a stack: some text, then a count. */
bool folded_ends_in_count(struct span line);

/** The text of the stack that a walk in preorder is at. */
struct folded_line {
	byte_vec text;
	VEC(size_t) ends; /* of each frame in the text */
};

void folded_line_release(struct folded_line *line);

/** Keep the first @depth - 1 frames, and follow them with @name. */
struct perun_error *folded_line_set(struct folded_line *line, size_t depth,
				    const char *name) MUST_CHECK;

/** Write the stack, without a count. */
void folded_line_write(const struct folded_line *line, FILE *out, bool to_terminal);

/** Leave *@profile with one function per name, as two stacks must not read the same. */
struct perun_error *folded_prepare(struct perun_profile **profile) MUST_CHECK;

struct perun_error *folded_write(FILE *out, struct perun_profile **profile,
				 const struct write_options *options) MUST_CHECK;
