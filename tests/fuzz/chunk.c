/* The input is a row count in two bytes, then a chunk. What decodes must survive a round trip. */
#include "tests/fuzz/fuzz.h"

#include "db/chunk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct chunk_codec codec;
	static uint64_t decoded[CHUNK_ROWS];
	if (size < 2)
		return 0;
	size_t rows = 1 + (size_t)(data[0] | data[1] << 8);
	must(chunk_codec_prepare(&codec));
	if (!succeeds(
		    chunk_decode(&codec, (struct span){ (const char *)data + 2, size - 2 }, rows)))
		return 0;

	SCOPED_VEC byte_vec again = { 0 };
	memcpy(decoded, codec.values, rows * sizeof(*decoded));
	must(chunk_encode(&codec, rows, size % 2 ? PLAIN : DELTA, &again));
	must(chunk_decode(&codec, (struct span){ again.at, again.count }, rows));
	if (memcmp(decoded, codec.values, rows * sizeof(*decoded)))
		abort();
	return 0;
}
