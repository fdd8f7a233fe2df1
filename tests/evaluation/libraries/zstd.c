/* First one large text, then many small pieces; each at several levels, and back. */
#include <zstd.h>

#include "driver.h"

static char text[1 << 17], packed[1 << 18], unpacked[sizeof(text)];

bool work(bool is_second)
{
	static size_t size;
	while (size < sizeof(text) - 40)
		size += (size_t)sprintf(text + size, "%s %u ", word(), below(300));
	size_t piece = is_second ? 2000 : size;
	for (int level = 1; level < 10; level += 3) {
		for (size_t at = 0; at + piece <= size; at += piece) {
			size_t length =
				ZSTD_compress(packed, sizeof(packed), text + at, piece, level);
			if (ZSTD_decompress(unpacked, sizeof(unpacked), packed, length) != piece)
				return false;
		}
	}
	return true;
}
