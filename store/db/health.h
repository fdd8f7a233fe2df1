/* Checking a whole store, and saving what is sound in a damaged one. */
#pragma once

#include "db/archive.h"

struct store_fault {
	int64_t run;   /* 0 for the file as such */
	char *profile; /* the run's name, if that can be read */
	char *message;
};

struct store_health {
	VEC(struct store_fault) faults;
	identified_run_vec sound; /* the runs that load whole, by id */
	size_t run_count;
};
void store_health_release(struct store_health *health);

/** Damage is no failure, unless nothing shows that it is a store. It leaves @store read-only. */
struct perun_error *store_examine(struct perun_store *store, struct store_health *ret) MUST_CHECK;

/** Make a store at @path of the sound runs, with their ids and generations; or else no file. */
struct perun_error *store_rescue(struct perun_store *store, const struct store_health *health,
				 const char *path) MUST_CHECK;
