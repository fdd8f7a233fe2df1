/*
 * Each value becomes (value - base) / step, and these are split into planes: all lowest bytes,
 * then all second bytes. Each plane gets its own zstd block, and so a Huffman table that fits it.
 */
#include "db/chunk.h"

#include <endian.h>
#include <zstd_errors.h>

#include "base/cursor.h"

enum {
	HEADER_BYTES = 2 + 3 * 8,
	ZSTD_LEVEL = 1,
	/* Short matches in a plane are chance, and cost more time and bytes than they save. */
	SHORTEST_MATCH = 7,
	MATCH_TABLE_BITS = 11
};

/* The oldest x86-64 has no vector compare of 64 bits. A sanitizer is not ready for the chooser. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

struct perun_error *chunk_codec_prepare(struct chunk_codec *codec)
{
	if (!codec->values)
		TRY(ALLOCATE(codec->values, CHUNK_ROWS));
	return codec->planes ? NULL : ALLOCATE(codec->planes, CHUNK_ROWS * sizeof(uint64_t));
}

void chunk_codec_release(struct chunk_codec *codec)
{
	free(codec->values);
	free(codec->planes);
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
}

static uint64_t common_divisor(const uint64_t *values, size_t rows)
{
	uint64_t divisor = 0;
	for (size_t i = 0; i < rows && divisor != 1; i++) {
		if (values[i] == divisor || !values[i])
			continue;
		for (uint64_t other = divisor ? values[i] % divisor : values[i]; other;) {
			uint64_t rest = divisor % other;
			divisor = other;
			other = rest;
		}
	}
	return divisor ? divisor : 1;
}

/* An odd number has an inverse modulo 2^64, and each of Newton's steps doubles its right bits. */
static void divide_exactly(uint64_t *values, size_t rows, uint64_t divisor)
{
	int shift = __builtin_ctzll(divisor);
	uint64_t odd = divisor >> shift, inverse = odd;
	while (odd * inverse != 1)
		inverse *= 2 - odd * inverse;
	for (size_t i = 0; i < rows; i++)
		values[i] = (values[i] >> shift) * inverse;
}

static VECTORIZED void take_plane(uint8_t *restrict bytes, const uint64_t *restrict values,
				  size_t rows, int plane)
{
	for (size_t i = 0; i < rows; i++)
		bytes[i] = (uint8_t)(values[i] >> 8 * plane);
}

static struct perun_error *compress_planes(struct chunk_codec *codec, size_t rows, int width,
					   byte_vec *out)
{
	if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
		return &out_of_memory;
	ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_hashLog, MATCH_TABLE_BITS);
	ZSTD_CCtx_setPledgedSrcSize(codec->compressor, rows * (size_t)width);
	TRY(vec_reserve(out, ZSTD_compressBound(rows) * (size_t)width));
	ZSTD_outBuffer packed = { out->at, out->capacity, out->count };
	for (int plane = 0; plane < width; plane++) {
		take_plane(codec->planes, codec->values, rows, plane);
		ZSTD_inBuffer in = { codec->planes, rows, 0 };
		size_t status = ZSTD_compressStream2(codec->compressor, &packed, &in,
						     plane + 1 < width ? ZSTD_e_flush : ZSTD_e_end);
		if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
			return &out_of_memory;
		if (status)
			return fail("cannot compress: %s", ZSTD_getErrorName(status));
	}
	out->count = packed.pos;
	return NULL;
}

/* Subtracts the least value, which is the base, and gives the largest that is left. */
static VECTORIZED uint64_t take_base(uint64_t *values, size_t rows, int64_t *ret_base)
{
	uint64_t differences = 0;
	for (size_t i = 0; i < rows; i++)
		differences |= values[i] ^ values[0];
	*ret_base = (int64_t)values[0];
	if (!differences)
		return 0;
	int64_t base = INT64_MAX, highest = INT64_MIN;
	for (size_t i = 0; i < rows; i++) {
		base = MIN(base, (int64_t)values[i]);
		highest = MAX(highest, (int64_t)values[i]);
	}
	for (size_t i = 0; base && i < rows; i++)
		values[i] -= (uint64_t)base;
	*ret_base = base;
	return (uint64_t)highest - (uint64_t)base;
}

struct perun_error *chunk_encode(struct chunk_codec *codec, size_t rows, enum coding coding,
				 byte_vec *out)
{
	uint64_t *values = codec->values, start = 0;
	if (coding == DELTA) {
		start = values[0];
		for (size_t i = rows - 1; i > 0; i--)
			values[i] -= values[i - 1];
		values[0] = 0;
	}
	int64_t base;
	uint64_t largest = take_base(values, rows, &base);
	uint64_t step = largest ? common_divisor(values, rows) : 1;
	if (step > 1) {
		divide_exactly(values, rows, step);
		largest /= step;
	}
	int width = largest ? (71 - __builtin_clzll(largest)) / 8 : 0;

	const uint64_t numbers[] = { htole64(start), htole64((uint64_t)base), htole64(step) };
	TRY(vec_push(out, (char)coding));
	TRY(vec_push(out, (char)width));
	TRY(vec_append(out, numbers, sizeof(numbers)));
	return width ? compress_planes(codec, rows, width, out) : NULL;
}

static struct perun_error *decompress_planes(struct chunk_codec *codec, struct cursor *packed,
					     size_t size)
{
	if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
		return &out_of_memory;
	size_t got = ZSTD_decompressDCtx(codec->decompressor, codec->planes, size, packed->at,
					 cursor_left(packed));
	return got == size ? NULL : fail("does not decompress");
}

static VECTORIZED void join_planes(uint64_t *restrict values, const uint8_t *restrict bytes,
				   size_t rows, int width, uint64_t base, uint64_t step)
{
	uint64_t early_base = step == 1 || !width ? base : 0;
	for (size_t i = 0; i < rows; i++)
		values[i] = width ? early_base + bytes[i] : early_base;
	for (int plane = 1; plane < width; plane++)
		for (size_t i = 0; i < rows; i++)
			values[i] += (uint64_t)bytes[plane * rows + i] << 8 * plane;
	for (size_t i = 0; width && step != 1 && i < rows; i++)
		values[i] = base + values[i] * step;
}

struct perun_error *chunk_decode(struct chunk_codec *codec, struct span chunk, size_t rows)
{
	struct cursor cursor = cursor_over(chunk.at, chunk.length);
	uint8_t coding = cursor_u8(&cursor), width = cursor_u8(&cursor);
	uint64_t sum = le64toh(cursor_u64(&cursor));
	uint64_t base = le64toh(cursor_u64(&cursor));
	uint64_t step = le64toh(cursor_u64(&cursor));
	if (chunk.length < HEADER_BYTES || coding > DELTA || width > sizeof(uint64_t))
		return fail("has a wrong header");
	if (width)
		TRY(decompress_planes(codec, &cursor, rows * width));

	uint64_t *values = codec->values;
	join_planes(values, codec->planes, rows, width, base, step);
	for (size_t i = 0; coding == DELTA && i < rows; i++)
		values[i] = sum += values[i];
	return NULL;
}

static VECTORIZED bool are_below(const uint64_t *values, size_t rows, uint64_t limit)
{
	uint64_t beyond = 0;
	for (size_t i = 0; i < rows; i++)
		beyond |= -(uint64_t)(values[i] >= limit);
	return !beyond;
}

bool chunk_is_below(const struct chunk_codec *codec, size_t rows, uint64_t limit)
{
	return are_below(codec->values, rows, limit);
}
