/* What an execution adds to the profiles of its collectors. */
#pragma once

#include "record/execution.h"

/** Give the run its command and exit status, and the facts that its collector left out. */
struct perun_error *describe_outcome(struct perun_profile *profile,
				     const struct execution *execution) MUST_CHECK;

/** Give the run the facts of this machine that it lacks. */
struct perun_error *describe_machine(struct perun_profile *profile) MUST_CHECK;

/** Add wall_time, user_time, system_time and peak_rss. */
struct perun_error *add_usage(struct perun_profile *profile,
			      const struct execution *execution) MUST_CHECK;

/** A profile of one run that has no metric yet. */
struct perun_error *bare_profile(struct perun_profile **ret) MUST_CHECK;
