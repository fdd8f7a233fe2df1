/* Globs and regular expressions. */
#pragma once

#include "base/error.h"

struct pattern;

/** @text must outlive the pattern. An error's offset is within @text. */
struct perun_error *pattern_create(const char *text, bool is_regex, bool ignores_case,
				   struct pattern **ret) MUST_CHECK;
void pattern_free(struct pattern *pattern);

/** With @is_lasting, @text will not change, so the answer is remembered by its address. */
struct perun_error *pattern_test(struct pattern *pattern, const char *text, bool is_lasting,
				 bool *ret) MUST_CHECK;

const char *pattern_text(const struct pattern *pattern);
