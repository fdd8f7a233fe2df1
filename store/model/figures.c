#include "model/figures.h"

#include "base/decode.h"
#include "model/costs.h"

#define FORM "write it like 'throughput=1234.5 ops/s higher'"

void figures_release(struct figures *figures)
{
	vec_for_each(figure, &figures->all) {
		if (figure->pattern)
			regfree(figure->pattern);
		free(figure->pattern);
	}
	vec_release(&figures->all);
	string_pool_release(&figures->strings);
}

static struct perun_error *parse_value(struct figure *figure, struct span text)
{
	if (decimal_parse(text, &figure->value))
		return NULL;
	return fail("'%.*s' is not a number like 1234.5 or 1e6, without a sign, commas or a unit",
		    SPAN_EXCERPT(text));
}

/* Take /PATTERN/ off @text. A unit may hold a slash, but never ends with one. */
static struct perun_error *take_pattern(struct figures *figures, struct figure *figure,
					struct span *text)
{
	const char *end = span_end(*text);
	while (end > text->at + 1 &&
	       !(end[-1] == '/' && (end == span_end(*text) || is_blank(*end))))
		end--;
	if (end == text->at + 1)
		return fail("the pattern lacks its closing '/'");
	const char *source;
	TRY(string_keep(&figures->strings, span_between(text->at + 1, end - 1), &source));
	*text = span_between(end, span_end(*text));

	AUTO_FREE regex_t *pattern = NULL;
	TRY(ALLOCATE(pattern, 1));
	int code = regcomp(pattern, source, REG_EXTENDED);
	if (code) {
		char cause[80];
		regerror(code, pattern, cause, sizeof(cause));
		return fail("the pattern is no extended regular expression: %s", cause);
	}
	figure->pattern = TAKE(pattern);
	return figure->pattern->re_nsub
		       ? NULL
		       : fail("the pattern needs a group around the number, such as ([0-9.]+)");
}

static bool is_direction(struct span word)
{
	return span_is(word, "higher") || span_is(word, "lower");
}

static struct perun_error *parse_kind(struct figures *figures, struct figure *figure,
				      struct span text)
{
	struct span word = span_next_word(&text), unit = span_of("count");
	if (!is_direction(word)) {
		unit = word;
		word = span_next_word(&text);
	}
	if (!is_direction(word))
		return fail("say after the unit whether higher or lower is better; " FORM);
	figure->higher_is_better = span_is(word, "higher");
	text = span_trim(text);
	figure->is_exact = span_is(text, "exact");
	if (text.length && !figure->is_exact)
		return fail("only 'exact' may follow '%.*s'", SPAN_EXCERPT(word));
	return string_keep(&figures->strings, unit, &figure->unit);
}

static struct perun_error *parse(struct figures *figures, struct span text, bool may_match)
{
	const char *equals = memchr(text.at, '=', text.length);
	struct span name = span_trim(span_between(text.at, equals ? equals : text.at));
	if (!name.length || memchr(text.at, '\0', text.length))
		return fail("it is not NAME=VALUE; " FORM);
	if (figures->all.count == MAX_FIGURES)
		return fail("there are more than the limit of %d", MAX_FIGURES);
	vec_for_each(known, &figures->all)
		if (span_is(name, known->name))
			return fail("its name is given twice");
	TRY(vec_resize(&figures->all, figures->all.count + 1));
	struct figure *figure = vec_last(&figures->all);
	TRY(string_keep(&figures->strings, name, &figure->name));

	text = span_trim(span_between(equals + 1, span_end(text)));
	if (!span_starts(text, "/"))
		TRY(parse_value(figure, span_next_word(&text)));
	else if (may_match)
		TRY(take_pattern(figures, figure, &text));
	else
		return fail("a pattern goes only with the --figure of 'perun record -- COMMAND'");
	return parse_kind(figures, figure, text);
}

struct perun_error *figures_parse(struct figures *figures, struct span text, bool may_match)
{
	return error_wrap(parse(figures, text, may_match), "figure '%.*s'", SPAN_EXCERPT(text));
}

struct perun_error *figures_read(struct figures *figures, struct input **input)
{
	TRY(input_decode_text(input));
	for (struct span line;;) {
		TRY(input_line(*input, &line));
		if (!line.at)
			return NULL;
		line = span_trim(without_marks(line));
		if (line.length && !span_starts(line, "#"))
			TRY(error_wrap(figures_parse(figures, line, false), "line %" PRIu64,
				       (*input)->line));
	}
}

struct perun_error *figures_match(struct figures *figures, struct input *output)
{
	for (struct span line;;) {
		TRY(input_line(output, &line));
		if (!line.at)
			return NULL;
		AUTO_FREE char *text = strndup(line.at, line.length);
		if (!text)
			return &out_of_memory;
		vec_for_each(figure, &figures->all) {
			regmatch_t groups[2];
			if (!figure->pattern ||
			    regexec(figure->pattern, text, COUNT_OF(groups), groups, 0) ||
			    groups[1].rm_so < 0)
				continue;
			struct span number =
				span_between(text + groups[1].rm_so, text + groups[1].rm_eo);
			TRY(error_wrap(parse_value(figure, span_trim(number)), "figure '%s'",
				       figure->name));
			figure->was_matched = true;
		}
	}
}

struct perun_error *add_counters(struct perun_profile *profile, const char *source,
				 const struct figure *counters, size_t count)
{
	if (profile->metrics.count + count > MAX_METRICS)
		return fail("more metrics than the limit of %d; give fewer figures", MAX_METRICS);
	for (const struct figure *counter = counters; counter < counters + count; counter++) {
		struct metric metric = {
			.noise = counter->is_exact ? PERUN_EXACT : PERUN_TIMED,
			.combination = counter->combination,
			.higher_is_better = counter->higher_is_better,
			.scale = counter->value.scale,
			.runs = 1,
			.tally = NONE,
		};
		TRY(profile_keep(profile, span_of(source), &metric.source));
		TRY(profile_keep(profile, span_of(counter->name), &metric.name));
		TRY(profile_keep(profile, span_of(counter->unit), &metric.unit));
		TRY(vec_push(&profile->metrics, metric));
		TRY(vec_push(
			&vec_last(&profile->metrics)->costs,
			(struct cost){ PERUN_ROOT, PERUN_NO_THREAD, counter->value.digits, 0 }));
	}
	/* Summing up adds to these. */
	vec_for_each(metric, &profile->metrics) {
		metric->total = metric->samples = 0;
		if (metric->derived)
			metric->costs.count = metric->site_costs.count = 0;
	}
	return profile_sum_up(profile);
}
