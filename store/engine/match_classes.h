/* The functions of both sides, joined into classes that are each one function of the comparison. */
#pragma once

#include "engine/match.h"

enum {
	BOTH_SIDES = 1 << BASE | 1 << TARGET
};

/** A function of either side. Those of the target come after those of the base. */
struct member {
	const struct function *function;
	uint32_t parent; /* in its class; itself for the one that stands for the class */
	uint32_t object; /* equal for objects that correspond; 0 for those without a counterpart */
	bool is_frozen;	 /* its object is the same build on both sides, so nothing in it changed */
	/* Of the whole class, in the one that stands for it. */
	uint8_t sides, inlined_on, physical_on;
	unsigned reasons;
	const char *common_name; /* if it joins several of one side */
};

struct classes {
	const struct perun_profile *profiles[SIDES];
	VEC(struct member) members;
	uint32_t first[SIDES];
	struct string_pool strings;
};

/** Join the functions that are the same, or whose names differ only by their build. */
struct perun_error *classes_init(struct classes *classes, const struct perun_profile *base,
				 const struct perun_profile *target) MUST_CHECK;
void classes_release(struct classes *classes);

static inline enum side side_of(const struct classes *classes, uint32_t member)
{
	return member >= classes->first[TARGET] ? TARGET : BASE;
}

uint32_t class_of(const struct classes *classes, uint32_t member);
void classes_join(struct classes *classes, uint32_t a, uint32_t b, unsigned reasons);

static inline bool is_paired(const struct classes *classes, uint32_t member)
{
	return classes->members.at[class_of(classes, member)].sides == BOTH_SIDES;
}

/* match_renames.c */

/** Join what was renamed or moved, going by its code, by git, or by its callers and callees. */
struct perun_error *join_renamed(struct classes *classes) MUST_CHECK;
