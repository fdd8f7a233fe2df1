#include "base/span.h"

struct span span_next_word(struct span *text)
{
	const char *start = text->at, *end = span_end(*text);
	while (start < end && is_blank(*start))
		start++;
	const char *stop = start;
	while (stop < end && !is_blank(*stop))
		stop++;
	*text = span_between(stop, end);
	return span_between(start, stop);
}

struct span span_next_line(struct span *text)
{
	const char *end = memchr(text->at, '\n', text->length);
	struct span line = end ? span_between(text->at, end) : *text;
	*text = span_from(*text, line.length + (end != NULL));
	return line;
}

bool span_is_among(struct span text, const char *const *words)
{
	while (*words && !span_is(text, *words))
		words++;
	return *words;
}

struct span span_basename(struct span path)
{
	const char *slash = memrchr(path.at, '/', path.length);
	return slash ? span_between(slash + 1, span_end(path)) : path;
}

bool span_consists_of(struct span text, const char *allowed)
{
	for (size_t i = 0; i < text.length; i++)
		if (!text.at[i] || !strchr(allowed, text.at[i]))
			return false;
	return text.length;
}

bool span_to_decimal(struct span text, uint64_t *ret)
{
	uint64_t value = 0;
	for (size_t i = 0; i < text.length; i++)
		if (!is_digit(text.at[i]) || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, text.at[i] - '0', &value))
			return false;
	if (text.length)
		*ret = value;
	return text.length;
}

bool span_to_hex(struct span text, uint64_t *ret)
{
	if (!text.length || text.length > 16)
		return false;
	uint64_t value = 0;
	bool valid = true;
	/* Without a branch between digits and letters, which could not be predicted. */
	for (size_t i = 0; i < text.length; i++) {
		unsigned byte = (uint8_t)text.at[i];
		valid &= (byte - '0' < 10) | ((byte | 0x20) - 'a' < 6);
		value = value << 4 | ((byte & 15) + 9 * (byte >> 6));
	}
	if (valid)
		*ret = value;
	return valid;
}
