/* Writes long JSON arrays of numbers, where printf() would take most of an export. */
#pragma once

#include <stdio.h>

#include "base/span.h"

struct json_column {
	FILE *out;
	bool has_item;
	size_t used;
	char buffer[16 << 10];
};

/** Write "key":[ */
void column_open(struct json_column *column, FILE *out, const char *key);

/** Write ], since another member always follows. */
void column_close(struct json_column *column);

/** Start an item of at most 64 bytes, and give where it goes. */
static inline char *column_next(struct json_column *column)
{
	if (UNLIKELY(column->used > sizeof(column->buffer) - 80)) {
		fwrite(column->buffer, 1, column->used, column->out);
		column->used = 0;
	}
	column->buffer[column->used] = ',';
	column->used += column->has_item;
	column->has_item = true;
	return column->buffer + column->used;
}

/** @text is short, and valid JSON. */
static inline void column_literal(struct json_column *column, const char *text)
{
	char *at = column_next(column);
	column->used += (size_t)(stpcpy(at, text) - at);
}

static inline void column_integer(struct json_column *column, int64_t value)
{
	char *at = column_next(column);
	uint64_t rest = magnitude_of(value);
	size_t length = 1 + (value < 0);
	for (uint64_t bound = 10; bound <= rest; bound *= 10)
		length++;
	column->used += length;
	*at = '-';
	do
		at[--length] = (char)('0' + rest % 10);
	while (rest /= 10);
}

void column_quotient(struct json_column *column, int64_t dividend, int64_t divisor);
void column_milliseconds(struct json_column *column, int64_t nanoseconds);

/** A whole column that holds the literal @text @count times. */
void column_repeat(FILE *out, const char *key, const char *text, size_t count);

/** A whole column of the integers that @value gives for @index from 0 to @count. */
#define COLUMN_OF(out, key, index, count, value)                 \
	do {                                                     \
		struct json_column column_;                      \
		column_open(&column_, out, key);                 \
		for (size_t index = 0; index < (count); index++) \
			column_integer(&column_, value);         \
		column_close(&column_);                          \
	} while (0)
