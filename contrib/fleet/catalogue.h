/* The table "run": all that is known of a run but its stacks. */
#pragma once

#include "contrib/fleet/ids.h"
#include "db/archive.h"
#include "model/builder.h"

struct run_metric {
	struct metric metric;	 /* without costs; its tally counts among the run's metrics */
	uint64_t divisor, count; /* of its costs, as in struct merged_costs */
};

struct error_kind {
	const char *name;
};

struct fleet_run {
	uint64_t upload, identity;
	struct run run;
	VEC(struct run_metric) metrics;
	VEC(struct error_kind) error_kinds;
};

struct catalogue {
	VEC(struct fleet_run) runs; /* by their positions */
	number_vec repeats;	    /* the further uploads of those runs */
	struct id_set identities;
	struct string_pool strings;
};

void catalogue_release(struct catalogue *catalogue);

struct perun_error *put_run(struct wire *wire, uint64_t upload, const struct identified_run *stored,
			    const struct perun_profile *profile) MUST_CHECK;
/** A row_reader for whole answers, whose @context is a catalogue. */
struct perun_error *catalogue_read_row(void *context, struct cursor *row) MUST_CHECK;

/** The runs of @selector whose date is less than @before. */
struct perun_error *catalogue_select(struct client *client, const char *selector, int64_t before,
				     struct catalogue *ret) MUST_CHECK;
/** Those of any date; fail if there is no such run. */
struct perun_error *catalogue_require(struct client *client, const char *selector,
				      struct catalogue *ret) MUST_CHECK;

/** Unless all have failed, leave out those that have. Gives how many have. */
size_t catalogue_drop_failed(struct catalogue *catalogue);

/** The run's name for "name"; else its label, else its fact of that key, else "". */
const char *run_value(const struct run *run, const char *key);

/** Add @run and its metrics, without costs. @ids, by the run's metric, may be NULL. */
struct perun_error *builder_add_fleet_run(struct perun_builder *builder,
					  const struct fleet_run *run, uint32_t *ids) MUST_CHECK;
