/* From two open profiles to the overlay that compares them. */
#pragma once

#include "engine/match.h"

struct comparison_options {
	const char *metric; /* NULL for all that both have */
	bool exact;	    /* do no matching; otherwise open the profiles with keep_inlined */
	bool shares;	    /* of each run's total, in percent */
	bool has_threshold;
	double threshold; /* as in struct metric_pair */
};

/** This may replace both @profiles. The second may be NULL. */
struct perun_error *compare_profiles(struct perun_profile *profiles[SIDES],
				     const struct comparison_options *options,
				     struct overlay *overlay, struct matching *matching) MUST_CHECK;

/** Something other than the code that sets the two sides apart. */
struct difference {
	const char *what, *of[SIDES];
};
typedef VEC(struct difference) difference_vec;

struct perun_error *find_differences(const struct overlay *overlay, difference_vec *ret) MUST_CHECK;

/** On a run that took turns with another command: the name of that one's runs. */
#define VERSUS_LABEL "versus"

/** Whether the two sides were recorded against each other, so that their commands must differ. */
bool were_recorded_in_turns(const struct overlay *overlay);
