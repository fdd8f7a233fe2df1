/* Folded stacks: one line per stack, its frames root first and joined by ';', then a count. */
#pragma once

#include "formats/formats.h"

/** Whether @line has the shape of a stack: some text, then a count. */
bool folded_ends_in_count(struct span line);

/** Leave *@profile with one function per name, as two stacks must not read the same. */
struct perun_error *folded_prepare(struct perun_profile **profile) MUST_CHECK;

struct perun_error *folded_write(FILE *out, struct perun_profile **profile,
				 const struct write_options *options) MUST_CHECK;
