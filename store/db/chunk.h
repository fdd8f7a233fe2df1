/* Compresses a run of integers into one chunk, and back. */
#pragma once

#include <zstd.h>

#include "base/files.h"
#include "base/span.h"

enum {
	CHUNK_ROWS = 1 << 16
};

enum coding {
	PLAIN,
	DELTA, /* for numbers that mostly ascend */
};

/** Buffers that are reused from chunk to chunk. All zeros is a new one. */
struct chunk_codec {
	uint64_t *values; /* CHUNK_ROWS of them: fill them before encoding, read them after decoding
			   */
	uint8_t *planes;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
};

struct perun_error *chunk_codec_prepare(struct chunk_codec *codec) MUST_CHECK;
void chunk_codec_release(struct chunk_codec *codec);

/** Append the chunk for the first @rows values, which are overwritten, to @out. */
struct perun_error *chunk_encode(struct chunk_codec *codec, size_t rows, enum coding coding,
				 byte_vec *out) MUST_CHECK;

/** @chunk is untrusted. */
struct perun_error *chunk_decode(struct chunk_codec *codec, struct span chunk,
				 size_t rows) MUST_CHECK;

/** Whether each of the first @rows values is below @limit. */
bool chunk_is_below(const struct chunk_codec *codec, size_t rows, uint64_t limit);
