#include "db/event_reader.h"

void event_reader_init(struct event_reader *reader, struct perun_store *store,
		       const struct perun_profile *profile)
{
	*reader = (struct event_reader){ { .store = store, .run = profile->runs.at->id }, profile };
}

void event_reader_release(struct event_reader *reader)
{
	transfer_release(&reader->transfer);
	vec_release(&reader->events);
	vec_release(&reader->fields);
}

struct perun_error *event_reader_next(struct event_reader *reader)
{
	TRY(transfer_parts(&reader->transfer, "event", &reader->events, reader->next_part++, 1));
	TRY(transfer_event_columns(&reader->transfer, reader->profile));
	vec_for_each(event, &reader->events) {
		event->first_field = (uint32_t)reader->fields_passed;
		reader->fields_passed += event->field_count;
	}
	return NULL;
}

struct perun_error *event_reader_fields(struct event_reader *reader, const struct event *event,
					const struct field **ret)
{
	uint64_t first = event->first_field, end = first + event->field_count;
	if (first < reader->first_field || end > reader->first_field + reader->fields.count) {
		reader->first_field = first / CHUNK_ROWS * CHUNK_ROWS;
		TRY(transfer_parts(&reader->transfer, "field", &reader->fields, first / CHUNK_ROWS,
				   (end - 1) / CHUNK_ROWS - first / CHUNK_ROWS + 1));
		TRY(transfer_field_columns(&reader->transfer, reader->profile, &reader->fields));
		if (end > reader->first_field + reader->fields.count)
			return run_damaged(reader->transfer.store, reader->transfer.run,
					   "an event's fields are missing");
	}
	*ret = &reader->fields.at[first - reader->first_field];
	return NULL;
}
