/* Checking a whole store, and saving what is sound in a damaged one. */
#pragma once

#include "db/archive.h"

struct store_fault {
	int64_t run; /* 0 for the file as such */
	char *message;
};

struct store_health {
	VEC(struct store_fault) faults;
	identified_run_vec
		sound; /* the runs that load whole, in the order of store_identify_runs() */
	size_t run_count;
};
void store_health_release(struct store_health *health);

/** Fails only if not even the tables' definitions can be read. @store is then for reading alone. */
struct perun_error *store_examine(struct perun_store *store, struct store_health *ret) MUST_CHECK;
