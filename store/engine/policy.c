#include "engine/policy.h"

#include "base/decimal.h"
#include "base/decode.h"
#include "engine/filter.h"

enum {
	MAX_RULES = 10000
};

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[] = { "pass", "inconclusive", "fail" };
	return names[outcome];
}

void policy_release(struct policy *policy)
{
	vec_release(&policy->rules);
	string_pool_release(&policy->strings);
}

static struct span unquoted(struct span text)
{
	text = span_trim(text);
	if (text.length > 1 && strchr("\"'", *text.at) && *text.at == span_end(text)[-1])
		return span_between(text.at + 1, span_end(text) - 1);
	return text;
}

static struct perun_error *add_rule(struct policy *policy, enum rule_kind kind, struct span pattern,
				    bool is_ignored)
{
	if (!pattern.length)
		return fail("a name or a glob is missing");
	if (policy->rules.count == MAX_RULES)
		return fail("more rules than the limit of %d; use globs", MAX_RULES);
	struct rule rule = { .kind = kind, .limits.is_ignored = is_ignored };
	TRY(string_keep(&policy->strings, pattern, &rule.pattern));
	return vec_push(&policy->rules, rule);
}

static struct perun_error *parse_percent(struct span key, struct span value, double *ret)
{
	if (!percent_parse(value, ret))
		return fail("%.*s takes a number of percent, such as 2.5, not '%.*s'",
			    SPAN_EXCERPT(key), SPAN_EXCERPT(value));

	return NULL;
}

static struct perun_error *parse_outcome(struct span value, enum outcome *ret)
{
	for (*ret = OUTCOME_PASS; *ret <= OUTCOME_FAIL; ++*ret)
		if (span_is(value, outcome_name(*ret)))
			return NULL;
	return fail("unclear is pass, inconclusive or fail, not '%.*s'", SPAN_EXCERPT(value));
}

/* @section is the index of a rule, or NONE. */
static struct perun_error *set(struct policy *policy, uint32_t section, struct span key,
			       struct span value)
{
	struct limits *limits =
		section == NONE ? &policy->global : &policy->rules.at[section].limits;
	if (span_is(key, "threshold")) {
		limits->has_threshold = true;
		return parse_percent(key, value, &limits->threshold);
	}
	if (span_is(key, "min-share")) {
		limits->has_min_share = true;
		TRY(parse_percent(key, value, &limits->min_share));
		return limits->min_share > 1 ? fail("min-share is at most 100 percent") : NULL;
	}
	if (span_is(key, "unclear")) {
		limits->has_unclear = true;
		return parse_outcome(value, &limits->unclear);
	}
	bool is_metric = span_is(key, "ignore-metric");
	if (!is_metric && !span_is(key, "ignore-function"))
		return fail(
			"there is no setting '%.*s'; choose threshold, min-share, unclear, ignore-metric or ignore-function",
			SPAN_EXCERPT(key));
	if (section != NONE)
		return fail("%.*s holds everywhere, so put it before the first section",
			    SPAN_EXCERPT(key));
	return add_rule(policy, is_metric ? RULE_METRIC : RULE_FUNCTION, value, true);
}

struct perun_error *policy_set(struct policy *policy, const char *key, const char *value)
{
	return set(policy, NONE, span_of(key), span_of(value));
}

static struct perun_error *open_section(struct policy *policy, struct span line)
{
	struct span inside = span_from(line, 1);
	bool is_closed = span_drop_suffix(&inside, "]");
	struct span kind = span_next_word(&inside);
	if (!is_closed || (!span_is(kind, "metric") && !span_is(kind, "function")))
		return fail("a section is [metric GLOB] or [function GLOB], not '%.*s'",
			    SPAN_EXCERPT(line));
	return add_rule(policy, span_is(kind, "metric") ? RULE_METRIC : RULE_FUNCTION,
			unquoted(inside), false);
}

/* A '#' within a word belongs to it, as in "cycles#2" and "{lambda()#1}". */
static struct span without_comment(struct span line)
{
	for (size_t i = 0; i < line.length; i++)
		if ((line.at[i] == '#' || line.at[i] == ';') && (!i || is_blank(line.at[i - 1])))
			line.length = i;
	return span_trim(line);
}

static struct perun_error *read_line(struct policy *policy, struct span line, uint32_t *section)
{
	if (memchr(line.at, '\0', line.length))
		return fail("this is not text");
	if (span_starts(line, "[")) {
		*section = (uint32_t)policy->rules.count;
		return open_section(policy, line);
	}
	const char *equals = memchr(line.at, '=', line.length);
	if (!equals)
		return fail("'%.*s' is not KEY = VALUE, a [section] or a # comment",
			    SPAN_EXCERPT(line));
	return set(policy, *section, span_trim(span_between(line.at, equals)),
		   unquoted(span_between(equals + 1, span_end(line))));
}

struct perun_error *policy_read(struct policy *policy, struct input **input)
{
	TRY(input_decompress(input));
	TRY(input_decode_text(input));
	uint32_t section = NONE;
	for (struct span line;;) {
		TRY(input_line(*input, &line));
		if (!line.at)
			return NULL;
		line = without_comment(without_marks(line));
		if (line.length)
			TRY(error_wrap(read_line(policy, line, &section), "line %" PRIu64,
				       (*input)->line));
	}
}

void limits_override(struct limits *limits, const struct limits *others)
{
	if (others->has_threshold)
		limits->threshold = others->threshold;
	if (others->has_min_share)
		limits->min_share = others->min_share;
	if (others->has_unclear)
		limits->unclear = others->unclear;
	limits->is_ignored |= others->is_ignored;
}

void policy_apply(const struct policy *policy, enum rule_kind kind, const char *name,
		  const char *alias, struct limits *limits)
{
	vec_for_each(rule, &policy->rules)
		if (rule->kind == kind && (pattern_matches(rule->pattern, name) ||
					   (alias && pattern_matches(rule->pattern, alias))))
			limits_override(limits, &rule->limits);
}
