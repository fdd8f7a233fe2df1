/* What counts as a regression: the rules of "check", and their file. docs/check.md has its format.
 */
#pragma once

#include "base/input.h"
#include "base/string_pool.h"

/** From the mildest to the gravest. */
enum outcome {
	OUTCOME_PASS,
	OUTCOME_INCONCLUSIVE,
	OUTCOME_FAIL,
};

const char *outcome_name(enum outcome outcome);

struct limits {
	double threshold, min_share; /* as parts of 1 */
	enum outcome unclear;
	bool has_threshold, has_min_share, has_unclear;
	bool is_ignored;
};

enum rule_kind {
	RULE_METRIC,
	RULE_FUNCTION,
};

struct rule {
	enum rule_kind kind;
	const char *pattern;
	struct limits limits;
};

struct policy {
	struct limits global;
	VEC(struct rule) rules;
	struct string_pool strings;
};

void policy_release(struct policy *policy);

/** Errors name the line, and the caller adds the file. */
struct perun_error *policy_read(struct policy *policy, struct input **input) MUST_CHECK;

/** As a line before the first section would. */
struct perun_error *policy_set(struct policy *policy, const char *key,
			       const char *value) MUST_CHECK;

/** Replace those of @limits that @others has. */
void limits_override(struct limits *limits, const struct limits *others);

/** Apply the rules of @kind that match @name or @alias, which may be NULL, in their order. */
void policy_apply(const struct policy *policy, enum rule_kind kind, const char *name,
		  const char *alias, struct limits *limits);
