#include "base/decode.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"

enum {
	MAX_LAYERS = 2,
	HEAD_BYTES = 4096, /* what the sniffers of binary formats may count on */
};

struct decompressor {
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool between_frames; /* the only place where the input may end */
};

static void release(struct input *input)
{
	struct decompressor *state = input->decoder;
	if (state->zstd)
		ZSTD_freeDStream(state->zstd);
	else
		inflateEnd(&state->gzip);
	free(state);
}

static struct perun_error *damaged(const struct input *packed, const char *cause)
{
	return fail("offset %" PRIu64 ": the compressed data is damaged (%s); get a new copy",
		    input_offset(packed), cause);
}

static struct perun_error *step_gzip(struct decompressor *state, struct input *packed,
				     ZSTD_outBuffer *out)
{
	z_stream *stream = &state->gzip;
	if (state->between_frames)
		inflateReset(stream);
	stream->next_in = (const Bytef *)packed->at;
	stream->avail_in = (uInt)MIN(input_buffered(packed), INT32_MAX);
	stream->next_out = out->dst;
	stream->avail_out = (uInt)MIN(out->size, INT32_MAX);
	int status = inflate(stream, Z_NO_FLUSH);
	packed->at = (const char *)stream->next_in;
	out->pos = (size_t)(stream->next_out - (Bytef *)out->dst);
	state->between_frames = status == Z_STREAM_END;
	if (status == Z_MEM_ERROR)
		return &out_of_memory;
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		return damaged(packed, stream->msg ? stream->msg : "not gzip");
	return NULL;
}

static struct perun_error *step_zstd(struct decompressor *state, struct input *packed,
				     ZSTD_outBuffer *out)
{
	ZSTD_inBuffer in = { packed->at, input_buffered(packed), 0 };
	size_t status = ZSTD_decompressStream(state->zstd, out, &in);
	packed->at += in.pos;
	state->between_frames = !status;
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return &out_of_memory;
	return ZSTD_isError(status) ? damaged(packed, ZSTD_getErrorName(status)) : NULL;
}

struct perun_error *check_expansion(uint64_t packed, uint64_t unpacked, unsigned ratio)
{
	if (LIKELY(unpacked <= FREE_EXPANSION_BYTES))
		return NULL;
	if (unpacked > MAX_EXPANDED_BYTES)
		return fail("it expands to more than the limit of %d GiB",
			    (int)(MAX_EXPANDED_BYTES >> 30));
	return unpacked / ratio > packed
		       ? fail("it expands to more than the limit of %u times its size", ratio)
		       : NULL;
}

/* Against the file itself, so that two layers do not multiply the limit. */
static struct perun_error *check_growth(const struct input *input, size_t more)
{
	const struct decompressor *state = input->decoder;
	const struct input *file = input;
	while (file->below)
		file = file->below;
	AUTO(perun_error) *error = check_expansion(input_offset(file), input->produced + more,
						   state->zstd ? MAX_ZSTD_RATIO : MAX_GZIP_RATIO);
	return error ? fail("offset %" PRIu64 ": %s; if that is right, unpack it first",
			    input_offset(file), error->message)
		     : NULL;
}

static struct perun_error *produce(struct input *input, char *into, size_t room, size_t *ret)
{
	struct decompressor *state = input->decoder;
	struct input *packed = input->below;
	ZSTD_outBuffer out = { into, room, 0 };
	while (!out.pos) {
		TRY(input_fill(packed, 1));
		bool drained = !input_buffered(packed);
		if (drained && state->between_frames)
			break;
		TRY(state->zstd ? step_zstd(state, packed, &out) : step_gzip(state, packed, &out));
		if (drained && !out.pos && !state->between_frames)
			return fail("offset %" PRIu64 ": the compressed data is cut short; "
				    "get a complete copy",
				    input_offset(packed));
	}
	*ret = out.pos;
	return check_growth(input, out.pos);
}

static bool is_zstd(struct span head)
{
	return span_starts(head, "\x28\xb5\x2f\xfd") ||
	       (head.length >= 4 &&
		(load_u32(head.at) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
}

struct perun_error *input_decompress(struct input **input)
{
	for (int layers = 0;; layers++) {
		TRY(input_fill(*input, HEAD_BYTES));
		struct span head = input_head(*input);
		bool zstd = is_zstd(head);
		if (span_starts(head, "\3757zXZ") || span_starts(head, "BZh91AY"))
			return fail(
				"only gzip and zstd are unpacked; pipe it through xzcat or bzcat");
		if (!zstd && !span_starts(head, "\x1f\x8b"))
			return NULL;
		if (layers == MAX_LAYERS)
			return fail("it is compressed more than twice; unpack it first");

		struct decompressor *state;
		TRY(input_stack(input));
		TRY(ALLOCATE(state, 1));
		(*input)->decoder = state;
		(*input)->produce = produce;
		(*input)->release = release;
		if (zstd ? !(state->zstd = ZSTD_createDStream())
			 : inflateInit2(&state->gzip, MAX_WBITS + 16) != Z_OK)
			return &out_of_memory;
	}
}
