/* Calls, markers and waits as stretches of a lane. Of too many, the longest stay. */
#include "engine/activity.h"
#include "engine/durations.h"

enum {
	MOST_OF_A_KIND = 20000
};

struct stretch_finder {
	struct activity *activity;
	stretch_vec of_kind[STRETCH_OFF_CPU + 1];
};

static void stretch_finder_release(struct stretch_finder *finder)
{
	for (size_t kind = 0; kind < COUNT_OF(finder->of_kind); kind++)
		vec_release(&finder->of_kind[kind]);
}

static struct perun_error *add(struct stretch_finder *finder, struct stretch stretch)
{
	int64_t duration = finder->activity->duration;
	stretch.start = MIN(MAX(stretch.start, 0), duration);
	stretch.length = MIN(MAX(stretch.length, 0), duration - stretch.start);
	return vec_push(&finder->of_kind[stretch.kind], stretch);
}

/* perf's waits are samples that begin when the thread leaves its CPU. */
static struct perun_error *add_sampled_waits(struct stretch_finder *finder, enum side side,
					     bool *has_waits)
{
	const struct perun_profile *profile = finder->activity->overlay->profiles[side];
	AUTO_FREE bool *is_wait = NULL;
	TRY(ALLOCATE(is_wait, profile->metrics.count));
	for (size_t i = 0; i < profile->metrics.count; i++)
		is_wait[i] = !strcmp(profile->metrics.at[i].name, "off_cpu");
	vec_for_each(sample, &profile->samples) {
		uint32_t lane = finder->activity->lane_of[side][sample->thread];
		if (!is_wait[sample->metric])
			continue;
		has_waits[lane] = true;
		TRY(add(finder, (struct stretch){ sample->time, sample->value, "", lane,
						  STRETCH_OFF_CPU }));
	}
	return NULL;
}

static const char *event_name(const struct perun_profile *profile, const struct event *event)
{
	return event->name || event->node == PERUN_ROOT
		       ? string_at(&profile->texts, event->name)
		       : profile->functions.at[profile->nodes.at[event->node].function].name;
}

static struct perun_error *add_side(struct stretch_finder *finder, enum side side)
{
	const struct activity *activity = finder->activity;
	const struct perun_profile *profile = activity->overlay->profiles[side];
	AUTO_FREE bool *has_waits = NULL;
	AUTO_FREE const struct event **left_at = NULL; /* by lane: when it left its CPU */
	AUTO_FREE int64_t *durations = NULL;
	TRY(ALLOCATE(has_waits, activity->lanes.count));
	TRY(ALLOCATE(left_at, activity->lanes.count));
	TRY(add_sampled_waits(finder, side, has_waits));
	TRY(event_durations(profile, &durations));
	vec_for_each(event, &profile->events) {
		uint32_t lane = activity->lane_of[side][event->thread];
		int64_t length = durations[event - profile->events.at];
		if (left_at[lane] && !has_waits[lane] && event->kind == PERUN_SWITCH &&
		    !is_switch_out(profile, event))
			TRY(add(finder, (struct stretch){ left_at[lane]->time,
							  (int64_t)((uint64_t)event->time -
								    (uint64_t)left_at[lane]->time),
							  "", lane, STRETCH_OFF_CPU }));
		if (event->kind == PERUN_SWITCH)
			left_at[lane] = is_switch_out(profile, event) ? event : NULL;
		else if (event->kind != PERUN_EXIT)
			TRY(add(finder,
				(struct stretch){ event->time, length, event_name(profile, event),
						  lane,
						  length < 0 ? STRETCH_MARKER : STRETCH_CALL }));
	}
	return NULL;
}

static uint64_t longest_first(const void *stretch)
{
	return ~(uint64_t)((const struct stretch *)stretch)->length;
}

static uint64_t start_key(const void *stretch)
{
	return (uint64_t)((const struct stretch *)stretch)->start;
}

static uint64_t lane_key(const void *stretch)
{
	return ((const struct stretch *)stretch)->lane;
}

struct perun_error *find_stretches(struct activity *activity)
{
	SCOPED(stretch_finder) finder = { activity };
	for (int side = BASE; side < overlay_sides(activity->overlay); side++)
		TRY(add_side(&finder, (enum side)side));
	for (size_t kind = 0; kind < COUNT_OF(finder.of_kind); kind++) {
		stretch_vec *all = &finder.of_kind[kind];
		size_t kept = MIN(all->count, MOST_OF_A_KIND);
		TRY(vec_sort_by_key(all, longest_first));
		/* Markers have no length, and are thinned out evenly. */
		for (size_t i = 0; i < kept; i++)
			TRY(vec_push(&activity->stretches,
				     all->at[kind == STRETCH_MARKER ? i * all->count / kept : i]));
		activity->stretches_left_out += all->count - kept;
	}
	TRY(vec_sort_by_key(&activity->stretches, start_key));
	return vec_sort_by_key(&activity->stretches, lane_key);
}
