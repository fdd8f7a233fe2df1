#include "engine/durations.h"

#include "engine/query/value.h"
#include "model/event_fields.h"

int64_t stated_duration(const struct perun_profile *profile, const struct field *fields,
			size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct field *field = &fields[i];
		if (field->type == FIELD_SIGNED &&
		    !strcmp(string_at(&profile->texts, field->key), DURATION_FIELD))
			return field->value;
	}
	return -1;
}

uint32_t text_field(const struct perun_profile *profile, const struct field *fields, size_t count,
		    const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (fields[i].type == FIELD_TEXT &&
		    span_is(profile->texts.strings.at[fields[i].key], key))
			return (uint32_t)fields[i].value;
	return 0;
}

uint32_t async_id_of(const struct perun_profile *profile, const struct field *fields, size_t count)
{
	return text_field(profile, fields, count, ASYNC_ID_FIELD);
}

struct perun_error *event_durations(const struct perun_profile *profile, int64_t **ret)
{
	AUTO_FREE int64_t *durations = NULL;
	SCOPED(tuple_set) slices = { .width = 4 };
	SCOPED_VEC VEC(uint32_t) newest = { 0 }; /* by slice: 1 plus the row that is open */
	AUTO_FREE uint32_t *open_before = NULL;
	TRY(ALLOCATE(durations, profile->events.count));
	TRY(ALLOCATE(open_before, profile->events.count));
	for (uint32_t row = 0, slice; row < profile->events.count; row++) {
		const struct event *event = &profile->events.at[row];
		const struct thread *thread = &profile->threads.at[event->thread];
		durations[row] =
			event->kind == PERUN_MARKER && event->field_count
				? stated_duration(profile, &profile->fields.at[event->first_field],
						  event->field_count)
				: -1;
		if (event->kind != PERUN_ENTER && event->kind != PERUN_EXIT)
			continue;
		uint32_t async_id =
			event->field_count
				? async_id_of(profile, &profile->fields.at[event->first_field],
					      event->field_count)
				: 0;
		struct value key[] = {
			integer_value((int64_t)thread->run), integer_value(thread->pid),
			integer_value(async_id ? 0 : thread->tid),
			integer_value((int64_t)((uint64_t)async_id << 32 | event->name))
		};
		TRY(tuple_set_add(&slices, key, NULL, &slice));
		TRY(vec_resize(&newest, slices.count));
		uint32_t open = newest.at[slice];
		if (event->kind == PERUN_ENTER) {
			open_before[row] = open;
			newest.at[slice] = row + 1;
		} else if (open--) {
			durations[open] = (int64_t)((uint64_t)event->time -
						    (uint64_t)profile->events.at[open].time);
			newest.at[slice] = open_before[open];
		}
	}
	*ret = TAKE(durations);
	return NULL;
}
