/* The time view's data: lanes, costs by slot, stretches and the heap. */
#include <math.h>

#include "engine/activity.h"
#include "engine/heap_curve.h"
#include "views/html/page_data.h"

static void add_lanes(struct json *json, const struct activity *activity)
{
	json_open(json, "lanes", '[');
	vec_for_each(lane, &activity->lanes) {
		json_open(json, NULL, '{');
		json_integer(json, "side", lane->side);
		json_integer(json, "run", (int64_t)lane->thread->run);
		json_integer(json, "tid", lane->thread->tid);
		json_string(json, "name",
			    *lane->thread->name ? lane->thread->name : lane->thread->process);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static int64_t part_of(uint64_t place, int part)
{
	return (int64_t)(part == 0   ? place >> (FRAME_BITS + SLOT_BITS)
			 : part == 1 ? (uint32_t)(place >> SLOT_BITS)
				     : place % (1 << SLOT_BITS));
}

/* All metrics share the places. Each part of one is given as a step from the place before. */
static struct perun_error *add_timed_costs(struct page_data *data, const struct activity *activity)
{
	static const char *const parts[] = { "laneSteps", "frameSteps", "slotSteps" };
	SCOPED_VEC VEC(uint64_t) places = { 0 };
	vec_for_each(cost, &activity->costs)
		if (!places.count || *vec_last(&places) != cost->place)
			TRY(vec_push(&places, cost->place));
	for (int part = 0; part < (int)COUNT_OF(parts); part++)
		TRY(COLUMN(data, parts[part], places.count, i,
			   part_of(places.at[i], part) -
				   (i ? part_of(places.at[i - 1], part) : 0)));

	json_open(&data->json, "costs", '{');
	for (uint32_t metric = 0; metric < activity->timings.count; metric++) {
		if (activity->timings.at[metric] == TIMING_NONE)
			continue;
		size_t at = 0;
		data->values.count = 0;
		TRY(vec_resize(&data->values, places.count));
		vec_for_each(cost, &activity->costs) {
			at += places.at[at] != cost->place;
			if (cost->metric == metric)
				data->values.at[at] = cost->value;
		}
		json_open(&data->json, quotient_format(metric, 1).text, '{');
		json_boolean(&data->json, "isByEvents",
			     activity->timings.at[metric] == TIMING_EVENTS);
		TRY(add_column(data, "values"));
		json_close(&data->json, '}');
	}
	json_close(&data->json, '}');
	return NULL;
}

static struct perun_error *add_stretches(struct page_data *data, const struct activity *activity)
{
	const struct stretch *all = activity->stretches.at;
	size_t count = activity->stretches.count;
	SCOPED(string_pool) names = { 0 };
	json_open(&data->json, "stretches", '{');
	json_integer(&data->json, "leftOut", (int64_t)activity->stretches_left_out);
	TRY(COLUMN(data, "lanes", count, i, all[i].lane));
	TRY(COLUMN(data, "kinds", count, i, all[i].kind));
	TRY(COLUMN(data, "startSteps", count, i, all[i].start - (i ? all[i - 1].start : 0)));
	TRY(COLUMN(data, "lengths", count, i, all[i].length));
	for (size_t i = 0; i < count; i++) {
		uint32_t id;
		TRY(string_id(&names, span_of(all[i].name), &id));
		data->values.at[i] = id;
	}
	TRY(add_column(data, "nameIds"));
	json_open(&data->json, "names", '[');
	vec_for_each(name, &names.strings)
		json_string(&data->json, NULL, name->at);
	json_close(&data->json, ']');
	json_close(&data->json, '}');
	return NULL;
}

struct perun_error *add_activity(struct page_data *data)
{
	SCOPED(activity) activity = { 0 };
	TRY(activity_build(data->overlay, &data->frames, &activity));
	if (!activity.costs.count && !activity.stretches.count)
		return NULL;
	json_open(&data->json, "activity", '{');
	json_integer(&data->json, "duration", activity.duration);
	json_integer(&data->json, "slotWidth", activity.slot_width);
	add_lanes(&data->json, &activity);
	TRY(add_timed_costs(data, &activity));
	TRY(add_stretches(data, &activity));
	json_close(&data->json, '}');
	return NULL;
}

static struct perun_error *add_curve(struct page_data *data, const struct heap_curve *curve,
				     enum side side)
{
	const struct heap_point *points = curve->points.at;
	size_t count = curve->points.count;
	json_open(&data->json, NULL, '{');
	json_integer(&data->json, "side", side);
	json_string(&data->json, "clock", run_clock(curve->run));
	TRY(COLUMN(data, "times", count, i, points[i].time));
	TRY(COLUMN(data, "hasSites", count, i, points[i].has_sites));
	json_open(&data->json, "bytes", '[');
	for (int site = 0; site <= HEAP_SITES; site++)
		TRY(COLUMN(data, NULL, count, i, fmin(fmax(points[i].bytes[site], 0), 0x1p62)));
	json_close(&data->json, ']');
	json_close(&data->json, '}');
	return NULL;
}

struct perun_error *add_heap(struct page_data *data)
{
	SCOPED(heap_curves) curves = { 0 };
	TRY(heap_curves_build(data->overlay, &curves));
	if (curves.of[BASE].points.count < 2 && curves.of[TARGET].points.count < 2)
		return NULL;
	json_open(&data->json, "heap", '{');
	TRY(COLUMN(data, "sites", HEAP_SITES, i, (int32_t)curves.sites[i]));
	json_open(&data->json, "curves", '[');
	for (int side = BASE; side < SIDES; side++)
		if (curves.of[side].points.count > 1)
			TRY(add_curve(data, &curves.of[side], (enum side)side));
	json_close(&data->json, ']');
	json_close(&data->json, '}');
	return NULL;
}
