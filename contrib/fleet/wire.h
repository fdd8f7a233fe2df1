/* ClickHouse's RowBinary: little-endian numbers, and a varint before each string and array. */
#pragma once

#include <endian.h>

#include "base/files.h"
#include "base/leb128.h"

/** Rows that are being written. Running out of memory shows when they are sent. */
struct wire {
	byte_vec bytes;
	bool has_failed;
};

static inline void wire_release(struct wire *wire)
{
	vec_release(&wire->bytes);
}

static inline void put_bytes(struct wire *wire, const void *bytes, size_t size)
{
	wire->has_failed |= vec_reserve(&wire->bytes, size) != NULL;
	if (wire->has_failed || !size)
		return;
	memcpy(wire->bytes.at + wire->bytes.count, bytes, size);
	wire->bytes.count += size;
}

#define put_number(wire, number) \
	put_bytes(wire, &(uint64_t){ htole64((uint64_t)(number)) }, sizeof(uint64_t))

static inline void put_length(struct wire *wire, uint64_t length)
{
	do
		put_bytes(wire,
			  &(uint8_t){ (uint8_t)((length & 0x7f) | (length > 0x7f ? 0x80 : 0)) }, 1);
	while (length >>= 7);
}

static inline void put_span(struct wire *wire, struct span text)
{
	put_length(wire, text.length);
	put_bytes(wire, text.at, text.length);
}

static inline void put_text(struct wire *wire, const char *text)
{
	put_span(wire, span_of(text));
}

static inline uint64_t take_id(struct cursor *row)
{
	return le64toh(cursor_u64(row));
}

static inline int64_t take_number(struct cursor *row)
{
	return (int64_t)take_id(row);
}

/** No element is empty, so a length is never more than the bytes that are left. */
static inline size_t take_length(struct cursor *row)
{
	uint64_t length = cursor_leb128(row, false);
	if (length <= cursor_left(row))
		return length;
	cursor_take(row, length, 1);
	return 0;
}

/** An array of numbers or a string, to be read by itself. */
static inline struct cursor take_array(struct cursor *row, size_t element_size)
{
	size_t count = take_length(row);
	const uint8_t *start = cursor_take(row, count, element_size);
	return start ? cursor_over(start, count * element_size) : cursor_over("", 0);
}

static inline struct span take_text(struct cursor *row)
{
	return cursor_text(row, take_length(row));
}
