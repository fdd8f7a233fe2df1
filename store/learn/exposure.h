/* How much of a profile's cost is exposed to some edits: the features of the risk model. */
#pragma once

#include "learn/edits.h"
#include "learn/linear.h"
#include "model/profile.h"

/** Each is a share of the profile's cost. */
enum exposure_kind {
	EXPOSED_SELF,	   /* of the edited functions */
	EXPOSED_TOTAL,	   /* likewise, with their callees */
	EXPOSED_LINES,	   /* at the edits */
	ADDED_WORK,	   /* an estimate of what new code costs there */
	GUARDED_WORK,	   /* the same for code behind a new condition, were that always true */
	REPEATED_CALLS,	   /* what more calls of known callees would cost */
	CHANGED_CONDITION, /* the total of functions in which a test that runs is changed */
	CHANGED_NUMBER,	   /* likewise for a constant */
	EXPOSURE_KINDS
};

extern const struct feature_names exposure_names;

struct function_exposure {
	const struct edited_function *edit;
	const char *name; /* as the profile has it, or NULL if it does not */
	double shares[EXPOSURE_KINDS];
	uint32_t lines[EXPOSURE_KINDS]; /* the new line that adds most to each, or 0 */
	struct span repeated_callee;
};

struct exposure {
	VEC(struct function_exposure) functions; /* one for each edited function */
	double shares[EXPOSURE_KINDS];
	bool lacks_lines; /* an edited function has cost, but its lines have none */
};

struct exposure_source {
	const struct perun_profile *profile; /* with its sites */
	const struct metric *metric;
	/** From the profile's commit to the edits' old version, or NULL if that is not known. */
	const struct patch *drift;
};

struct perun_error *exposure_measure(const struct edits *edits,
				     const struct exposure_source *source,
				     struct exposure *ret) MUST_CHECK;
void exposure_release(struct exposure *exposure);

/** The model's values for EXPOSURE_KINDS @shares. */
void exposure_values(const double *shares, double *ret);
