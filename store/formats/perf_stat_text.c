/* The lines of the table that "perf stat" prints by default. */
#include "formats/perf_stat_line.h"

static const char *find(struct span text, const char *part)
{
	return memmem(text.at, text.length, part, strlen(part));
}

static bool starts_with_blank(struct span text)
{
	return text.length && is_blank(text.at[0]);
}

/* Beyond ASCII there are several narrow spaces and apostrophes, in several encodings. */
static struct span take_thousands_mark(struct span *text)
{
	struct span mark = { text->at, 0 };
	while (mark.length < text->length && (uint8_t)text->at[mark.length] >= 0x80)
		mark.length++;
	if (!mark.length && text->length && text->at[0] && strchr(",.' ", text->at[0]))
		mark.length = 1;
	*text = span_from(*text, mark.length);
	return mark;
}

/*
 * perf gives a count no decimals, two or six, so three digits after a point or comma are a group
 * in whichever locale. Groups of two and of four exist too, but a pair is never last after either.
 */
static bool is_group(struct span mark, struct span digits, struct span after)
{
	if (!mark.length || span_is(mark, "\u066b") || digits.length < 2 || digits.length > 4)
		return false;
	if (span_is(mark, ".") || span_is(mark, " "))
		return digits.length == 3;
	return !span_is(mark, ",") || digits.length > 2 || span_starts(after, ",");
}

static bool take_grouped_value(struct span *text, struct stat_line *line)
{
	char plain[64];
	struct span rest = *text, digits = stat_take_digits(&rest), first_mark = { 0 };
	size_t length = 0;
	bool may_group = digits.length && digits.length <= 4 && digits.at[0] != '0';
	for (;;) {
		if (length + digits.length > sizeof(plain))
			return false;
		memcpy(plain + length, digits.at, digits.length);
		length += digits.length;
		struct span after = rest, mark = take_thousands_mark(&after);
		digits = stat_take_digits(&after);
		if (!may_group || !is_group(mark, digits, after) ||
		    (first_mark.at && !span_equal(mark, first_mark)))
			break;
		first_mark = mark;
		rest = after;
	}
	if (!first_mark.at)
		return stat_take_value(text, line);
	struct span after = rest, mark = take_thousands_mark(&after);
	line->has_fraction = !span_equal(mark, first_mark) && stat_take_decimal_mark(&rest);
	digits = line->has_fraction ? stat_take_digits(&rest) : span_of("");
	if (length + 1 + digits.length > sizeof(plain))
		return false;
	plain[length] = '.';
	memcpy(plain + length + 1, digits.at, digits.length);
	line->state = STAT_COUNTED;
	*text = rest;
	return decimal_parse((struct span){ plain, length + 1 + digits.length }, &line->value);
}

/* Cut "( +- 0.17% )" and "(50.00%)" off the end. Old versions have the second in brackets. */
static struct span take_notes(struct span text, struct stat_line *line)
{
	for (;;) {
		struct span note = text = span_trim(text);
		bool round = span_drop_suffix(&note, ")");
		const char *open = round || span_drop_suffix(&note, "]")
					   ? memrchr(note.at, round ? '(' : '[', note.length)
					   : NULL;
		if (!open)
			return text;
		note = span_trim(span_between(open + 1, span_end(note)));
		bool is_spread = span_drop_prefix(&note, "+-");
		span_drop_prefix(&note, "scaled from");
		note = span_trim(note);
		double percent;
		if (!stat_take_percent(&note, &percent) || !span_is(note, "%"))
			return text;
		*(is_spread ? &line->spread : &line->running) = percent;
		text = span_between(text.at, open);
	}
}

/* A count without a unit is followed by the unit's empty column, unless a mail squeezed that. */
static bool is_unit(struct span word, struct span count_end)
{
	static const char *const units[] = { "msec", "ns", "Joules", "MiB" };
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (span_is(word, units[i]))
			return true;
	return word.at == count_end.at + 1 && !memchr(word.at, '-', word.length);
}

static bool parse_counter(struct span text, struct stat_line *line)
{
	text = span_trim(text);
	if (!take_grouped_value(&text, line) || !starts_with_blank(text))
		return false;
	struct span rest = text, first = span_next_word(&rest);
	struct span after = rest, second = span_next_word(&after);
	line->event = first;
	line->unit = span_of("");
	if (span_is(second, "(msec)")) {
		line->unit = span_of("msec");
		rest = after;
	} else if (second.length && second.at[0] != '[' && is_unit(first, text)) {
		line->unit = first;
		line->event = second;
		rest = after;
	}
	/* With --no-merge, the name of the PMU follows. */
	after = rest;
	second = span_next_word(&after);
	if (span_starts(second, "[") && span_ends(second, "]")) {
		line->event = span_between(line->event.at, span_end(second));
		rest = after;
	}
	line->cgroup = span_next_word(&rest);
	/* A name may start with a digit, as "9p:9p_client_req" does, but it is no number. */
	return line->event.length && !span_consists_of(line->event, "0123456789.,") &&
	       !span_is(first, "+-") && !span_is(first, "seconds") && !rest.length;
}

static bool parse_after_place(struct span text, struct stat_line *line)
{
	text = span_trim(text);
	if (!text.length)
		line->state = STAT_DERIVED;
	return !text.length || parse_counter(text, line);
}

static bool parse_with_place(struct span text, struct stat_line *line)
{
	if (!stat_take_place(&text, &line->place) || (text.length && !starts_with_blank(text)))
		return false;
	/* All but a single CPU are followed by how many they hold. */
	struct span rest = text;
	if (!span_starts(line->place, "CPU") &&
	    span_consists_of(span_next_word(&rest), "0123456789") && parse_after_place(rest, line))
		return true;
	return parse_after_place(text, line);
}

static bool parse_with_thread(struct span text, struct stat_line *line)
{
	struct span rest = text, word, name;
	int32_t tid;
	while ((word = span_next_word(&rest)).length) {
		/* An event may end like a thread, but nothing counts after it. */
		if (!stat_split_thread(word, &name, &tid) ||
		    (!rest.length && is_digit(text.at[0])) || !parse_after_place(rest, line))
			continue;
		line->place = span_between(text.at, span_end(word));
		line->is_thread = true;
		return true;
	}
	return false;
}

bool stat_parse_text(struct span line, struct stat_line *ret)
{
	struct stat_line start = stat_blank_line();
	struct span text = take_notes(line, &start);
	/* Threads have hashes in their names, but never on their own. */
	for (const char *at = text.at; at < span_end(text); at++)
		if (*at == '#' && (at == text.at || is_blank(at[-1])) &&
		    (at + 1 == span_end(text) || is_blank(at[1])))
			text = span_between(text.at, at);
	stat_take_time(&text, &start.time);
	text = span_trim(text);

	static bool (*const forms[])(struct span, struct stat_line *) = {
		parse_with_place,
		parse_with_thread,
		parse_after_place,
	};
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		*ret = start;
		if (forms[i](text, ret))
			return true;
	}
	return false;
}

bool stat_parse_seconds(struct span line, struct stat_line *ret)
{
	*ret = stat_blank_line();
	struct span text = take_notes(line, ret);
	const char *unit = find(text, " seconds ");
	if (!unit || !stat_take_number(&text, &ret->value) || !starts_with_blank(text))
		return false;
	ret->unit = span_of("seconds");
	ret->event = span_trim(span_between(unit + strlen(" seconds "), span_end(text)));
	span_drop_prefix(&ret->event, "time ");
	return span_is(ret->event, "elapsed") || span_is(ret->event, "user") ||
	       span_is(ret->event, "sys");
}
