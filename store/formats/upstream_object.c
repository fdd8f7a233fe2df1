/* An object is a zlib stream of "profile TYPE LENGTH", a NUL, and that many bytes of JSON. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/decode.h"
#include "formats/upstream.h"

#define MAGIC "profile "

enum {
	MAX_PREFIX_BYTES = 256
};

bool is_upstream_object(struct span head)
{
	char start[sizeof(MAGIC) - 1];
	z_stream stream = { .next_in = (const Bytef *)head.at,
			    .avail_in = (uInt)MIN(head.length, 4096),
			    .next_out = (Bytef *)start,
			    .avail_out = sizeof(start) };
	if (!span_starts(head, "x"))
		return false;
	int status = inflateInit(&stream) ?: inflate(&stream, Z_NO_FLUSH);
	inflateEnd(&stream);
	/* Without memory, zlib's usual header must do. */
	if (status == Z_MEM_ERROR)
		return head.length > 1 && strchr("\x01\x5e\x9c\xda", head.at[1]);
	return !stream.avail_out && !memcmp(start, MAGIC, sizeof(start));
}

struct inflater {
	z_stream stream;
	uint64_t expected; /* bytes in all */
	bool ended;
};

static void release(struct input *input)
{
	struct inflater *inflater = input->decoder;
	inflateEnd(&inflater->stream);
	free(inflater);
}

static struct perun_error *damaged(const char *cause)
{
	return fail("the object is damaged (%s); get a new copy, or move it away", cause);
}

static struct perun_error *produce(struct input *input, char *into, size_t room, size_t *ret)
{
	struct inflater *inflater = input->decoder;
	z_stream *stream = &inflater->stream;
	struct input *packed = input->below;
	if (stream->total_out > inflater->expected)
		return damaged("it is longer than it says");
	stream->next_out = (Bytef *)into;
	stream->avail_out = (uInt)MIN(room, INT32_MAX);
	while (stream->next_out == (Bytef *)into && !inflater->ended) {
		TRY(input_fill(packed, 1));
		stream->next_in = (const Bytef *)packed->at;
		stream->avail_in = (uInt)MIN(input_buffered(packed), INT32_MAX);
		int status = inflate(stream, Z_NO_FLUSH);
		packed->at = (const char *)stream->next_in;
		inflater->ended = status == Z_STREAM_END;
		if (status == Z_MEM_ERROR)
			return &out_of_memory;
		if (status != Z_OK && status != Z_STREAM_END)
			return damaged(stream->msg ? stream->msg : "it is cut short");
	}
	*ret = (size_t)(stream->next_out - (Bytef *)into);
	if (!*ret && inflater->expected != UINT64_MAX && stream->total_out != inflater->expected)
		return damaged("it is shorter than it says");
	return check_expansion(stream->total_in, stream->total_out, MAX_GZIP_RATIO);
}

static struct perun_error *skip_prefix(struct input *input)
{
	TRY(input_fill(input, MAX_PREFIX_BYTES));
	const char *end = memchr(input->at, '\0', MIN(input_buffered(input), MAX_PREFIX_BYTES));
	const char *space = end ? memrchr(input->at, ' ', (size_t)(end - input->at)) : NULL;
	uint64_t length;
	if (!space || !span_to_decimal(span_between(space + 1, end), &length) || length > INT64_MAX)
		return damaged("it does not say its length");
	input->at = end + 1;
	((struct inflater *)input->decoder)->expected = input_offset(input) + length;
	/* What was inflated before the length was known has to be checked too. */
	input->ended = false;
	return NULL;
}

struct perun_error *upstream_read_object(struct input **input, const struct run_sink *sink)
{
	struct inflater *inflater;
	TRY(input_stack(input));
	TRY(ALLOCATE(inflater, 1));
	inflater->expected = UINT64_MAX;
	(*input)->decoder = inflater;
	(*input)->produce = produce;
	(*input)->release = release;
	if (inflateInit(&inflater->stream) != Z_OK)
		return &out_of_memory;
	TRY(skip_prefix(*input));
	return upstream_read_json(*input, sink);
}
