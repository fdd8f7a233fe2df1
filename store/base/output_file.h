/* Writing a file so that a failure leaves what was there. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output_file {
	FILE *stream;
	const char *path;
	char *draft; /* NULL when writing in place, as to a device or through a link */
};

struct perun_error *output_file_open(struct output_file *file, const char *path) MUST_CHECK;
struct perun_error *output_file_commit(struct output_file *file) MUST_CHECK;

/** Drops what was not committed. */
void output_file_release(struct output_file *file);
