/* Lists with one entry on each line, such as the functions to skip. "#" starts a comment. */
#pragma once

#include <stdio.h>

#include "base/input.h"
#include "base/span.h"

typedef struct perun_error *list_taker(void *state, struct span entry);

/** Give @take each entry, without the blanks around it. "\#" starts no comment. */
struct perun_error *list_read(struct input **input, list_taker *take, void *state) MUST_CHECK;
struct perun_error *list_file_read(const char *path, list_taker *take, void *state) MUST_CHECK;

/** Write an entry, without its line's end, that as a glob matches @name. */
void list_file_write_name(FILE *out, const char *name);
