/* Gives the fleet the functions and stacks of a run that it does not have yet. */
#pragma once

#include "contrib/fleet/ids.h"

/** The ids of one run. */
struct content_ids {
	uint64_t *of_function, *of_node;
	bool *is_cut;	/* by node: a piece of the stacks below it ends there */
	bool *has_cost; /* likewise */
};

struct perun_error *content_ids_init(struct content_ids *ids,
				     const struct perun_profile *profile) MUST_CHECK;
void content_ids_release(struct content_ids *ids);

/** What the fleet is known to have. */
struct dictionary {
	struct id_set functions, stacks;
};

void dictionary_release(struct dictionary *dictionary);

struct perun_error *dictionary_add(struct dictionary *dictionary, struct client *client,
				   const struct perun_profile *profile,
				   const struct content_ids *ids) MUST_CHECK;
