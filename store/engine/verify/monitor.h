/* Checks a property of events: one monitor for each value of its keys. */
#pragma once

#include "engine/verify/automaton.h"
#include "engine/verify/finding.h"

/** Finds the fields of an event that has passed. */
struct field_keeper {
	/** *@ret is NULL if they are gone, and lasts until the next call. */
	struct perun_error *(*find)(struct field_keeper *keeper, const struct event *event,
				    const struct field **ret);
};

struct monitors {
	struct property_finding *finding;
	struct automaton automaton;
	struct evaluation *evaluation;
	struct field_keeper *keeper;
	int64_t disorder; /* the verification's */
	/** Its keys are the same for all events of a thread. */
	bool is_by_thread;
	bool reads_durations, names_events;
	uint64_t unopened; /* exits that were passed over, as they have no enter */

	/* For the profile in hand. */
	VEC(struct monitor *) buckets, by_thread;
	size_t count;
	struct monitor *spare;
	VEC(uint8_t)
	named; /* by text: 0 if not asked yet, else 1 plus whether the property has it */
	int64_t violated_at, open_at;
	const struct monitor *accused; /* its next events go into the witness */
};

struct perun_error *monitors_init(struct monitors *monitors, struct property_finding *finding,
				  struct evaluation *evaluation) MUST_CHECK;
void monitors_release(struct monitors *monitors);

/** Take the event that the evaluation has in hand. */
struct perun_error *monitors_take(struct monitors *monitors) MUST_CHECK;

/** No event will come before @now, so deadlines until then have passed. */
struct perun_error *monitors_wait(struct monitors *monitors, int64_t now) MUST_CHECK;

/** The profile's runs end at those times. Another profile may follow. */
struct perun_error *monitors_end(struct monitors *monitors, const int64_t *ends) MUST_CHECK;
