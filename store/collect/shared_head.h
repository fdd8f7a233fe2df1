/* Making the file that a collector inside the program maps, and the head that it begins with. */
#pragma once

#include "base/error.h"

/** Write @head into a new file of @file_size bytes, which replaces any regular file at @path. */
struct perun_error *shared_head_write(const char *path, const void *head, size_t head_size,
				      uint64_t file_size) MUST_CHECK;

/** @command, which ends with NULL, as a run shows it; cut to fit @text. */
struct perun_error *shared_head_command(char *text, size_t size,
					const char *const *command) MUST_CHECK;
