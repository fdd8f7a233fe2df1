/* The text form of a linear model. */
#include <math.h>
#include <stdio.h>

#include "learn/linear.h"

/* Beyond these a score could overflow. */
#define LARGEST 1e30
#define SMALLEST_DEVIATION 1e-30

struct perun_error *linear_format(const struct linear_model *model, byte_vec *text)
{
	AUTO_FREE char *bias = NULL;
	TRY(format_string(&bias, "bias %.5g\n", model->bias));
	TRY(vec_append(text, bias, strlen(bias)));
	for (size_t i = 0; i < model->names.count; i++) {
		const struct linear_term *term = &model->terms[i];
		AUTO_FREE char *line = NULL;
		TRY(format_string(&line, "%-24s %11.5g %11.5g %11.5g\n", model->names.at[i],
				  term->weight, term->mean, term->deviation));
		TRY(vec_append(text, line, strlen(line)));
	}
	TRY(vec_push(text, '\0'));
	text->count--;
	return NULL;
}

static struct perun_error *take_number(struct span *line, double *ret)
{
	struct span word = span_next_word(line);
	if (!word.length)
		return fail("a number is missing");
	char digits[64], *end;
	snprintf(digits, sizeof(digits), "%.*s", SPAN_EXCERPT(word));
	*ret = strtod(digits, &end);
	if ((size_t)(end - digits) != word.length || !(fabs(*ret) <= LARGEST))
		return fail("'%.*s' is no usable number", SPAN_EXCERPT(word));
	return NULL;
}

/* @seen has a place for each feature, and then one for the bias. */
static struct perun_error *parse_line(struct span line, struct linear_model *model, bool *seen)
{
	struct span name = span_next_word(&line);
	if (!name.length)
		return NULL;
	size_t i = 0;
	while (i < model->names.count && !span_is(name, model->names.at[i]))
		i++;
	if (i < model->names.count) {
		struct linear_term *term = &model->terms[i];
		TRY(take_number(&line, &term->weight));
		TRY(take_number(&line, &term->mean));
		TRY(take_number(&line, &term->deviation));
		if (term->deviation < SMALLEST_DEVIATION)
			return fail("a deviation must be above 0");
	} else if (span_is(name, "bias")) {
		TRY(take_number(&line, &model->bias));
	} else {
		return fail("unknown feature '%.*s'", SPAN_EXCERPT(name));
	}
	if (seen[i])
		return fail("'%.*s' is given twice", SPAN_EXCERPT(name));
	seen[i] = true;
	line = span_trim(line);
	return line.length ? fail("unexpected '%.*s' after the numbers", SPAN_EXCERPT(line)) : NULL;
}

struct perun_error *linear_parse(struct span text, struct feature_names names,
				 struct linear_model *ret)
{
	struct linear_model model = { .names = names };
	bool seen[MAX_FEATURES + 1] = { 0 };
	for (size_t i = 0; i < names.count; i++)
		model.terms[i].deviation = 1;
	span_drop_prefix(&text, "\xef\xbb\xbf");
	for (size_t number = 1; text.length; number++) {
		struct span line = span_next_line(&text);
		const char *comment = memchr(line.at, '#', line.length);
		if (comment)
			line = span_between(line.at, comment);
		span_drop_suffix(&line, "\r");
		TRY(error_wrap(parse_line(line, &model, seen), "line %zu", number));
	}
	if (!seen[names.count])
		return fail("it has no line 'bias NUMBER', so it is no model");
	*ret = model;
	return NULL;
}
