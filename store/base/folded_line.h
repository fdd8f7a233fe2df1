/* A stack as text: its frames root first, joined by ';'. */
#pragma once

#include <stdio.h>

#include "base/files.h"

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
