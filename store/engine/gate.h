/* Holds a diff against a policy. */
#pragma once

#include "engine/error_list.h"
#include "engine/policy.h"

/** A metric's total, or a function's self cost, that was held against its limits. */
struct finding {
	const struct metric_pair *metric;
	const struct function *function; /* NULL for the total */
	const char *was;		 /* the function's name in the base, if that is another */
	int64_t values[SIDES];
	struct judgement judgement;
	double threshold;
	/** It is worse by the threshold or more, but that may be noise. */
	bool is_suspect;
	const char *error_kind; /* a plain word if this is a new error, else NULL */
	enum outcome outcome;
};

struct gate {
	const char *names[SIDES];
	VEC(struct finding) findings; /* the gravest first */
	size_t regressions, suspects;
	struct error_list errors;
	enum outcome outcome;
	/** Why nothing could be tested, or NULL. */
	const char *obstacle;
	/** The properties of the target, which count in the outcome. */
	const struct verification *verification;
};

/** Fails if that leaves nothing to compare. */
struct perun_error *gate_judge(struct gate *gate, const struct overlay *overlay,
			       const struct policy *policy) MUST_CHECK;
void gate_release(struct gate *gate);

/** Whether a reader wants to see it: a total, or a function that has changed or may have. */
static inline bool finding_is_notable(const struct finding *finding)
{
	return !finding->function || finding->is_suspect ||
	       is_significant(finding->judgement.verdict);
}
