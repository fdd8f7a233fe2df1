/* Which collectors run together. */
#pragma once

#include "record/collector.h"

/** One execution of the program. */
struct step {
	VEC(struct collection) members;
	/** Counters and figures are taken from it. That holds for at most one step of a plan. */
	bool is_timed;
};

struct plan {
	VEC(struct step) steps;
};

/** Arrange the collectors that @names lists, such as "a,b". @table ends with NULL. */
struct perun_error *plan_make(struct plan *plan, const struct collector *const *table,
			      const char *names) MUST_CHECK;
void plan_release(struct plan *plan);

bool plan_has(const struct plan *plan, const struct collector *collector);
bool plan_is_timed(const struct plan *plan);
bool step_is_steered(const struct step *step);
