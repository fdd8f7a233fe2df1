/* From the text of a query to its rows, with the profiles that it names. */
#pragma once

#include "access/open.h"
#include "engine/query/query.h"

struct query_options {
	struct perun_store *store; /* NULL if no other profile may be opened */
	const char *name;
	const struct perun_profile *profile; /* in place of the name */
	const char *target;		     /* of a diff that does not name one, or NULL */
	struct open_options open;
	struct comparison_options comparison; /* its metric is also the default one of any source */
};

struct perun_error *query_open(const struct query_options *options, const char *text,
			       struct perun_query **ret) MUST_CHECK;
