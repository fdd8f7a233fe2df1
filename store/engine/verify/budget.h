/* Checks a budget: figures of whole profiles, some of which are gathered from events. */
#pragma once

#include "base/sort.h"
#include "engine/overlay.h"
#include "engine/verify/feed.h"
#include "engine/verify/finding.h"

/** What the events have given for one term. */
struct gathered {
	int64_t count, unfinished;
	long double sum, squares;
	int64_t least, most;
	VEC(struct keyed) durations; /* only for a percentile */
};

/** The runs that had events. */
struct extent {
	size_t runs;
	double seconds;
};

bool budget_needs_events(const struct property *property, enum side side);

/** Take the event that @evaluation has in hand. @gathered is by term. */
struct perun_error *budget_take(struct evaluation *evaluation, enum side side,
				struct gathered *gathered) MUST_CHECK;
/** After a profile's last event. */
void budget_end(struct evaluation *evaluation, enum side side, const struct feed *feed,
		struct gathered *gathered);

/** @evaluation is of the target. */
struct perun_error *check_budget(struct evaluation *evaluation,
				 const struct perun_profile *baseline, struct gathered *gathered,
				 const struct extent extents[SIDES],
				 struct property_finding *finding) MUST_CHECK;

static inline enum side side_of_term(const struct term *term)
{
	return term->is_of_baseline ? BASE : TARGET;
}
