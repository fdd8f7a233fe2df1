/* The texts by which the raw Gecko format names frames. */
#include "formats/gecko_reader.h"

/* Cut @mark, digits and @closer off the end of @text, if they are there. */
static bool drop_number(struct span *text, const char *mark, const char *closer)
{
	struct span rest = *text;
	if (!span_drop_suffix(&rest, closer))
		return false;
	size_t length = rest.length;
	while (rest.length && is_digit(span_end(rest)[-1]))
		rest.length--;
	if (rest.length == length || !span_drop_suffix(&rest, mark))
		return false;
	*text = rest;
	return true;
}

/* Split @text around the last @separator. */
static bool split_last(struct span text, const char *separator, struct span *before,
		       struct span *after)
{
	for (struct span head = text; head.length; head.length--) {
		if (span_ends(head, separator)) {
			*after = span_from(text, head.length);
			*before = (struct span){ head.at, head.length - strlen(separator) };
			return true;
		}
	}
	return false;
}

/* "name (in library)", which " + 12" or " (file:12)" may follow. */
static bool parse_native(struct span text, struct gecko_location *ret)
{
	struct span name, rest;
	if (!split_last(text, " (in ", &name, &rest))
		return false;
	const char *closer = memchr(rest.at, ')', rest.length);
	if (!closer)
		return false;
	struct span tail = span_between(closer + 1, span_end(rest));
	drop_number(&tail, " + ", "");
	if (tail.length && !(span_starts(tail, " (") && span_ends(tail, ")")))
		return false;
	ret->name = name;
	ret->object = span_between(rest.at, closer);
	return true;
}

/* "name (url:12:3)[4]", where the column and the index of the source are optional. */
static bool parse_script(struct span text, struct gecko_location *ret)
{
	drop_number(&text, "[", "]");
	if (!drop_number(&text, ":", ")"))
		return false;
	drop_number(&text, ":", "");
	return split_last(text, " (", &ret->name, &ret->file);
}

struct gecko_location gecko_parse_location(struct span text)
{
	struct gecko_location location = { text, span_of(""), span_of("") };
	if (!parse_native(text, &location))
		parse_script(text, &location);
	return location;
}
