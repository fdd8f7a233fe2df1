/*
 * Reading binary records at any alignment, in this machine's byte order. Reading past the end
 * gives zeros and sets a flag, so a parser checks once, after its last field.
 */
#pragma once

#include "base/span.h"

struct cursor {
	const uint8_t *at, *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ bytes, (const uint8_t *)bytes + size, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/** Step over @count elements of @size bytes and point at the first; NULL if they are not there. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t count, size_t size)
{
	size_t bytes;
	if (UNLIKELY(__builtin_mul_overflow(count, size, &bytes) || bytes > cursor_left(cursor))) {
		cursor->overrun = true;
		cursor->at = cursor->end;
		return NULL;
	}
	cursor->at += bytes;
	return cursor->at - bytes;
}

#define DEFINE_LOAD(bits)                                                  \
	static inline uint##bits##_t load_u##bits(const void *bytes)       \
	{                                                                  \
		uint##bits##_t value;                                      \
		memcpy(&value, bytes, sizeof(value));                      \
		return value;                                              \
	}                                                                  \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
	{                                                                  \
		const uint8_t *bytes = cursor_take(cursor, 1, (bits) / 8); \
		return bytes ? load_u##bits(bytes) : 0;                    \
	}
DEFINE_LOAD(8)
DEFINE_LOAD(16)
DEFINE_LOAD(32)
DEFINE_LOAD(64)

/** The text in a field of @size bytes, up to its first NUL. */
static inline struct span cursor_text(struct cursor *cursor, size_t size)
{
	const char *text = (const char *)cursor_take(cursor, size, 1);
	return text ? (struct span){ text, strnlen(text, size) } : span_of("");
}

/** The text up to the next NUL, which is stepped over. */
static inline struct span cursor_string(struct cursor *cursor)
{
	return cursor_text(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);
}
