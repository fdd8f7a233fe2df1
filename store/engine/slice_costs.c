/* Each instant of a track counts for its open slice that began last. */
#include "engine/slice_costs.h"

#include "engine/durations.h"
#include "engine/query/value.h"
#include "model/event_fields.h"

enum measure {
	THREAD_TIME,
	ASYNC_TIME,
	CALLS,
	MEASURES,
};

static const char *const metric_names[MEASURES] = { "time", "async_time", "calls" };

struct track {
	int64_t now;
	uint32_t innermost; /* an event, or NONE */
	enum measure measure;
};

struct sweep {
	const struct perun_profile *profile;
	int64_t from, until;
	int64_t *ends;	 /* by event; its duration until it is entered */
	uint32_t *outer; /* by event: the one that was innermost before it */
	struct tuple_set keys;
	VEC(struct track) tracks;
	cost_vec inside[MEASURES];
	uint64_t *whole[MEASURES]; /* by node, over all time */
};

static void sweep_release(struct sweep *sweep)
{
	free(sweep->ends);
	free(sweep->outer);
	tuple_set_release(&sweep->keys);
	vec_release(&sweep->tracks);
	for (int measure = 0; measure < MEASURES; measure++) {
		vec_release(&sweep->inside[measure]);
		free(sweep->whole[measure]);
	}
}

void slice_costs_release(struct slice_costs *costs)
{
	vec_for_each(of_metric, &costs->by_metric)
		vec_release(of_metric);
	vec_release(&costs->by_metric);
	vec_release(&costs->is_known);
}

static struct perun_error *charge(struct sweep *sweep, enum measure measure,
				  const struct event *event, uint64_t whole, int64_t inside)
{
	sweep->whole[measure][event->node] += whole;
	return inside > 0 ? vec_push(&sweep->inside[measure],
				     (struct cost){ event->node, event->thread, inside, 0 })
			  : NULL;
}

static struct perun_error *advance(struct sweep *sweep, struct track *track, int64_t time)
{
	for (; track->innermost != NONE; track->innermost = sweep->outer[track->innermost]) {
		int64_t end = sweep->ends[track->innermost], stop = MAX(MIN(end, time), track->now);
		int64_t first = MAX(track->now, sweep->from), last = MIN(stop, sweep->until);
		TRY(charge(sweep, track->measure, &sweep->profile->events.at[track->innermost],
			   (uint64_t)stop - (uint64_t)track->now, last > first ? last - first : 0));
		track->now = stop;
		if (end > time)
			break;
	}
	track->now = time;
	return NULL;
}

static struct perun_error *find_track(struct sweep *sweep, const struct event *event,
				      struct track **ret)
{
	const struct perun_profile *profile = sweep->profile;
	const struct field *fields =
		event->field_count ? &profile->fields.at[event->first_field] : NULL;
	uint32_t async_id = async_id_of(profile, fields, event->field_count), index;
	struct value key[] = {
		integer_value(async_id ? (int64_t)profile->threads.at[event->thread].run
				       : event->thread),
		integer_value(async_id),
		integer_value(
			async_id ? text_field(profile, fields, event->field_count, CATEGORY_FIELD)
				 : 0),
	};
	TRY(tuple_set_add(&sweep->keys, key, NULL, &index));
	if (index == sweep->tracks.count)
		TRY(vec_push(
			&sweep->tracks,
			(struct track){ event->time, NONE, async_id ? ASYNC_TIME : THREAD_TIME }));
	*ret = &sweep->tracks.at[index];
	return NULL;
}

static struct perun_error *enter(struct sweep *sweep, uint32_t index)
{
	const struct perun_profile *profile = sweep->profile;
	const struct event *event = &profile->events.at[index];
	struct track *track;
	TRY(find_track(sweep, event, &track));
	TRY(advance(sweep, track, event->time));
	/* One without an exit lasts as long as what holds it. */
	int64_t *end = &sweep->ends[index];
	*end = *end >= 0		  ? (int64_t)((uint64_t)event->time + (uint64_t)*end)
	       : track->innermost != NONE ? sweep->ends[track->innermost]
					  : vec_last(&profile->runs)->duration;
	sweep->outer[index] = track->innermost;
	track->innermost = index;
	return charge(sweep, CALLS, event, 1,
		      event->time >= sweep->from && event->time < sweep->until);
}

/* Other collectors measure in other ways, such as without the cost of their probes. */
static bool gives_metric(const struct sweep *sweep, enum measure measure,
			 const struct metric *metric)
{
	uint64_t *left = sweep->whole[measure];
	vec_for_each(cost, &metric->costs)
		left[cost->place] -= (uint64_t)cost->value;
	for (size_t node = 0; node < sweep->profile->nodes.count; node++)
		if (left[node])
			return false;
	return metric->costs.count && !metric->samples;
}

struct perun_error *slice_costs_find(const struct perun_profile *profile, int64_t from,
				     int64_t until, struct slice_costs *ret)
{
	TRY(vec_resize(&ret->by_metric, profile->metrics.count));
	TRY(vec_resize(&ret->is_known, profile->metrics.count));
	uint32_t metrics[MEASURES];
	bool has_any = false;
	for (int measure = 0; measure < MEASURES; measure++) {
		metrics[measure] = profile_find_metric(profile, metric_names[measure]);
		has_any |= metrics[measure] != NONE;
	}
	if (!has_any || !profile->events.count)
		return NULL;

	SCOPED(sweep) sweep = { profile, from, until, .keys.width = 3 };
	TRY(event_durations(profile, &sweep.ends));
	TRY(ALLOCATE(sweep.outer, profile->events.count));
	for (int measure = 0; measure < MEASURES; measure++)
		TRY(ALLOCATE(sweep.whole[measure], profile->nodes.count));
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (profile->events.at[i].kind == PERUN_ENTER)
			TRY(enter(&sweep, i));
	vec_for_each(track, &sweep.tracks)
		TRY(advance(&sweep, track, INT64_MAX));
	vec_for_each(sample, &profile->samples)
		for (int measure = 0; measure < MEASURES; measure++)
			if (metrics[measure] == sample->metric)
				metrics[measure] = NONE;

	for (enum measure measure = THREAD_TIME; measure < MEASURES; measure++) {
		uint32_t metric = metrics[measure];
		if (metric == NONE || !gives_metric(&sweep, measure, &profile->metrics.at[metric]))
			continue;
		ret->knows_any = ret->is_known.at[metric] = true;
		ret->by_metric.at[metric] = sweep.inside[measure];
		sweep.inside[measure] = (cost_vec){ 0 };
	}
	return NULL;
}
