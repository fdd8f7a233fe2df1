/* A stored run's events, a chunk at a time, so that a trace of any length needs the same memory. */
#pragma once

#include "db/transfer.h"

struct event_reader {
	struct transfer transfer;
	const struct perun_profile *profile;
	event_vec events;
	size_t next_part;
	uint64_t fields_passed;
	field_vec fields;
	uint64_t first_field; /* the first of those, among the run's */
};

/** @profile is one run, loaded with LOAD_SETTING. The rest needs a transaction. */
void event_reader_init(struct event_reader *reader, struct perun_store *store,
		       const struct perun_profile *profile);
void event_reader_release(struct event_reader *reader);

/** Replace reader->events with the next ones; with none after the last. */
struct perun_error *event_reader_next(struct event_reader *reader) MUST_CHECK;

/** Of any event of the run that has some. They last until the next call. */
struct perun_error *event_reader_fields(struct event_reader *reader, const struct event *event,
					const struct field **ret) MUST_CHECK;
