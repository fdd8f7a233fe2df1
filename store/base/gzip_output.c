#include "base/gzip_output.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_HEADER = 16, /* added to the window bits */
	MEMORY_LEVEL = MAX_MEM_LEVEL,
};

struct compressor {
	z_stream stream;
	FILE *below;
	Bytef packed[64 << 10];
};

static bool pump(struct compressor *state, int flush)
{
	do {
		state->stream.next_out = state->packed;
		state->stream.avail_out = sizeof(state->packed);
		deflate(&state->stream, flush);
		size_t size = sizeof(state->packed) - state->stream.avail_out;
		if (fwrite(state->packed, 1, size, state->below) != size)
			return false;
	} while (!state->stream.avail_out);
	return true;
}

static ssize_t write_packed(void *cookie, const char *bytes, size_t size)
{
	struct compressor *state = cookie;
	for (size_t done = 0; done < size; done += INT32_MAX) {
		state->stream.next_in = (const Bytef *)bytes + done;
		state->stream.avail_in = (uInt)MIN(size - done, INT32_MAX);
		if (!pump(state, Z_NO_FLUSH))
			return 0;
	}
	return (ssize_t)size;
}

static int close_packed(void *cookie)
{
	AUTO_FREE struct compressor *state = cookie;
	state->stream.avail_in = 0;
	bool written = pump(state, Z_FINISH);
	deflateEnd(&state->stream);
	return written ? 0 : EOF;
}

struct perun_error *gzip_output_open(FILE *below, FILE **ret)
{
	AUTO_FREE struct compressor *state = NULL;
	TRY(ALLOCATE(state, 1));
	state->below = below;
	if (deflateInit2(&state->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		return &out_of_memory;
	*ret = fopencookie(state, "w",
			   (cookie_io_functions_t){ .write = write_packed, .close = close_packed });
	if (!*ret) {
		deflateEnd(&state->stream);
		return &out_of_memory;
	}
	state = NULL;
	return NULL;
}
