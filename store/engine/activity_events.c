/*
 * A trace has costs by context, and apart from them events. The events say when a thread was in a
 * context, and its cost is spread over those times, so that all slots add up to the stored cost.
 */
#include <math.h>

#include "engine/activity.h"

enum evidence {
	BY_ENTRIES = 1 << 0,
	BY_TIME_ON_CPU = 1 << 1,
	BY_TIME_OFF_CPU = 1 << 2,
};

static unsigned evidence_for(const struct metric *metric)
{
	static const struct {
		const char *name;
		unsigned evidence;
	} known[] = {
		{ "calls", BY_ENTRIES },	{ "time", BY_TIME_ON_CPU | BY_TIME_OFF_CPU },
		{ "on_cpu", BY_TIME_ON_CPU },	{ "off_cpu", BY_TIME_OFF_CPU },
		{ "blocked", BY_TIME_OFF_CPU }, { "waiting", BY_TIME_OFF_CPU },
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!strcmp(metric->name, known[i].name))
			return known[i].evidence;
	return 0;
}

/** Where a thread has been since its last event. */
struct presence {
	int64_t since;
	uint32_t node;
	const struct event *call; /* the enter of the innermost open one, or NULL */
	bool is_off_cpu;
};

struct spreader {
	struct activity *activity;
	const uint32_t *frame_of;
	unsigned evidence;
	struct presence *presences;	  /* by lane */
	const struct event **outer_calls; /* by enter event: the call that was open then */
	VEC(struct keyed) weights;	  /* by place */
	VEC(struct keyed) costs;	  /* by place, in the first slot */
};

static void spreader_release(struct spreader *spreader)
{
	free(spreader->presences);
	free(spreader->outer_calls);
	vec_release(&spreader->weights);
	vec_release(&spreader->costs);
}

static struct perun_error *weigh(struct spreader *spreader, uint32_t lane, uint32_t node,
				 uint32_t slot, int64_t weight)
{
	uint64_t place = place_in_time(lane, spreader->frame_of[node], slot);
	return vec_push(&spreader->weights, (struct keyed){ place, (uint64_t)weight });
}

static struct perun_error *stay(struct spreader *spreader, uint32_t lane, int64_t until)
{
	const struct activity *activity = spreader->activity;
	struct presence *presence = &spreader->presences[lane];
	bool counts =
		presence->node != PERUN_ROOT &&
		spreader->evidence & (presence->is_off_cpu ? BY_TIME_OFF_CPU : BY_TIME_ON_CPU);
	until = MIN(MAX(until, 0), activity->duration);
	for (int64_t time = presence->since; counts && time < until;) {
		int64_t length =
			MIN(until - time, activity->slot_width - time % activity->slot_width);
		TRY(weigh(spreader, lane, presence->node, slot_at(activity, time), length));
		time += length;
	}
	presence->since = until;
	return NULL;
}

/* An interrupt has a root of its own, so the tree does not say where an exit leads. */
static void follow_call(struct spreader *spreader, const struct perun_profile *profile,
			const struct event *event, struct presence *presence)
{
	enum {
		MOST_LOST_EXITS = 64
	};
	const struct event **outer = spreader->outer_calls, *call = presence->call;
	if (event->kind == PERUN_ENTER) {
		outer[event - profile->events.at] = call;
		presence->call = event;
	} else {
		for (int i = 0; i < MOST_LOST_EXITS && call && call->node != event->node; i++)
			call = outer[call - profile->events.at];
		if (call && call->node == event->node)
			presence->call = outer[call - profile->events.at];
	}
	presence->node = presence->call ? presence->call->node : PERUN_ROOT;
}

static struct perun_error *follow_events(struct spreader *spreader, enum side side)
{
	const struct activity *activity = spreader->activity;
	const struct perun_profile *profile = activity->overlay->profiles[side];
	TRY(ALLOCATE(spreader->outer_calls, profile->events.count));
	vec_for_each(event, &profile->events) {
		uint32_t lane = activity->lane_of[side][event->thread];
		struct presence *presence = &spreader->presences[lane];
		TRY(stay(spreader, lane, event->time));
		presence->is_off_cpu = is_switch_out(profile, event);
		if (event->node == PERUN_ROOT || event->kind == PERUN_SWITCH)
			continue;
		if (event->kind != PERUN_MARKER)
			follow_call(spreader, profile, event, presence);
		/* A marker is an entry if it has a frame of its own, as a tracepoint has. */
		if (spreader->evidence & BY_ENTRIES &&
		    (event->kind == PERUN_ENTER ||
		     (event->kind == PERUN_MARKER && event->node != presence->node)))
			TRY(weigh(spreader, lane, event->node, slot_at(activity, event->time), 1));
	}
	for (uint32_t lane = 0; lane < activity->lanes.count; lane++)
		if (activity->lanes.at[lane].side == side)
			TRY(stay(spreader, lane,
				 profile->runs.at[activity->lanes.at[lane].thread->run].duration));
	return sort_keyed(spreader->weights.at, spreader->weights.count);
}

/* Rounding the running sum loses nothing. */
static struct perun_error *share_out(struct activity *activity, uint32_t metric, int64_t cost,
				     const struct keyed *weights, size_t count)
{
	long double whole = 0, so_far = 0;
	int64_t given = 0;
	for (size_t i = 0; i < count; i++)
		whole += weights[i].payload;
	for (size_t i = 0; i < count; i++) {
		so_far += weights[i].payload;
		if (i + 1 < count && weights[i + 1].key == weights[i].key)
			continue;
		int64_t value = llroundl(so_far / whole * cost) - given;
		given += value;
		if (value)
			TRY(vec_push(&activity->costs,
				     (struct timed_cost){ weights[i].key, value, metric }));
	}
	return NULL;
}

struct perun_error *spread_by_events(struct activity *activity, const struct frames *frames,
				     enum side side, uint32_t metric)
{
	const struct metric *own = activity->overlay->metrics.at[metric].of[side];
	SCOPED(spreader) spreader = { activity, frames->frame_of[side], evidence_for(own) };
	if (!spreader.evidence)
		return NULL;
	TRY(ALLOCATE(spreader.presences, activity->lanes.count));
	TRY(follow_events(&spreader, side));
	vec_for_each(cost, &own->costs)
		TRY(vec_push(&spreader.costs,
			     (struct keyed){ place_in_time(activity->lane_of[side][cost->thread],
							   spreader.frame_of[cost->place], 0),
					     (uint64_t)cost->value }));
	TRY(sort_keyed(spreader.costs.at, spreader.costs.count));

	const struct keyed *weights = spreader.weights.at, *costs = spreader.costs.at;
	for (size_t first = 0, end = 0, next = 0; first < spreader.weights.count; first = end) {
		uint64_t context = weights[first].key >> SLOT_BITS;
		int64_t cost = 0;
		while (end < spreader.weights.count && weights[end].key >> SLOT_BITS == context)
			end++;
		for (; next < spreader.costs.count && costs[next].key >> SLOT_BITS <= context;
		     next++)
			cost += costs[next].key >> SLOT_BITS == context
					? (int64_t)costs[next].payload
					: 0;
		TRY(share_out(activity, metric, cost, weights + first, end - first));
	}
	return NULL;
}
