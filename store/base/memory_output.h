/* A stream into memory. open_memstream() drops what it has no room for, and does not tell. */
#pragma once

#include <stdio.h>

#include "base/files.h"

struct memory_output {
	FILE *stream;
	byte_vec bytes;
};

/** @output starts zeroed, and must not move while it is open. */
struct perun_error *memory_output_open(struct memory_output *output) MUST_CHECK;

/** Fails if anything was lost. The bytes are then followed by a NUL. */
struct perun_error *memory_output_close(struct memory_output *output) MUST_CHECK;

void memory_output_release(struct memory_output *output);
