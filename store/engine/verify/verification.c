/* The way of the events through the checks. verdicts.c has what follows. */
#include "engine/verify/verification.h"

struct perun_error *verification_init(struct verification *verification,
				      struct properties *properties)
{
	TRY(vec_resize(&verification->checks, properties->all.count));
	vec_for_each(check, &verification->checks) {
		struct property *property = &properties->all.at[check - verification->checks.at];
		check->finding.property = check->property = property;
		check->needs_heap = property_has(property, TERM_HEAP);
		check->needs_events[BASE] = budget_needs_events(property, BASE);
		check->needs_events[TARGET] = budget_needs_events(property, TARGET) ||
					      property->kind == PROPERTY_OF_EVENTS;
		TRY(ALLOCATE(check->gathered, property->terms.count));
		TRY(ALLOCATE(check->was_found, property->terms.count));
		if (property->kind == PROPERTY_OF_EVENTS)
			TRY(monitors_init(&check->monitors, &check->finding, &check->evaluation));
	}
	return NULL;
}

void verification_release(struct verification *verification)
{
	vec_for_each(check, &verification->checks) {
		for (size_t i = 0; check->gathered && i < check->property->terms.count; i++)
			vec_release(&check->gathered[i].durations);
		free(check->gathered);
		free(check->was_found);
		monitors_release(&check->monitors);
		evaluation_release(&check->evaluation);
		property_finding_release(&check->finding);
	}
	vec_release(&verification->checks);
	feed_release(&verification->feed);
	*verification = (struct verification){ 0 };
}

bool verification_needs_events(const struct verification *verification, enum side side)
{
	vec_for_each(check, &verification->checks)
		if (check->needs_events[side])
			return true;
	return false;
}

bool verification_needs_baseline(const struct verification *verification)
{
	vec_for_each(check, &verification->checks)
		if (property_needs_baseline(check->property))
			return true;
	return false;
}

#define for_each_fed(check, verification)            \
	vec_for_each(check, &(verification)->checks) \
		if (check->needs_events[(verification)->side])

struct perun_error *verification_begin(struct verification *verification,
				       const struct perun_profile *profile, enum side side,
				       struct field_keeper *keeper)
{
	bool wants_durations = false;
	verification->side = side;
	for_each_fed(check, verification)
	{
		wants_durations |= property_has(check->property, TERM_DURATION) ||
				   property_has(check->property, TERM_DURATIONS);
		check->monitors.keeper = keeper;
		check->monitors.disorder = verification->disorder;
		TRY(evaluation_init(&check->evaluation, check->property, profile));
	}
	return feed_init(&verification->feed, profile, wants_durations);
}

static inline struct perun_error *pass_on(struct verification *verification,
					  const struct happening *happening,
					  const struct field *fields)
{
	for_each_fed(check, verification)
	{
		struct evaluation *evaluation = &check->evaluation;
		if (check->needs_heap ? happening->heap < 0
				      : happening->event.kind == EVENT_SNAPSHOT) {
			check->has_lacked_heap = check->needs_heap;
			continue;
		}
		evaluation->happening = happening;
		evaluation->fields = fields;
		evaluation->node = happening->event.node;
		TRY(check->property->kind == PROPERTY_BUDGET
			    ? budget_take(evaluation, verification->side, check->gathered)
			    : monitors_take(&check->monitors));
		if (UNLIKELY(evaluation->error))
			return TAKE(evaluation->error);
	}
	return NULL;
}

static struct perun_error *pass_on_snapshots(struct verification *verification, int64_t until)
{
	for (struct happening snapshot; feed_snapshot(&verification->feed, until, &snapshot);)
		TRY(pass_on(verification, &snapshot, NULL));
	return NULL;
}

struct perun_error *verification_take(struct verification *verification, const struct event *event,
				      const struct field *fields)
{
	struct happening happening;
	if (verification->feed.profile->snapshots.count)
		TRY(pass_on_snapshots(verification, event->time));
	TRY(feed_event(&verification->feed, event, fields, &happening));
	return happening.event.kind == NO_EVENT ? NULL : pass_on(verification, &happening, fields);
}

struct perun_error *verification_wait(struct verification *verification, int64_t now)
{
	verification->feed.latest[0] = MAX(verification->feed.latest[0], now);
	for_each_fed(check, verification) TRY(monitors_wait(&check->monitors, now));
	return NULL;
}

static bool is_name_found(struct evaluation *evaluation, uint32_t id, const struct feed *feed)
{
	const struct term *term = &evaluation->property->terms.at[id];
	if (term->kind == TERM_CONSTANT && term->domain == DOMAIN_TEXT) {
		bool is_kind = false;
		for (size_t i = 0; i < COUNT_OF(event_kind_names); i++)
			is_kind |= !strcmp(term->constant.text, event_kind_names[i]);
		return is_kind ||
		       string_is_known(&feed->profile->texts, span_of(term->constant.text));
	}
	int kinds = term->kind == TERM_EVENT	   ? term->variant
		    : term->kind == TERM_DURATIONS ? ~0
						   : 0;
	for (uint32_t text = 0; kinds && text < feed->kinds.count; text++)
		if (feed->kinds.at[text] & kinds && name_matches(evaluation, id, text))
			return true;
	return evaluation->states[id].was_found;
}

struct perun_error *verification_end(struct verification *verification, int64_t until)
{
	struct feed *feed = &verification->feed;
	TRY(pass_on_snapshots(verification, until));
	for (size_t run = 0; run < feed->profile->runs.count; run++) {
		feed->latest[run] = MIN(feed->latest[run], until);
		verification->extents[verification->side].runs += feed->has_events[run];
		verification->extents[verification->side].seconds +=
			feed->has_events[run]
				? (double)(feed->latest[run] -
					   MIN(feed->latest[run], verification->from)) /
					  1e9
				: 0;
	}
	for_each_fed(check, verification)
	{
		TRY(monitors_end(&check->monitors, feed->latest));
		budget_end(&check->evaluation, verification->side, feed, check->gathered);
		for (uint32_t id = 0; id < check->property->terms.count; id++)
			check->was_found[id] |= is_name_found(&check->evaluation, id, feed);
		TRY(TAKE(check->evaluation.error));
		evaluation_release(&check->evaluation);
	}
	feed_release(feed);
	return NULL;
}
