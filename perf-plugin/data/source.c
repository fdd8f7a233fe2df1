#include "perf-plugin/data/source.h"

#include <zstd_errors.h>

#include "base/decode.h"

enum {
	UNPACK_BYTES = 256 << 10
};

void record_source_release(struct record_source *source)
{
	ZSTD_freeDStream(source->zstd);
	vec_release(&source->unpacked);
}

struct perun_error *at_record(struct perun_error *cause, const struct record *record)
{
	if (LIKELY(!cause))
		return NULL;
	if (record->file < 0)
		return error_wrap(cause, "offset %" PRIu64, record->offset);
	return error_wrap(cause, "data.%d: offset %" PRIu64, record->file, record->offset);
}

static size_t size_at(const char *header)
{
	return load_u16(header + 6);
}

static struct perun_error *check_header(const char *header)
{
	uint32_t type = load_u32(header);
	if (size_at(header) < RECORD_HEADER_BYTES)
		return damaged("a record claims a size of %zu bytes", size_at(header));
	if (!type ||
	    (type >= RECORD_TYPE_LIMIT && type - RECORD_FIRST_FROM_SIMPLEPERF >= RECORD_TYPE_LIMIT))
		return damaged("a record is of the impossible type %u", type);
	return NULL;
}

static void point_at(struct record *record, const char *header)
{
	record->type = load_u32(header);
	record->misc = load_u16(header + 4);
	record->body =
		cursor_over(header + RECORD_HEADER_BYTES, size_at(header) - RECORD_HEADER_BYTES);
}

static struct perun_error *unpack_more(struct record_source *source)
{
	byte_vec *buffer = &source->unpacked;
	buffer->count -= source->consumed;
	memmove(buffer->at, buffer->at + source->consumed, buffer->count);
	source->consumed = 0;
	ZSTD_outBuffer out = { buffer->at, buffer->capacity, buffer->count };
	size_t status = ZSTD_decompressStream(source->zstd, &out, &source->packed);
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return &out_of_memory;
	if (ZSTD_isError(status))
		return damaged("a compressed record does not unpack (%s)",
			       ZSTD_getErrorName(status));
	source->unpacked_bytes += out.pos - buffer->count;
	buffer->count = out.pos;
	source->draining = source->packed.pos < source->packed.size || out.pos == out.size;
	AUTO(perun_error) *error = check_expansion(input_offset(source->input),
						   source->unpacked_bytes, MAX_ZSTD_RATIO);
	return error ? fail("%s; if that is right, record without -z", error->message) : NULL;
}

/* Leaves the type 0 if no whole record is left in what has been read. */
static struct perun_error *next_unpacked(struct record_source *source, struct record *ret)
{
	for (;;) {
		const char *header = source->unpacked.at + source->consumed;
		size_t held = source->unpacked.count - source->consumed;
		if (held >= RECORD_HEADER_BYTES) {
			TRY(check_header(header));
			if (size_at(header) <= held) {
				point_at(ret, header);
				source->consumed += size_at(header);
				return NULL;
			}
		}
		if (!source->draining)
			return NULL;
		TRY(unpack_more(source));
	}
}

static struct perun_error *start_unpacking(struct record_source *source, struct record *record)
{
	if (!source->zstd) {
		TRY(vec_reserve(&source->unpacked, UNPACK_BYTES));
		if (!(source->zstd = ZSTD_createDStream()))
			return &out_of_memory;
	}
	uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&record->body)
							   : cursor_left(&record->body);
	const uint8_t *bytes = cursor_take(&record->body, size, 1);
	if (record->body.overrun)
		return damaged("a compressed record is shorter than it says");
	source->packed = (ZSTD_inBuffer){ bytes, size, 0 };
	source->draining = true;
	return NULL;
}

static struct perun_error *ended_early(struct record_source *source)
{
	source->was_cut = true;
	return source->may_be_cut ? NULL : cut_short("it ends in the middle of a record");
}

static struct perun_error *next_in_file(struct record_source *source, struct record *ret)
{
	struct input *input = source->input;
	uint64_t expected = input_offset(input) + source->payload;
	TRY(input_skip(input, source->payload));
	source->payload = 0;
	if (input_offset(input) != expected)
		return ended_early(source);
	ret->offset = source->offset = expected;
	TRY(input_fill(input, RECORD_HEADER_BYTES));
	if (expected >= source->end || (source->end == TO_THE_END && !input_buffered(input)))
		return source->consumed < source->unpacked.count ? ended_early(source) : NULL;
	if (input_buffered(input) < RECORD_HEADER_BYTES)
		return ended_early(source);

	TRY(check_header(input->at));
	size_t size = size_at(input->at);
	if (size > source->end - expected)
		return damaged("a record reaches past the end of the data");
	TRY(input_fill(input, size));
	if (input_buffered(input) < size)
		return ended_early(source);
	point_at(ret, input->at);
	input->at += size;

	struct cursor body = ret->body;
	if (ret->type == RECORD_TRACING_DATA)
		source->payload = cursor_u32(&body);
	else if (ret->type == RECORD_AUXTRACE)
		source->payload = cursor_u64(&body);
	return source->payload > source->end - expected - size
		       ? damaged("a record reaches past the end of the data")
		       : NULL;
}

struct perun_error *record_source_next(struct record_source *source, struct record *ret)
{
	for (;;) {
		*ret = (struct record){ .file = source->file, .offset = source->offset };
		if (source->zstd)
			TRY(at_record(next_unpacked(source, ret), ret));
		if (ret->type)
			return NULL;
		TRY(at_record(next_in_file(source, ret), ret));
		if (ret->type != RECORD_COMPRESSED && ret->type != RECORD_COMPRESSED2)
			return NULL;
		TRY(at_record(start_unpacking(source, ret), ret));
	}
}
