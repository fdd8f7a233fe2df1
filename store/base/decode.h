/* Decoders that make a file as people save it read like a plain one. */
#pragma once

#include "base/input.h"

/** If *@input is compressed with gzip or zstd, replace it with its content. */
struct perun_error *input_decompress(struct input **input) MUST_CHECK;

/** Prepare *@input for reading lines: UTF-16 becomes UTF-8, and a byte order mark goes. */
struct perun_error *input_decode_text(struct input **input) MUST_CHECK;
