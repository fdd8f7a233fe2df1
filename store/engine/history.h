/* How the cost of a profile, or of some of its functions, went from commit to commit. */
#pragma once

#include "db/timeline.h"
#include "engine/change_points.h"

/** What "log" and "bisect" follow. */
struct quantity {
	const char *metric;   /* NULL for the default one */
	const char *function; /* a glob, or NULL for the whole program */
	bool inclusive;
};

/** Read @quantity for the runs that @request names. Needs a transaction. */
struct perun_error *read_quantity(struct perun_store *store, const struct quantity *quantity,
				  struct timeline_request request, struct timeline *ret) MUST_CHECK;

struct point {
	const char *commit, *subject; /* NULL if not known */
	int64_t date, run;	      /* of its newest run */
	bool dirty;
};

struct history {
	const char *name;
	struct timeline timeline;
	bool by_date; /* rather than along first parents */
	/* Oldest first, and of equal length. */
	VEC(struct point) points;
	VEC(struct observation) observations;
	/* The runs that are left out. */
	size_t failed, dirty, elsewhere;
};

struct histories {
	VEC(struct history) all;
	struct string_pool strings;
	struct quantity quantity;
	char *warning; /* or NULL */
};

/** Of each name that matches @pattern, which may be NULL. With @each_run, each run is a point. */
struct perun_error *histories_read(struct perun_store *store, const char *pattern,
				   const struct quantity *quantity, bool each_run,
				   struct histories *ret) MUST_CHECK;

/** The self cost of each of @functions under @name; or none, if that has only one build. */
struct perun_error *histories_of_functions(struct perun_store *store, const char *name,
					   const char *metric, struct string_pool *functions,
					   struct histories *ret) MUST_CHECK;
void histories_release(struct histories *histories);

/** @step starts a level. */
bool step_is_worse(const struct history *history, const struct observation *step);
