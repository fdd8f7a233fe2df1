/* A query from its text to its rows. perun.h has the calls that read them. */
#pragma once

#include "engine/comparison.h"
#include "engine/open.h"
#include "engine/query/parser.h"

struct query_options {
	struct perun_store *store; /* NULL if no other profile may be opened */
	const char *name;
	const struct perun_profile *profile; /* in place of the name */
	const char *target;		     /* of a diff that does not name one, or NULL */
	struct open_options open;
	struct comparison_options comparison; /* its metric is also the default one of any source */
};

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

struct perun_error *query_open(const struct query_options *options, const char *text,
			       struct perun_query **ret) MUST_CHECK;
