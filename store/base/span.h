/* Pieces of text that point into someone else's buffer and have no terminator. */
#pragma once

#include "base/common.h"

struct span {
	const char *at;
	size_t length;
};

/** Arguments for "%.*s" that quote at most a line's worth of @span in a message. */
#define SPAN_EXCERPT(span) (int)MIN((span).length, 60), (span).at

/** NULL gives the empty span. */
static inline struct span span_of(const char *text)
{
	return text ? (struct span){ text, strlen(text) } : (struct span){ "", 0 };
}

static inline struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, (size_t)(end - start) };
}

static inline const char *span_end(struct span text)
{
	return text.at + text.length;
}

static inline struct span span_from(struct span text, size_t offset)
{
	return (struct span){ text.at + offset, text.length - offset };
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.length == b.length && !memcmp(a.at, b.at, a.length);
}

static inline bool span_is(struct span text, const char *other)
{
	return span_equal(text, span_of(other));
}

static inline bool span_starts(struct span text, const char *prefix)
{
	size_t length = strlen(prefix);
	return text.length >= length && !memcmp(text.at, prefix, length);
}

static inline bool span_ends(struct span text, const char *suffix)
{
	size_t length = strlen(suffix);
	return text.length >= length && !memcmp(span_end(text) - length, suffix, length);
}

/** Cut @prefix off @text if it is there. */
static inline bool span_drop_prefix(struct span *text, const char *prefix)
{
	bool present = span_starts(*text, prefix);
	if (present)
		*text = span_from(*text, strlen(prefix));
	return present;
}

static inline bool span_drop_suffix(struct span *text, const char *suffix)
{
	bool present = span_ends(*text, suffix);
	if (present)
		text->length -= strlen(suffix);
	return present;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/** Of ASCII, whatever the locale. */
static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline struct span span_trim(struct span text)
{
	while (text.length && is_blank(text.at[text.length - 1]))
		text.length--;
	while (text.length && is_blank(text.at[0]))
		text = span_from(text, 1);
	return text;
}

/** Take the first word off @text. It is empty when none is left. */
struct span span_next_word(struct span *text);

/** Take the first line off @text, and give it without its '\n'. */
struct span span_next_line(struct span *text);

/** @words ends with NULL. */
bool span_is_among(struct span text, const char *const *words);

/** What follows the last slash. */
struct span span_basename(struct span path);

/** Whether @text is not empty and has only characters of @allowed. */
bool span_consists_of(struct span text, const char *allowed);

/* These accept a whole span of digits that fits the result, and nothing else. */
bool span_to_decimal(struct span text, uint64_t *ret);
bool span_to_hex(struct span text, uint64_t *ret);
