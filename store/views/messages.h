/* Lines for the user beside the results. Each starts with "perun: ", and what it quotes stays text.
 */
#pragma once

#include <stdio.h>

#include "engine/batch.h"

void print_message(FILE *out, const char *format, ...) PRINTF(2, 3);
void vprint_message(FILE *out, const char *format, va_list arguments) PRINTF(2, 0);

/** Its message, and if it is about a place in a text, that line with a caret below. */
void print_error(FILE *out, const struct perun_error *error);

/** What the runs of @profile lost, and what came up in loading it. */
void print_warnings(FILE *out, const char *name, const struct perun_profile *profile);

/** What a committed @batch has stored, with its warnings. */
void print_stored(FILE *out, const struct batch *batch);
