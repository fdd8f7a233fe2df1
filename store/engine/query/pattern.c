#include "engine/query/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/id_table.h"
#include "engine/filter.h"

enum {
	REMEMBERED = 1 << 14,
	MOST_BACKTRACKING = 2000000,
	MOST_HEAP_KIB = 64 << 10,
};

struct pattern {
	const char *text;
	pcre2_code *regex;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	struct {
		const char *text;
		bool matches;
	} * answers;
};

void pattern_free(struct pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_code_free(pattern->regex);
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->limits);
	free(pattern->answers);
	free(pattern);
}
DEFINE_AUTO(pattern, pattern_free)

static struct perun_error *compile(struct pattern *pattern, bool ignores_case)
{
	int code;
	size_t offset;
	pattern->regex = pcre2_compile((PCRE2_SPTR)pattern->text, PCRE2_ZERO_TERMINATED,
				       PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
					       (ignores_case ? PCRE2_CASELESS : 0),
				       &code, &offset, NULL);
	if (!pattern->regex && code == PCRE2_ERROR_HEAP_FAILED)
		return &out_of_memory;
	if (!pattern->regex) {
		PCRE2_UCHAR message[160];
		pcre2_get_error_message(code, message, sizeof(message));
		return error_point(fail("this is no regular expression: %s", (char *)message),
				   pattern->text, offset);
	}
	/* Where the system forbids this, matching is only slower. */
	pcre2_jit_compile(pattern->regex, PCRE2_JIT_COMPLETE);
	pattern->match = pcre2_match_data_create(1, NULL);
	pattern->limits = pcre2_match_context_create(NULL);
	if (!pattern->match || !pattern->limits)
		return &out_of_memory;
	pcre2_set_match_limit(pattern->limits, MOST_BACKTRACKING);
	pcre2_set_heap_limit(pattern->limits, MOST_HEAP_KIB);
	return NULL;
}

struct perun_error *pattern_create(const char *text, bool is_regex, bool ignores_case,
				   struct pattern **ret)
{
	AUTO(pattern) *pattern = NULL;
	TRY(ALLOCATE(pattern, 1));
	pattern->text = text;
	if (is_regex)
		TRY(compile(pattern, ignores_case));
	*ret = TAKE(pattern);
	return NULL;
}

static struct perun_error *match(struct pattern *pattern, const char *text, bool *ret)
{
	if (!pattern->regex) {
		*ret = pattern_matches(pattern->text, text);
		return NULL;
	}
	int found = pcre2_match(pattern->regex, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
				pattern->match, pattern->limits);
	if (found == PCRE2_ERROR_JIT_STACKLIMIT)
		found = pcre2_match(pattern->regex, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
				    PCRE2_NO_JIT, pattern->match, pattern->limits);
	*ret = found >= 0;
	if (*ret || found == PCRE2_ERROR_NOMATCH)
		return NULL;
	if (found == PCRE2_ERROR_NOMEMORY)
		return &out_of_memory;
	return fail("the regular expression '%.60s' takes too many steps on '%.60s'; "
		    "write it without a repeat inside a repeat",
		    pattern->text, text);
}

struct perun_error *pattern_test(struct pattern *pattern, const char *text, bool is_lasting,
				 bool *ret)
{
	if (!is_lasting)
		return match(pattern, text, ret);
	if (!pattern->answers)
		TRY(ALLOCATE(pattern->answers, REMEMBERED));
	__typeof__(pattern->answers) answer =
		&pattern->answers[hash_pair((uintptr_t)text, 0) % REMEMBERED];
	if (answer->text != text)
		TRY(match(pattern, text, &answer->matches));
	answer->text = text;
	*ret = answer->matches;
	return NULL;
}

const char *pattern_text(const struct pattern *pattern)
{
	return pattern->text;
}
