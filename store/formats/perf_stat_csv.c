/*
 * The lines of "perf stat -x". Nothing is quoted, and the separator may also be the decimal mark
 * or part of a name, so a line is not split: it is matched, starting from the two fields that
 * always have the same shape, which are how long the counter ran and what percentage that is.
 */
#include "formats/perf_stat_line.h"

static bool take(struct span *text, struct span separator)
{
	if (text->length < separator.length ||
	    memcmp(text->at, separator.at, separator.length) != 0)
		return false;
	*text = span_from(*text, separator.length);
	return true;
}

static bool take_last(struct span *text, struct span separator)
{
	if (text->length < separator.length ||
	    !span_equal(span_from(*text, text->length - separator.length), separator))
		return false;
	text->length -= separator.length;
	return true;
}

/* With -r, a field such as "0.17%" comes last. */
static struct span take_spread(struct span text, struct span separator, struct stat_line *line)
{
	for (size_t at = text.length; span_ends(text, "%") && at--;) {
		struct span field = span_from(text, at), before = { text.at, at };
		struct span after = field;
		if (stat_take_digits(&after).length && stat_take_decimal_mark(&after) &&
		    after.length == strlen("00%") && take_last(&before, separator) &&
		    stat_take_percent(&field, &line->spread))
			return before;
	}
	return text;
}

/* The event's own name may hold the separator, as in "cpu/event=0x3c,umask=0/" and "cycles:u". */
static void split_cgroup(struct span text, struct span separator, struct stat_line *line)
{
	line->event = text;
	if (separator.length == 1 && strchr(":-_./=", separator.at[0]))
		return;
	bool in_terms = false;
	for (struct span rest = text; rest.length; rest = span_from(rest, 1)) {
		line->cgroup = rest;
		if (!in_terms && !span_starts(rest, " [") && take(&line->cgroup, separator)) {
			line->event = span_between(text.at, rest.at);
			return;
		}
		in_terms ^= rest.at[0] == '/';
	}
	line->cgroup = span_of("");
}

static bool parse_counter(struct span text, struct span separator, struct stat_line *line)
{
	if (!stat_take_value(&text, line) || !take(&text, separator))
		return false;
	const char *end = memmem(text.at, text.length, separator.at, separator.length);
	if (!end || (end != text.at && (is_digit(text.at[0]) || text.at[0] == '[')))
		return false;
	line->unit = span_between(text.at, end);
	split_cgroup(span_between(end + separator.length, span_end(text)), separator, line);
	return line->event.length && !span_consists_of(line->event, "0123456789.,") &&
	       !memmem(line->cgroup.at, line->cgroup.length, separator.at, separator.length);
}

static bool parse_with_place(struct span text, struct span separator, struct stat_line *line)
{
	if (!stat_take_place(&text, &line->place) || !take(&text, separator))
		return false;
	/* All but a single CPU are followed by how many they hold. */
	struct span rest = text;
	if (!span_starts(line->place, "CPU") && stat_take_digits(&rest).length &&
	    take(&rest, separator) && parse_counter(rest, separator, line))
		return true;
	return parse_counter(text, separator, line);
}

static bool parse_with_thread(struct span text, struct span separator, struct stat_line *line)
{
	for (size_t at = 0; at < text.length; at++) {
		struct span rest = span_from(text, at);
		if (!span_drop_prefix(&rest, "-") || !stat_take_digits(&rest).length)
			continue;
		line->place = span_between(text.at, rest.at);
		line->is_thread = true;
		if (take(&rest, separator) && parse_counter(rest, separator, line))
			return true;
	}
	return false;
}

/* All that comes before the running time. */
static bool parse_start(struct span text, struct span separator, struct stat_line *ret)
{
	static bool (*const forms[])(struct span, struct span, struct stat_line *) = {
		parse_counter,
		parse_with_place,
		parse_with_thread,
	};
	struct stat_line start = stat_blank_line();
	text = take_spread(text, separator, &start);
	struct span rest = text;
	if ((stat_take_time(&rest, &start.time) || span_drop_prefix(&rest, "summary")) &&
	    take(&rest, separator))
		text = rest;
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		*ret = start;
		if (forms[i](text, separator, ret))
			return true;
	}
	return false;
}

/* Match "SEPARATOR 100.00", where @text follows the digits of a running time. */
static bool parse_running(struct span text, struct span *separator, double *percent)
{
	*separator = (struct span){ text.at, 0 };
	while (separator->length < text.length && !is_digit(text.at[separator->length]))
		separator->length++;
	text = span_from(text, separator->length);
	struct span rest = text;
	return stat_take_digits(&rest).length && stat_take_decimal_mark(&rest) &&
	       stat_take_digits(&rest).length == 2 && (!rest.length || take(&rest, *separator)) &&
	       stat_take_percent(&text, percent);
}

/* A further ratio has a line of its own, on which the counter's fields are empty. */
static bool is_derived(struct span line)
{
	for (size_t at = 0; at + 4 <= line.length; at++)
		if (line.at[at] && strchr(",;|:\t", line.at[at]) &&
		    !memcmp(line.at + at, line.at + at + 1, 3))
			return true;
	return false;
}

bool stat_parse_csv(struct span line, struct stat_line *ret)
{
	while (span_drop_prefix(&line, " "))
		;
	for (struct span rest = line; rest.length;) {
		struct span before = span_between(line.at, rest.at), separator;
		double percent;
		if (!stat_take_digits(&rest).length) {
			rest = span_from(rest, 1);
		} else if (parse_running(rest, &separator, &percent) &&
			   take_last(&before, separator) && parse_start(before, separator, ret)) {
			ret->running = percent;
			return true;
		}
	}
	*ret = stat_blank_line();
	ret->state = STAT_DERIVED;
	return is_derived(line);
}
