/* A query that has run. perun.h has the calls that read its rows. */
#pragma once

#include "engine/comparison.h"
#include "engine/query/parser.h"

struct query_options;

/** The profile that a source reads, or the two of a diff. */
struct opened {
	const char *names[SIDES];
	struct perun_profile *profiles[SIDES];
	struct overlay overlay;
	struct matching matching;
};

struct perun_query {
	struct query_host host;
	const struct query_options *options; /* only while it is opened */
	VEC(struct opened *) opened;
	const char *first_metric; /* of the first source that has any */
	struct pipeline *pipeline;
	size_t next_row;
	struct value *row;
};
DEFINE_AUTO(perun_query, perun_query_close)
