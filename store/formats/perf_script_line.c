#include "formats/perf_script_line.h"

#include "base/decimal.h"

#define HEX_DIGITS "0123456789abcdef"

static bool parse_id(struct span text, int32_t *ret)
{
	uint64_t id = UINT32_MAX;
	if (!span_is(text, "-1") && (!span_to_decimal(text, &id) || id > UINT32_MAX))
		return false;
	*ret = (int32_t)id;
	return true;
}

static bool parse_ids(struct span word, struct script_header *header)
{
	const char *slash = memchr(word.at, '/', word.length);
	int32_t pid = -1;
	if ((slash && !parse_id(span_between(word.at, slash), &pid)) ||
	    !parse_id(slash ? span_between(slash + 1, span_end(word)) : word, &header->tid))
		return false;
	header->pid = pid;
	return true;
}

static bool parse_cpu(struct span word, int32_t *ret)
{
	if (!span_drop_prefix(&word, "[") || !span_drop_suffix(&word, "]"))
		return false;
	return span_is(word, "-01") || parse_id(word, ret);
}

static bool parse_time(struct span word, int64_t *ret)
{
	struct decimal seconds;
	if (!span_drop_suffix(&word, ":") || !is_digit(word.at[0]) ||
	    !memchr(word.at, '.', word.length) || !decimal_parse(word, &seconds) ||
	    !decimal_rescale(&seconds, 9))
		return false;
	*ret = seconds.digits;
	return true;
}

static bool parse_period(struct span word, struct script_header *header)
{
	uint64_t period;
	header->has_period = span_to_decimal(word, &period) && period <= INT64_MAX;
	header->period = header->has_period ? (int64_t)period : 1;
	return header->has_period;
}

/* The last word of @text, and in @before what precedes it. */
static struct span last_word(struct span text, struct span *before)
{
	text = span_trim(text);
	size_t at = text.length;
	while (at && !is_blank(text.at[at - 1]))
		at--;
	*before = span_trim((struct span){ text.at, at });
	return span_from(text, at);
}

/* A thread's name can hold anything, so the fields after it are read from the right. */
static void parse_task(struct span text, struct script_header *header)
{
	struct span before, word = last_word(text, &before);
	bool follows_id =
		before.length && (span_ends(before, "]") || is_digit(span_end(before)[-1]));
	if (follows_id && span_consists_of(word, "KUHGgMES")) /* the misc field */
		word = last_word(text = before, &before);
	if (parse_cpu(word, &header->cpu))
		word = last_word(text = before, &before);
	header->comm = parse_ids(word, header) ? before : span_trim(text);
}

/* Without a time, only its width of ten tells a period from a thread id. */
static void parse_untimed_task(struct span text, struct script_header *header)
{
	struct span before, word = last_word(text, &before);
	bool wide = before.length ? span_end(word) - span_end(before) > 10
				  : span_end(word) - text.at >= 10;
	parse_task(wide && parse_period(word, header) ? before : text, header);
}

static bool is_event(struct span word)
{
	return word.length > 1 && span_ends(word, ":");
}

static void parse_event(struct span rest, struct script_header *header)
{
	struct span after = rest, word = span_next_word(&after);
	struct span further = after;
	/* Where no event follows, an address is told from a period by its wider column. */
	bool narrow = span_end(word) - rest.at <= 12;
	if ((narrow || is_event(span_next_word(&further))) && parse_period(word, header)) {
		rest = after;
		word = span_next_word(&after);
	}
	if (is_event(word)) {
		header->event = (struct span){ word.at, word.length - 1 };
		rest = after;
	}
	header->rest = rest;
}

bool script_parse_header(struct span line, struct script_header *ret)
{
	*ret = (struct script_header){ .pid = -1, .tid = -1, .cpu = -1, .period = 1 };
	ret->event = ret->rest = span_of("");
	struct span rest = line, word, event = { 0 };
	while ((word = span_next_word(&rest)).length) {
		if (!is_event(word))
			continue;
		if (parse_time(word, &ret->time)) {
			ret->has_time = true;
			parse_task(span_between(line.at, word.at), ret);
			parse_event(rest, ret);
			return true;
		}
		if (!event.at)
			event = word;
	}
	parse_untimed_task(event.at ? span_between(line.at, event.at) : line, ret);
	if (event.at) {
		ret->event = (struct span){ event.at, event.length - 1 };
		ret->rest = span_between(span_end(event), span_end(line));
	}
	return event.at || ret->tid >= 0;
}

/* Paths and C++ names both hold parentheses; the object is the balanced pair at the end. */
static const char *find_object(struct span text)
{
	int open = 0;
	if (!span_ends(text, ")"))
		return NULL;
	for (const char *at = span_end(text); at-- > text.at;) {
		open += (*at == ')') - (*at == '(');
		if (!open)
			return at == text.at || at[-1] == ' ' ? at : NULL;
	}
	return NULL;
}

static struct span drop_offset(struct span symbol)
{
	const char *plus = memrchr(symbol.at, '+', symbol.length);
	struct span offset = plus ? span_between(plus, span_end(symbol)) : span_of("");
	if (span_drop_prefix(&offset, "+0x") && span_consists_of(offset, HEX_DIGITS))
		return span_between(symbol.at, plus);
	return symbol;
}

bool script_parse_frame(struct span line, struct script_frame *ret)
{
	uint64_t address;
	if (!span_to_hex(span_next_word(&line), &address))
		return false;
	line = span_trim(line);
	const char *object = find_object(line);
	*ret = (struct script_frame){
		.symbol = drop_offset(object ? span_trim(span_between(line.at, object)) : line),
		.object = object ? drop_offset(span_between(object + 1, span_end(line) - 1))
				 : span_of(""),
		.has_object = object,
	};
	return true;
}
