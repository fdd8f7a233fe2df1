/* What came of checking one property. It refers to no profile. */
#pragma once

#include "engine/policy.h"
#include "engine/verify/evaluate.h"

typedef VEC(const char *) text_vec;

struct named_value {
	const char *name;
	struct value value;
	const char *unit; /* or NULL */
	bool is_of_baseline;
};
typedef VEC(struct named_value) named_value_vec;

struct witness_event {
	int64_t time, duration, heap; /* the last two may be -1 */
	int64_t run;		      /* its id in the store, or 0 */
	int32_t pid, tid;
	const char *kind, *name, *thread;
	named_value_vec fields;
	text_vec stack;
	bool is_culprit; /* the property fails, or stays open, at this one */
};

/** Events in the order of their time, or a stack with its costs, or a budget's figures. */
struct witness {
	VEC(struct witness_event) events;
	text_vec stack;
	named_value_vec values;
};

struct property_finding {
	const struct property *property;
	enum outcome outcome;
	const char *reason; /* why it is inconclusive */
	uint64_t events;    /* that were monitored */
	uint64_t violations, open;
	struct witness violated, left_open;
	text_vec notes, warnings;
	struct string_pool strings;
};

void witness_release(struct witness *witness);
void property_finding_release(struct property_finding *finding);

/** "holds", "inconclusive" or "violated". */
const char *property_verdict(enum outcome outcome);

/** The one to show, or NULL. */
const struct witness *finding_witness(const struct property_finding *finding);

/** Add a sentence to one of the finding's lists, unless it is there. */
struct perun_error *finding_say(struct property_finding *finding, text_vec *list,
				const char *format, ...) PRINTF(3, 4) MUST_CHECK;
struct perun_error *finding_give_up(struct property_finding *finding, const char *format, ...)
	PRINTF(2, 3) MUST_CHECK;

/** The names from the root down to @node. */
struct perun_error *keep_stack(struct property_finding *finding,
			       const struct perun_profile *profile, uint32_t node,
			       text_vec *ret) MUST_CHECK;
struct perun_error *keep_value(struct property_finding *finding, named_value_vec *list,
			       struct span name, struct named_value value) MUST_CHECK;
/** @fields is NULL if they are gone. */
struct perun_error *keep_event(struct property_finding *finding, struct witness *witness,
			       const struct perun_profile *profile,
			       const struct happening *happening,
			       const struct field *fields) MUST_CHECK;
