/* Decoders that make a file as people save it read like a plain one. */
#pragma once

#include "base/input.h"

/*
 * Past FREE_EXPANSION_BYTES, compressed data may be only so many times smaller than its content.
 * Real profiles stay far below these ratios, and one line repeated without end is above them.
 */
#define FREE_EXPANSION_BYTES (UINT64_C(256) << 20)
#define MAX_EXPANDED_BYTES (UINT64_C(64) << 30)
enum {
	MAX_GZIP_RATIO = 300,
	MAX_ZSTD_RATIO = 3000,
};

/** Refuse @packed bytes that have become @unpacked ones, if that is past the limits. */
struct perun_error *check_expansion(uint64_t packed, uint64_t unpacked, unsigned ratio) MUST_CHECK;

/** If *@input is compressed with gzip or zstd, replace it with its content. */
struct perun_error *input_decompress(struct input **input) MUST_CHECK;

/** Prepare *@input for reading lines: UTF-16 becomes UTF-8, and a byte order mark goes. */
struct perun_error *input_decode_text(struct input **input) MUST_CHECK;
