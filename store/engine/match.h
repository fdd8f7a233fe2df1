/*
 * Makes two profiles call the same code by the same names, so that the exact merge pass can compare
 * them. docs/matching.md explains the rules.
 */
#pragma once

#include "engine/overlay.h"

/** A function of the base that was paired inexactly, and what it is in the target. */
struct match {
	struct function base, target;
	unsigned reasons;
	/** One of the two is found inlined into the other by costs alone; the target, if it is new.
	 */
	bool is_by_cost, is_new;
};

struct matching {
	VEC(struct match) matches;
	struct string_pool strings;
};

void matching_release(struct matching *matching);

/** Replace both @profiles, which may still have their inlined frames marked, with matched ones. */
struct perun_error *match_profiles(struct perun_profile *profiles[SIDES],
				   struct matching *ret) MUST_CHECK;

/**
 * Tell @overlay, which is of the matched @profiles, how its functions were paired. Functions that
 * it finds to be inlined by their costs alone are marked in @profiles, and added to @matching.
 */
struct perun_error *match_overlay(struct overlay *overlay, struct perun_profile *profiles[SIDES],
				  struct matching *matching) MUST_CHECK;

struct perun_error *matching_add(struct matching *matching, const struct function *base,
				 const struct function *target, unsigned reasons) MUST_CHECK;

/** Whether both profiles are known to have the very same build of @object. */
bool is_same_build(const struct perun_profile *const profiles[SIDES], const char *object);
