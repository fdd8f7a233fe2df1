/* "report --html" and "diff --html": one file that holds a page, its script and its data. */
#pragma once

#include "views/views.h"

enum {
	USUAL_MAX_FRAMES = 300000
};

struct html_options {
	size_t max_frames;
	const char *filters; /* the options that have narrowed the profiles; may be empty */
	const struct source_search *sources; /* NULL leaves source text out */
	struct perun_store *store;	     /* for history */
};

/** The profiles were opened with their streams. */
struct perun_error *view_html(const struct view *view, const struct html_options *options,
			      FILE *out) MUST_CHECK;
