/* The user's own benchmark figures: NAME=VALUE [UNIT] higher|lower [exact]. */
#pragma once

#include <regex.h>

#include "base/decimal.h"
#include "base/input.h"
#include "model/profile.h"

/** The source of the counters of time and memory, and of a run that has nothing else. */
#define TIME_SOURCE "time"

enum {
	MAX_FIGURES = 1000
};

struct figure {
	const char *name, *unit;
	struct decimal value;
	/** If set, the value is what its first group matches in the program's output. */
	regex_t *pattern;
	enum combination combination;
	bool higher_is_better, is_exact, was_matched;
};

struct figures {
	VEC(struct figure) all;
	struct string_pool strings;
};

void figures_release(struct figures *figures);

/** Add the figure in @text. If it @may_match, the VALUE can be /PATTERN/. */
struct perun_error *figures_parse(struct figures *figures, struct span text,
				  bool may_match) MUST_CHECK;

/** Add a figure for each line. */
struct perun_error *figures_read(struct figures *figures, struct input **input) MUST_CHECK;

/** Set the values of those with patterns from @output. The last match counts. */
struct perun_error *figures_match(struct figures *figures, struct input *output) MUST_CHECK;

/** Add @counters to a finished profile of one run, after its other metrics. */
struct perun_error *add_counters(struct perun_profile *profile, const char *source,
				 const struct figure *counters, size_t count) MUST_CHECK;

static inline struct perun_error *add_figures(struct perun_profile *profile,
					      const struct figures *figures)
{
	return figures->all.count
		       ? add_counters(profile, "figure", figures->all.at, figures->all.count)
		       : NULL;
}
