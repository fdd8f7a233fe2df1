/* The events of profiles that exist already, from memory or from the store. */
#include "db/event_reader.h"
#include "engine/verify/verification.h"

struct replay {
	struct field_keeper keeper;
	const struct perun_profile *profile;
	struct event_reader reader; /* if the profile lacks its events */
};

static void replay_release(struct replay *replay)
{
	event_reader_release(&replay->reader);
}

static struct perun_error *find_fields(struct field_keeper *keeper, const struct event *event,
				       const struct field **ret)
{
	struct replay *replay = (struct replay *)keeper;
	if (replay->reader.profile)
		return event_reader_fields(&replay->reader, event, ret);
	*ret = &replay->profile->fields.at[event->first_field];
	return NULL;
}

static struct perun_error *replay_loaded(struct verification *verification,
					 const struct perun_profile *profile, enum side side,
					 int64_t until)
{
	struct replay replay = { { find_fields }, profile };
	TRY(verification_begin(verification, profile, side, &replay.keeper));
	vec_for_each(event, &profile->events)
		TRY(verification_take(verification, event,
				      event->field_count ? &profile->fields.at[event->first_field]
							 : NULL));
	return verification_end(verification, until);
}

static struct perun_error *replay_stored(struct verification *verification,
					 struct perun_store *store, int64_t run, enum side side)
{
	AUTO(perun_profile) *profile = NULL;
	TRY(store_load_run(store, run, LOAD_SETTING, &profile));
	SCOPED(replay) replay = { { find_fields }, profile };
	SCOPED(event_reader) reader = { 0 };
	event_reader_init(&reader, store, profile);
	event_reader_init(&replay.reader, store, profile);
	TRY(verification_begin(verification, profile, side, &replay.keeper));
	do {
		TRY(event_reader_next(&reader));
		vec_for_each(event, &reader.events) {
			const struct field *fields = NULL;
			if (event->field_count)
				TRY(event_reader_fields(&reader, event, &fields));
			TRY(verification_take(verification, event, fields));
		}
	} while (reader.events.count);
	return verification_end(verification, INT64_MAX);
}

static struct perun_error *replay_runs(struct verification *verification, struct perun_store *store,
				       const struct perun_profile *profile, enum side side)
{
	vec_for_each(run, &profile->runs)
		if (run->timed)
			TRY(replay_stored(verification, store, run->id, side));
	return NULL;
}

bool verification_needs_streams(const struct verification *verification,
				const struct filter *filter)
{
	return (verification_needs_events(verification, BASE) ||
		verification_needs_events(verification, TARGET)) &&
	       (!filter_is_empty(filter) || filter->expand_inlined);
}

struct perun_error *verify_profiles(struct verification *verification, struct perun_store *store,
				    const struct perun_profile *const profiles[SIDES],
				    const struct filter *filter)
{
	verification->from = filter->by_time ? filter->from : 0;
	for (enum side side = BASE; side < SIDES; side++) {
		const struct perun_profile *profile = profiles[side];
		if (!profile || !verification_needs_events(verification, side))
			continue;
		if (!profile->runs.at->id || verification_needs_streams(verification, filter)) {
			TRY(replay_loaded(verification, profile, side,
					  filter->by_time ? filter->until : INT64_MAX));
			continue;
		}
		TRY(store_begin_read(store));
		TRY(store_end(store, replay_runs(verification, store, profile, side)));
	}
	return verification_judge(verification, profiles);
}
