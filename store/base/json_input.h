/*
 * Reads JSON, a block at a time, into a tree of 16-byte values. A format whose tables refer to one
 * another reads the whole tree; one that is too large for that visits it piece by piece.
 */
#pragma once

#include "base/arena.h"
#include "base/decimal.h"
#include "base/input.h"
#include "base/vec.h"

enum {
	MAX_JSON_DEPTH = 200,
	JSON_OFFSET_BITS = 33,
	JSON_COUNT_BITS = 28,
};

enum json_type {
	JSON_NULL,
	JSON_BOOLEAN, /* its integer is 0 or 1 */
	JSON_INTEGER, /* a whole number of up to 18 plain digits */
	JSON_NUMBER,  /* any other, kept as text so that it stays exact */
	JSON_STRING,  /* U+0000 is replaced by U+FFFD */
	JSON_ARRAY,
	JSON_OBJECT, /* its items are keys and values in turn */
};

struct json_value {
	uint64_t type : 3;
	uint64_t offset : JSON_OFFSET_BITS;
	uint64_t count : JSON_COUNT_BITS; /* of bytes or items */
	union {
		int64_t integer;
		const char *text;
		const struct json_value *items;
	};
};

/** Owns the values that were read into it. All zeros is an empty one. */
struct json_memory {
	struct arena texts;
	VEC(struct json_value *) blocks;
	struct json_value *free;
	size_t room;
};

void json_memory_release(struct json_memory *memory);

/** Read all of @input, which holds one value. Errors start with the byte offset. */
struct perun_error *json_read(struct input *input, struct json_memory *memory,
			      struct json_value *ret) MUST_CHECK;

/** Read the JSON that the string @holder holds. */
struct perun_error *json_read_embedded(const struct json_value *holder, struct json_memory *memory,
				       struct json_value *ret) MUST_CHECK;

/** @key is empty outside an object. It and @value are valid only during a call. */
struct json_visitor {
	/**
	 * An array or object starts, and has no items yet. Set *@open to visit them one by one
	 * and then leave(); otherwise it is given to take() when it is complete.
	 */
	struct perun_error *(*enter)(void *context, struct span key, enum json_type type,
				     bool *open);
	struct perun_error *(*take)(void *context, struct span key, const struct json_value *value);
	struct perun_error *(*leave)(void *context);
	void *context;
	bool allows_non_finite; /* NaN and Infinity, which Python writes, read as null */
};

/** Like json_read(), but hold no more than the value that take() is about to get. */
struct perun_error *json_visit(struct input *input, const struct json_visitor *visitor) MUST_CHECK;

/** An error about the place where @value starts. */
#define json_fail(value, ...) \
	error_wrap(fail(__VA_ARGS__), "offset %" PRIu64, (uint64_t)(value)->offset)

/* These take a value of any type, and give null or nothing for what it does not have. */

extern const struct json_value json_null;

/** Searches the members one by one, so keep it out of loops over the same object. */
const struct json_value *json_member(const struct json_value *object, const char *key);

/** Whether that member is true. */
bool json_flag(const struct json_value *object, const char *key);

static inline size_t json_length(const struct json_value *array)
{
	return array->type == JSON_ARRAY ? (size_t)array->count : 0;
}

static inline const struct json_value *json_item(const struct json_value *array, size_t index)
{
	return index < json_length(array) ? &array->items[index] : &json_null;
}

/** The text is terminated, too. */
static inline struct span json_text(const struct json_value *string)
{
	return string->type == JSON_STRING ? (struct span){ string->text, string->count }
					   : span_of("");
}

/** False if @value is no number, or one beyond 63 bits. */
bool json_decimal(const struct json_value *value, struct decimal *ret);

static inline bool json_is_space(char c)
{
	return is_blank(c) || c == '\n' || c == '\r';
}

/** For sniffers: cut white space off @text, and then @token if it is there. */
bool json_drop_token(struct span *text, const char *token);

/** For sniffers: the first key of the object that @head starts with, or the empty span. */
struct span json_first_key(struct span head);
