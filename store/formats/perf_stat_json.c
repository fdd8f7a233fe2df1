/*
 * The lines of "perf stat -j", each a flat object. No JSON parser would take them: numbers have
 * the locale's decimal mark, strings are not escaped, and some versions leave out a brace or comma.
 */
#include "formats/perf_stat_line.h"

static bool take_string(struct span *text, struct span *ret)
{
	*text = span_trim(*text);
	if (!span_drop_prefix(text, "\""))
		return false;
	for (size_t at = 0; at < text->length; at++) {
		if (text->at[at] != '"')
			continue;
		struct span after = span_trim(span_from(*text, at + 1));
		if (after.length && !strchr(":,}\"", after.at[0]))
			continue;
		*ret = (struct span){ text->at, at };
		*text = after;
		return true;
	}
	return false;
}

static bool take_member(struct span *text, struct span *key, struct span *value)
{
	if (!take_string(text, key) || !span_drop_prefix(text, ":"))
		return false;
	*text = span_trim(*text);
	if (span_starts(*text, "\"")) {
		if (!take_string(text, value))
			return false;
	} else {
		*value = (struct span){ text->at, 0 };
		while (value->length < text->length && !strchr("\"}", text->at[value->length]))
			value->length++;
		*text = span_from(*text, value->length);
	}
	span_drop_prefix(text, ",");
	return true;
}

static bool read_member(struct span key, struct span value, struct stat_line *line)
{
	static const char *const places[] = { "cpu", "core",   "cache", "cluster",
					      "die", "socket", "node",	"thread" };
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (span_is(key, places[i]))
			line->place = value;
	line->is_thread |= span_is(key, "thread");
	if (span_is(key, "unit"))
		line->unit = value;
	else if (span_is(key, "event"))
		line->event = value;
	else if (span_is(key, "cgroup"))
		line->cgroup = value;
	else if (span_is(key, "variance"))
		stat_take_percent(&value, &line->spread);
	else if (span_is(key, "pcnt-running"))
		stat_take_percent(&value, &line->running);
	else if (span_is(key, "counter-value"))
		return stat_take_value(&value, line) && !value.length;
	if (!span_is(key, "interval"))
		return true;
	struct decimal time;
	if (!stat_take_number(&value, &time) || !decimal_rescale(&time, 9))
		return false;
	line->time = time.digits;
	return true;
}

bool stat_parse_json(struct span line, struct stat_line *ret)
{
	*ret = stat_blank_line();
	ret->state = STAT_DERIVED;
	/* The program may have left its last line open. */
	const char *brace = memmem(line.at, line.length, "{\"", 2);
	struct span rest = brace ? span_between(brace + 1, span_end(line)) : line, key, value;
	bool has_ratio = false;
	while (take_member(&rest, &key, &value)) {
		if (!read_member(key, value, ret))
			return false;
		has_ratio |= span_is(key, "metric-value");
	}
	ret->has_fraction = false; /* all counts have six decimals here */
	return ret->state == STAT_DERIVED ? has_ratio : ret->event.length;
}
