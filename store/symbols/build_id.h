/* The hash that a linker stamps on a binary. */
#pragma once

#include "base/common.h"

/* perf keeps at most 20 bytes, and older versions pad shorter ids with zeros. */
enum {
	BUILD_ID_BYTES = 20
};

struct build_id {
	uint8_t bytes[BUILD_ID_BYTES];
	uint8_t size; /* 0 if there is none */
};

struct build_id_text {
	char hex[2 * BUILD_ID_BYTES + 1];
};

struct build_id build_id_from(const void *bytes, size_t size);
struct build_id_text build_id_format(const struct build_id *id);

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, BUILD_ID_BYTES);
}

/** The id in a file of ELF notes, such as /sys/kernel/notes. */
struct build_id build_id_from_notes(const char *path);

/** The reverse of build_id_format(). Anything else gives none. */
struct build_id build_id_parse(const char *hex);
