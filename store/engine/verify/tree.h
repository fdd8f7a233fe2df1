/* Checks a property of the calling-context tree, with one pass over it for each term. */
#pragma once

#include "engine/verify/finding.h"

struct perun_error *check_tree(struct evaluation *evaluation,
			       struct property_finding *finding) MUST_CHECK;

/** The metric of a term that is a cost. */
const struct metric *metric_of_term(const struct perun_profile *profile, const struct term *term);
