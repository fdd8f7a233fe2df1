#include "engine/activity.h"

enum {
	MOST_SLOTS = 1000,
	FEWEST_SLOTS = 10,
	MOST_TIMED_COSTS = 1500000,
};

void activity_release(struct activity *activity)
{
	vec_release(&activity->lanes);
	vec_release(&activity->timings);
	vec_release(&activity->costs);
	vec_release(&activity->stretches);
	free(activity->lane_of[BASE]);
	free(activity->lane_of[TARGET]);
}

static bool is_same_thread(const struct thread *a, const struct thread *b)
{
	return a->run == b->run && a->pid == b->pid && a->tid == b->tid;
}

static struct perun_error *find_lanes(struct activity *activity, enum side side)
{
	const struct perun_profile *profile = activity->overlay->profiles[side];
	SCOPED(id_table) index = { 0 };
	TRY(ALLOCATE(activity->lane_of[side], profile->threads.count));
	vec_for_each(thread, &profile->threads) {
		uint32_t hash =
			hash_pair(thread->run, (uint32_t)thread->tid ^ (uint64_t)thread->pid << 32);
		uint32_t lane = id_table_find(
			&index, hash, id, is_same_thread(activity->lanes.at[id].thread, thread));
		if (lane == NONE) {
			lane = (uint32_t)activity->lanes.count;
			TRY(vec_push(&activity->lanes, (struct lane){ side }));
			TRY(id_table_add(&index, hash, lane));
		}
		activity->lanes.at[lane].thread = thread;
		activity->lane_of[side][thread - profile->threads.at] = lane;
	}
	vec_for_each(run, &profile->runs)
		activity->duration = MAX(activity->duration, run->duration);
	return NULL;
}

/* One, two or five times a power of ten. */
static int64_t round_width(int64_t duration, int64_t slots)
{
	for (int64_t power = 1;; power *= 10)
		for (int64_t step = 1; step <= 5; step = step * 5 / 2)
			if (duration / (power * step) < slots)
				return power * step;
}

static struct perun_error *add_samples(struct activity *activity, const struct frames *frames,
				       enum side side, uint32_t metric)
{
	const struct perun_profile *profile = activity->overlay->profiles[side];
	size_t own = (size_t)(activity->overlay->metrics.at[metric].of[side] - profile->metrics.at);
	vec_for_each(sample, &profile->samples) {
		if (sample->metric != own && profile->metrics.at[sample->metric].tally != own)
			continue;
		uint64_t place = place_in_time(activity->lane_of[side][sample->thread],
					       frames->frame_of[side][sample->node],
					       slot_at(activity, sample->time));
		TRY(vec_push(&activity->costs,
			     (struct timed_cost){ place, sample->metric == own ? sample->value : 1,
						  metric }));
	}
	return NULL;
}

static uint64_t place_key(const void *cost)
{
	return ((const struct timed_cost *)cost)->place;
}

/* The sort keeps the order of the metrics within a place. */
static struct perun_error *combine(struct activity *activity)
{
	TRY(vec_sort_by_key(&activity->costs, place_key));
	size_t kept = 0;
	vec_for_each(cost, &activity->costs) {
		struct timed_cost *last = kept ? &activity->costs.at[kept - 1] : NULL;
		if (last && last->place == cost->place && last->metric == cost->metric)
			last->value = (int64_t)((uint64_t)last->value + (uint64_t)cost->value);
		else
			activity->costs.at[kept++] = *cost;
	}
	activity->costs.count = kept;
	return NULL;
}

static struct perun_error *fill_slots(struct activity *activity, const struct frames *frames)
{
	const struct overlay *overlay = activity->overlay;
	activity->costs.count = 0;
	for (uint32_t metric = 0; metric < overlay->metrics.count; metric++) {
		size_t first = activity->costs.count;
		enum timing timing = TIMING_SAMPLES;
		for (int side = BASE; timing && side < overlay_sides(overlay); side++) {
			size_t before = activity->costs.count;
			if (!metric_has_stacks(overlay->metrics.at[metric].of[side]))
				continue;
			TRY(add_samples(activity, frames, (enum side)side, metric));
			if (activity->costs.count > before)
				continue;
			TRY(spread_by_events(activity, frames, (enum side)side, metric));
			timing = activity->costs.count > before ? TIMING_EVENTS : TIMING_NONE;
		}
		/* A range of one side alone cannot be compared with anything. */
		activity->costs.count = timing ? activity->costs.count : first;
		activity->timings.at[metric] = activity->costs.count > first ? timing : TIMING_NONE;
	}
	return combine(activity);
}

struct perun_error *activity_build(const struct overlay *overlay, const struct frames *frames,
				   struct activity *ret)
{
	ret->overlay = overlay;
	bool has_times = false;
	TRY(vec_resize(&ret->timings, overlay->metrics.count));
	for (int side = BASE; side < overlay_sides(overlay); side++) {
		has_times |= overlay->profiles[side]->samples.count ||
			     overlay->profiles[side]->events.count;
		TRY(find_lanes(ret, (enum side)side));
	}
	if (!has_times || ret->duration <= 0 || ret->lanes.count > MAX_LANES) {
		ret->lanes.count = 0;
		return NULL;
	}
	for (int64_t slots = MOST_SLOTS; slots >= FEWEST_SLOTS; slots /= 10) {
		ret->slot_width = round_width(ret->duration, slots);
		TRY(fill_slots(ret, frames));
		if (ret->costs.count <= MOST_TIMED_COSTS)
			break;
	}
	return find_stretches(ret);
}
