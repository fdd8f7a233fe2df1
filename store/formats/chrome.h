/* Chrome's trace events: what their reader and their writer agree on. */
#pragma once

#include "formats/formats.h"

enum {
	US_DIGITS = 3, /* times are in microseconds */
	NS_PER_US = 1000,
};

/** Times stay below this, so that neither a sum nor a difference of two overflows. */
#define CHROME_MAX_TIME ((INT64_C(1) << 62) - 1)

/* Ahead of its arguments, an event may have the fields category, async id and counter. */
#define CHROME_COUNTER "is_counter"

/* The categories of what we write. */
#define CHROME_PLAIN "perun"
#define CHROME_SWITCH "perun.switch"
#define CHROME_PICTURE "perun.picture" /* it is there for viewers, and stands for no event */

struct perun_error *chrome_write(FILE *out, struct perun_profile **profile,
				 const struct write_options *options) MUST_CHECK;
