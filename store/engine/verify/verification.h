/* Checks a list of properties: first on the events as they come, and then on the whole profile. */
#pragma once

#include "db/store.h"
#include "engine/filter.h"
#include "engine/verify/budget.h"
#include "engine/verify/monitor.h"

struct property_check {
	struct property *property;
	struct property_finding finding;
	struct evaluation evaluation;
	struct monitors monitors;
	struct gathered *gathered; /* by term */
	bool *was_found;	   /* likewise: the name that it asks for */
	bool needs_events[SIDES], needs_heap;
	bool has_lacked_heap; /* for the events of some run, which it has passed over */
};

struct verification {
	VEC(struct property_check) checks;
	enum outcome outcome; /* the gravest */

	struct feed feed;
	enum side side;
	struct extent extents[SIDES];
	int64_t disorder; /* by how much an event may be older than the one before it */
	int64_t from;	  /* the time before which events were left out */
};

struct perun_error *verification_init(struct verification *verification,
				      struct properties *properties) MUST_CHECK;
void verification_release(struct verification *verification);

bool verification_needs_events(const struct verification *verification, enum side side);
bool verification_needs_baseline(const struct verification *verification);

/* For each profile of a side: begin, take each event in the order of time, and end. */
struct perun_error *verification_begin(struct verification *verification,
				       const struct perun_profile *profile, enum side side,
				       struct field_keeper *keeper) MUST_CHECK;
struct perun_error *verification_take(struct verification *verification, const struct event *event,
				      const struct field *fields) MUST_CHECK;
/** The profile's only run has lasted until @now, so no event will come before that. */
struct perun_error *verification_wait(struct verification *verification, int64_t now) MUST_CHECK;
/** Nothing is known of the time after @until. */
struct perun_error *verification_end(struct verification *verification, int64_t until) MUST_CHECK;

/** Give each finding its verdict. The base may be NULL. */
struct perun_error *
verification_judge(struct verification *verification,
		   const struct perun_profile *const profiles[SIDES]) MUST_CHECK;

/* replay.c */

/** Whether a profile for verify_profiles() must be opened with its streams. */
bool verification_needs_streams(const struct verification *verification,
				const struct filter *filter);

/** All of the above, for profiles that were opened with @filter. Stored events are read piece by
 * piece. */
struct perun_error *verify_profiles(struct verification *verification, struct perun_store *store,
				    const struct perun_profile *const profiles[SIDES],
				    const struct filter *filter) MUST_CHECK;
