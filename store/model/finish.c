/* Sorts what a builder has collected into the form that profile.h promises. */
#include "base/sort.h"
#include "model/builder.h"
#include "model/costs.h"

typedef VEC(uint32_t) id_vec;

static int compare_functions(const void *a, const void *b, void *functions)
{
	const struct function *all = functions;
	return function_compare(&all[*(const uint32_t *)a], &all[*(const uint32_t *)b]);
}

/* Drops the functions that nothing refers to, which filters leave behind. */
static struct perun_error *sort_functions(struct perun_profile *profile)
{
	AUTO_FREE uint32_t *new_id = NULL;
	TRY(ALLOCATE(new_id, profile->functions.count));
	for (size_t i = 1; i < profile->nodes.count; i++)
		new_id[profile->nodes.at[i].function] = 1;
	for (size_t i = 1; i < profile->sites.count; i++)
		new_id[profile->sites.at[i].function] = new_id[profile->sites.at[i].innermost] = 1;
	vec_for_each(code, &profile->codes)
		new_id[code->function] = 1;
	vec_for_each(edge, &profile->call_edges)
		new_id[edge->caller] = new_id[edge->callee] = 1;
	vec_for_each(latency, &profile->latencies)
		new_id[latency->function] = 1;
	vec_for_each(path, &profile->paths)
		new_id[path->function] = 1;
	SCOPED_VEC id_vec order = { 0 };
	for (uint32_t i = 0; i < profile->functions.count; i++)
		if (new_id[i])
			TRY(vec_push(&order, i));
	if (order.count)
		qsort_r(order.at, order.count, sizeof(*order.at), compare_functions,
			profile->functions.at);

	struct function *sorted;
	TRY(ALLOCATE(sorted, order.count));
	for (uint32_t i = 0; i < order.count; i++) {
		sorted[i] = profile->functions.at[order.at[i]];
		new_id[order.at[i]] = i;
	}
	free(profile->functions.at);
	profile->functions.at = sorted;
	profile->functions.count = profile->functions.capacity = order.count;
	for (size_t i = 1; i < profile->nodes.count; i++)
		profile->nodes.at[i].function = new_id[profile->nodes.at[i].function];
	for (size_t i = 1; i < profile->sites.count; i++) {
		profile->sites.at[i].function = new_id[profile->sites.at[i].function];
		profile->sites.at[i].innermost = new_id[profile->sites.at[i].innermost];
	}
	vec_for_each(code, &profile->codes)
		code->function = new_id[code->function];
	vec_for_each(latency, &profile->latencies)
		latency->function = new_id[latency->function];
	vec_for_each(path, &profile->paths)
		path->function = new_id[path->function];
	vec_for_each(edge, &profile->call_edges) {
		edge->caller = new_id[edge->caller];
		edge->callee = new_id[edge->callee];
	}
	return NULL;
}

/* Measures the depth on the way. Input that was sorted gives such a tree at once. */
static bool is_in_order(struct perun_profile *profile)
{
	const struct node *nodes = profile->nodes.at;
	uint32_t depth = 0;
	profile->depth = 0;
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t sibling = NONE, above = i - 1;
		for (; above > nodes[i].parent; above = nodes[above].parent, depth--)
			sibling = above;
		if (above != nodes[i].parent ||
		    (sibling != NONE && nodes[sibling].function > nodes[i].function))
			return false;
		depth++;
		profile->depth = MAX(profile->depth, depth);
	}
	return true;
}

/*
 * Give each node its place in preorder. Parents precede their children in a builder, so one pass
 * backwards measures the subtrees, and one forwards turns offsets among siblings into places,
 * and measures the depth.
 */
static struct perun_error *number_nodes(struct perun_profile *profile, uint32_t *place)
{
	const node_vec *nodes = &profile->nodes;
	const struct node *at = nodes->at;
	AUTO_FREE uint32_t *descendants = NULL;
	TRY(ALLOCATE(descendants, nodes->count));
	for (size_t i = nodes->count - 1; i > 0; i--)
		descendants[at[i].parent] += descendants[i] + 1;

