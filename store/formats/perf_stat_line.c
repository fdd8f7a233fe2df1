/* The fields that all forms of "perf stat" output share. */
#include "formats/perf_stat_line.h"

struct stat_line stat_blank_line(void)
{
	struct span none = span_of("");
	return (struct stat_line){ .time = -1,
				   .place = none,
				   .unit = none,
				   .event = none,
				   .cgroup = none,
				   .spread = -1,
				   .running = 100 };
}

struct span stat_take_digits(struct span *text)
{
	struct span digits = { text->at, 0 };
	while (digits.length < text->length && is_digit(text->at[digits.length]))
		digits.length++;
	*text = span_from(*text, digits.length);
	return digits;
}

bool stat_take_decimal_mark(struct span *text)
{
	struct span rest = *text;
	bool is_mark = span_drop_prefix(&rest, ".") || span_drop_prefix(&rest, ",") ||
		       span_drop_prefix(&rest, "\u066b");
	if (!is_mark || !rest.length || !is_digit(rest.at[0]))
		return false;
	*text = rest;
	return true;
}

bool stat_take_number(struct span *text, struct decimal *ret)
{
	char plain[64];
	struct span rest = *text, whole = stat_take_digits(&rest);
	struct span fraction =
		stat_take_decimal_mark(&rest) ? stat_take_digits(&rest) : span_of("");
	size_t length = whole.length + 1 + fraction.length;
	if (!whole.length || length > sizeof(plain))
		return false;
	memcpy(plain, whole.at, whole.length);
	plain[whole.length] = '.';
	memcpy(plain + whole.length + 1, fraction.at, fraction.length);
	if (!decimal_parse((struct span){ plain, length }, ret))
		return false;
	*text = rest;
	return true;
}

bool stat_take_percent(struct span *text, double *ret)
{
	struct decimal number;
	if (!stat_take_number(text, &number))
		return false;
	*ret = (double)number.digits / (double)power_of_ten(number.scale);
	return true;
}

bool stat_take_value(struct span *text, struct stat_line *line)
{
	const char *start = text->at;
	if (span_drop_prefix(text, "<not counted>"))
		line->state = STAT_NOT_COUNTED;
	else if (span_drop_prefix(text, "<not supported>"))
		line->state = STAT_NOT_SUPPORTED;
	else if (stat_take_number(text, &line->value))
		line->state = STAT_COUNTED;
	else
		return false;
	line->has_fraction = !span_consists_of(span_between(start, text->at), "0123456789");
	return true;
}

bool stat_take_time(struct span *text, int64_t *ret)
{
	/* It is printed as two integers, so the point is a point in every locale. */
	struct span rest = *text;
	if (!stat_take_digits(&rest).length || !span_drop_prefix(&rest, ".") ||
	    stat_take_digits(&rest).length != 9 ||
	    !duration_parse(span_between(text->at, rest.at), ret))
		return false;
	*text = rest;
	return true;
}

static bool take_level(struct span *text)
{
	static const char *const levels[] = { "CPU", "CLS", "ID", "S", "D", "C", "L", "N" };
	for (size_t i = 0; i < COUNT_OF(levels); i++) {
		if (span_drop_prefix(text, levels[i])) {
			span_drop_prefix(text, "-"); /* -1 is an unknown one */
			return stat_take_digits(text).length;
		}
	}
	return false;
}

bool stat_take_place(struct span *text, struct span *ret)
{
	struct span rest = *text;
	if (!take_level(&rest))
		return false;
	for (struct span more = rest; span_drop_prefix(&more, "-") && take_level(&more);)
		rest = more;
	*ret = span_between(text->at, rest.at);
	*text = rest;
	return true;
}

bool stat_split_thread(struct span thread, struct span *name, int32_t *tid)
{
	const char *dash = memrchr(thread.at, '-', thread.length);
	uint64_t id;
	if (!dash || !span_to_decimal(span_between(dash + 1, span_end(thread)), &id) ||
	    id > INT32_MAX)
		return false;
	*name = span_between(thread.at, dash);
	*tid = (int32_t)id;
	return true;
}
