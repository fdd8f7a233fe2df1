/* One figure for each run of a name, from the plain rows alone. These need a transaction. */
#pragma once

#include "base/nearest.h"
#include "db/store.h"

/** Add all names, in alphabetical order. */
struct perun_error *store_names(struct perun_store *store, struct string_pool *ret) MUST_CHECK;
/** nearest_guess() among those, for a @name that was not found. */
struct perun_error *store_guess_name(struct perun_store *store, const char *name,
				     struct advice *ret) MUST_CHECK;

typedef VEC(int64_t) function_id_vec;

struct perun_error *store_find_functions(struct perun_store *store, const char *pattern,
					 bool (*matches)(const char *pattern, const char *name),
					 function_id_vec *ret) MUST_CHECK;

/** In one pass: @ret has a list for each of @names, which this does not add to. */
struct perun_error *store_find_named(struct perun_store *store, struct string_pool *names,
				     function_id_vec *ret) MUST_CHECK;

struct timeline_request {
	const char *name;
	const char *metric;		  /* NULL for the default one of the newest run */
	const function_id_vec *functions; /* NULL for the whole program */
	bool inclusive;
	const char *label_key, *label_value; /* if given, only the runs that have this label */
};

struct reading {
	int64_t run, generation, date;
	uint32_t commit; /* in the timeline's commits, or NONE */
	bool failed, dirty;
	bool measured;	    /* it has the metric */
	uint32_t functions; /* how many of those asked for have cost */
	double value;
	double quantum; /* the cost of one sample; 0 unless it is sampled */
};

struct timeline {
	VEC(struct reading) readings; /* oldest first */
	struct string_pool commits, strings;
	const char *metric, *unit; /* NULL if no run has the metric */
	enum perun_noise noise;
	bool higher_is_better;
};

struct perun_error *store_timeline(struct perun_store *store,
				   const struct timeline_request *request,
				   struct timeline *ret) MUST_CHECK;
void timeline_release(struct timeline *timeline);

/** In a transaction of its own, give the runs with this label one generation per commit. */
struct perun_error *store_group_by_commit(struct perun_store *store, const char *label_key,
					  const char *label_value) MUST_CHECK;