	/* An only child needs no sorting, and most are. */
	SCOPED_VEC VEC(struct keyed) siblings = { 0 };
	for (size_t i = 1; i < nodes->count; i++) {
		TRY(vec_push(&siblings,
			     (struct keyed){ (uint64_t)at[i].parent << 32 | at[i].function,
					     (uint64_t)descendants[i] << 32 | i }));
		/* Taking it back needs no branch, which could not be predicted. */
		siblings.count -= descendants[at[i].parent] == descendants[i] + 1;
	}
	TRY(sort_keyed(siblings.at, siblings.count));
	uint32_t offset = 0;
	for (size_t i = 0; i < siblings.count; i++) {
		if (i && siblings.at[i].key >> 32 != siblings.at[i - 1].key >> 32)
			offset = 0;
		place[(uint32_t)siblings.at[i].payload] = offset;
		offset += (uint32_t)(siblings.at[i].payload >> 32) + 1;
	}
	uint32_t *depths = descendants, deepest = depths[PERUN_ROOT] = 0;
	for (size_t i = 1; i < nodes->count; i++) {
		place[i] += place[at[i].parent] + 1;
		depths[i] = depths[at[i].parent] + 1;
		deepest = MAX(deepest, depths[i]);
	}
	profile->depth = deepest;
	return NULL;
}

static struct perun_error *sort_nodes(struct perun_profile *profile)
{
	AUTO_FREE uint32_t *place = NULL;
	TRY(ALLOCATE(place, profile->nodes.count));
	TRY(number_nodes(profile, place));

	node_vec sorted = { 0 };
	TRY(vec_resize(&sorted, profile->nodes.count));
	const struct node *old = profile->nodes.at;
	sorted.at[PERUN_ROOT] = old[PERUN_ROOT];
	for (size_t i = 1; i < sorted.count; i++)
		sorted.at[place[i]] = (struct node){ place[old[i].parent], old[i].function };
	vec_release(&profile->nodes);
	profile->nodes = sorted;

	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->costs)
			cost->place = place[cost->place];
	vec_for_each(sample, &profile->samples)
		sample->node = place[sample->node];
	vec_for_each(event, &profile->events)
		event->node = place[event->node];
	vec_for_each(entry, &profile->snapshot_entries)
		entry->node = place[entry->node];
	vec_for_each(loop, &profile->loops)
		loop->node = place[loop->node];
	return NULL;
}

static struct perun_error *sort_sites(struct perun_profile *profile)
{
	size_t count = profile->sites.count;
	AUTO_FREE struct keyed *order = NULL;
	AUTO_FREE uint32_t *new_id = NULL;
	AUTO_FREE struct site *sorted = NULL;
	TRY(ALLOCATE(order, count));
	TRY(ALLOCATE(new_id, count));
	TRY(ALLOCATE(sorted, count));
	for (size_t i = 1; i < count; i++)
		order[i] = (struct keyed){ profile->sites.at[i].address, i };
	TRY(sort_keyed(order + 1, count - 1));
	for (size_t i = 1; i < count; i++)
		order[i].key = profile->sites.at[order[i].payload].function;
	TRY(sort_keyed(order + 1, count - 1));
	for (uint32_t i = 0; i < count; i++) {
		sorted[i] = profile->sites.at[order[i].payload];
		new_id[order[i].payload] = i;
	}
	memcpy(profile->sites.at, sorted, count * sizeof(*sorted));

	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->site_costs)
			cost->place = new_id[cost->place];
	vec_for_each(sample, &profile->samples)
		sample->site = new_id[sample->site];
	vec_for_each(loop, &profile->loops)
		loop->site = new_id[loop->site];
	vec_for_each(site, &profile->steps)
		*site = new_id[*site];
	return NULL;
}

/* Samples, events and snapshots all begin with their time. */
static uint64_t time_key(const void *element)
{
	return signed_key(*(const int64_t *)element);
}

/* Lay out the rows that belong to events or snapshots in the order of their owners. */
#define REGROUP(owners, first, count_field, rows)                                                 \
	do {                                                                                      \
		SCOPED_VEC __typeof__(*(rows)) old = *(rows);                                     \
		memset(rows, 0, sizeof(*(rows)));                                                 \
		vec_for_each(owner, owners) {                                                     \
			uint32_t start = (uint32_t)(rows)->count;                                 \
			if (owner->count_field)                                                   \
				TRY(vec_append(rows, old.at + owner->first, owner->count_field)); \
			owner->first = start;                                                     \
		}                                                                                 \
	} while (0)

static struct perun_error *sort_streams(struct perun_profile *profile)
{
	TRY(vec_sort_by_key(&profile->samples, time_key));
	TRY(vec_sort_by_key(&profile->events, time_key));
	TRY(vec_sort_by_key(&profile->snapshots, time_key));
	if (profile->fields.count)
		REGROUP(&profile->events, first_field, field_count, &profile->fields);
	REGROUP(&profile->snapshots, first_entry, entry_count, &profile->snapshot_entries);
	return NULL;
}

/* Count a new run's times from its first one. */
static struct perun_error *start_clock(struct perun_profile *profile, struct run *run)
{
	int64_t first = INT64_MAX, last = INT64_MIN;
#define COVER(stream)                                     \
	if ((stream)->count) {                            \
		first = MIN(first, (stream)->at[0].time); \
		last = MAX(last, vec_last(stream)->time); \
	}
	COVER(&profile->samples)
	COVER(&profile->events)
	COVER(&profile->snapshots)
#undef COVER
	if (first > last)
		return NULL;
	if (__builtin_sub_overflow(last, first, &run->duration))
		return fail("its times span more than 2^63 ns; the data is damaged");
	run->timed = true;
	run->clock_origin = first;
	vec_for_each(sample, &profile->samples)
		sample->time -= first;
	vec_for_each(event, &profile->events)
		event->time -= first;
	vec_for_each(snapshot, &profile->snapshots)
		snapshot->time -= first;
	return NULL;
}

/* The first metric is the default, which an event that never fired should not be. */
static void choose_default_metric(struct perun_profile *profile)
{
	struct metric *metrics = profile->metrics.at;
	uint16_t busy = 0;
	while (busy < profile->metrics.count &&
	       (!metrics[busy].costs.count || metrics[busy].derived))
		busy++;
	if (!busy || busy == profile->metrics.count || metrics[0].noise != PERUN_SAMPLED ||
	    metrics[0].derived)
		return;
	struct metric idle = metrics[0];
	metrics[0] = metrics[busy];
	metrics[busy] = idle;
	vec_for_each(sample, &profile->samples)
		if (sample->metric == busy)
			sample->metric = 0;
	vec_for_each(entry, &profile->snapshot_entries)
		if (entry->metric == busy || entry->metric == 0)
			entry->metric = busy - entry->metric;
}

struct perun_error *builder_finish_copy(struct perun_builder *builder, struct perun_profile **ret)
{
	AUTO(perun_profile) *profile = TAKE(builder->profile);
	struct sample_range uncosted = builder->uncosted;
	perun_builder_free(builder);

	TRY(sort_functions(profile));
	if (!is_in_order(profile))
		TRY(sort_nodes(profile));
	if (profile->depth > MAX_DEPTH)
		return stack_too_deep();
	TRY(sort_sites(profile));
	TRY(add_sample_costs(profile, uncosted));
	TRY(sort_streams(profile));
	vec_for_each(metric, &profile->metrics) {
		TRY(costs_combine(&metric->costs));
		TRY(costs_combine(&metric->site_costs));
	}
	TRY(profile_sum_up(profile));
	*ret = TAKE(profile);
	return NULL;
}

struct perun_error *perun_builder_finish(struct perun_builder *builder, struct perun_profile **ret)
{
	AUTO(perun_profile) *profile = NULL;
	TRY(builder_finish_copy(builder, &profile));
	if (!profile->metrics.count)
		return fail("a profile needs at least one metric");
	choose_default_metric(profile);
	TRY(start_clock(profile, &profile->runs.at[0]));
	*ret = TAKE(profile);
	return NULL;
}
