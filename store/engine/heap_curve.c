#include "engine/heap_curve.h"

#include <math.h>

enum {
	MOST_POINTS = 1000
};

void heap_curves_release(struct heap_curves *curves)
{
	vec_release(&curves->of[BASE].points);
	vec_release(&curves->of[TARGET].points);
}

/* An allocator says nothing of who wanted the memory, and nor does code without a name. */
static bool is_no_site(const char *name)
{
	static const char *const names[] = { "malloc",	       "calloc",   "realloc",
					     "reallocarray",   "memalign", "aligned_alloc",
					     "posix_memalign", "valloc",   "pvalloc",
					     UNKNOWN_FUNCTION };
	struct span text = span_of(name);
	span_drop_prefix(&text, "__libc_");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (span_is(text, names[i]))
			return true;
	return span_starts(text, "operator new");
}

/** The snapshots of one run and metric. */
struct heap_source {
	const struct perun_profile *profile;
	const uint32_t *pair_of;
	size_t run;
	uint32_t metric; /* NONE if there are none */
	bool is_alone;	 /* no other run has any, so an empty snapshot is of this one */
};

static struct heap_source choose_source(const struct overlay *overlay, enum side side)
{
	const struct perun_profile *profile = overlay->profiles[side];
	struct heap_source source = { profile, overlay->pair_of[side], 0, NONE, true };
	vec_for_each(snapshot, &profile->snapshots) {
		if (snapshot->kind != PERUN_HEAP || !snapshot->entry_count)
			continue;
		const struct snapshot_entry *first =
			&profile->snapshot_entries.at[snapshot->first_entry];
		size_t run = profile->threads.at[first->thread].run;
		source.is_alone &= source.metric == NONE || run == source.run;
		if (source.metric == NONE || run > source.run) {
			source.run = run;
			source.metric = first->metric;
		}
	}
	return source;
}

static const struct snapshot_entry *entry_of(const struct heap_source *source,
					     const struct snapshot *snapshot, uint32_t index)
{
	const struct snapshot_entry *entry =
		&source->profile->snapshot_entries.at[snapshot->first_entry + index];
	return snapshot->kind == PERUN_HEAP && entry->metric == source->metric &&
			       source->profile->threads.at[entry->thread].run == source->run
		       ? entry
		       : NULL;
}

/* A pair, or NONE. */
static uint32_t site_of(const struct heap_source *source, uint32_t node)
{
	const struct node *nodes = source->profile->nodes.at;
	if (node == PERUN_ROOT)
		return NONE;
	while (nodes[node].parent != PERUN_ROOT &&
	       is_no_site(source->profile->functions.at[nodes[node].function].name))
		node = nodes[node].parent;
	return source->pair_of[nodes[node].function];
}

struct holder {
	const struct snapshot *snapshot; /* the last in which it held something */
	double bytes, most;
};

static void find_most_held(const struct heap_source *source, struct holder *holders)
{
	vec_for_each(snapshot, &source->profile->snapshots) {
		for (uint32_t i = 0; i < snapshot->entry_count; i++) {
			const struct snapshot_entry *entry = entry_of(source, snapshot, i);
			uint32_t site = entry ? site_of(source, entry->node) : NONE;
			if (site == NONE)
				continue;
			struct holder *holder = &holders[site];
			holder->bytes = (holder->snapshot == snapshot ? holder->bytes : 0) +
					(double)entry->value;
			holder->snapshot = snapshot;
			holder->most = fmax(holder->most, holder->bytes);
		}
	}
}

/* A site that would be less than a line high is one of the others. */
static void choose_sites(struct holder *holders, size_t count, uint32_t sites[HEAP_SITES])
{
	double least = 0;
	for (int place = 0; place < HEAP_SITES; place++) {
		uint32_t best = NONE;
		for (uint32_t pair = 0; pair < count; pair++)
			best = holders[pair].most > (best == NONE ? least : holders[best].most)
				       ? pair
				       : best;
		sites[place] = best;
		if (best == NONE)
			continue;
		least = fmax(least, holders[best].most / 200);
		holders[best].most = 0;
	}
}

/** What a process held at its last snapshot. One says nothing of processes that it does not list.
 */
struct process_heap {
	int32_t pid;
	const struct snapshot *snapshot;
	double bytes[HEAP_SITES + 1];
};

struct heap_tracer {
	VEC(struct process_heap) processes;
	struct id_table by_pid;
	struct heap_point now;
};

static void heap_tracer_release(struct heap_tracer *tracer)
{
	vec_release(&tracer->processes);
	id_table_release(&tracer->by_pid);
}

static struct perun_error *hold(struct heap_tracer *tracer, const struct snapshot *snapshot,
				int32_t pid, int place, double bytes)
{
	uint32_t hash = hash_pair((uint32_t)pid, 0);
	uint32_t found =
		id_table_find(&tracer->by_pid, hash, id, tracer->processes.at[id].pid == pid);
	if (found == NONE) {
		found = (uint32_t)tracer->processes.count;
		TRY(vec_push(&tracer->processes, (struct process_heap){ pid }));
		TRY(id_table_add(&tracer->by_pid, hash, found));
	}
	struct process_heap *process = &tracer->processes.at[found];
	for (int i = 0; process->snapshot != snapshot && i <= HEAP_SITES; i++) {
		tracer->now.bytes[i] -= process->bytes[i];
		process->bytes[i] = 0;
	}
	process->snapshot = snapshot;
	process->bytes[place] += bytes;
	tracer->now.bytes[place] += bytes;
	return NULL;
}

static double total_at(const struct heap_point *point)
{
	double total = 0;
	for (int i = 0; i <= HEAP_SITES; i++)
		total += point->bytes[i];
	return total;
}

/* Of points that are too close to tell apart, the highest stays. */
static struct perun_error *add_point(struct heap_curve *curve, const struct heap_point *point,
				     bool thins)
{
	int64_t width = curve->run->duration / MOST_POINTS + 1;
	struct heap_point *last = curve->points.count ? vec_last(&curve->points) : NULL;
	if (!thins || !last || last->time / width != point->time / width)
		return vec_push(&curve->points, *point);
	if (total_at(point) >= total_at(last))
		*last = *point;
	return NULL;
}

static struct perun_error *trace(const struct heap_source *source, const uint32_t sites[HEAP_SITES],
				 struct heap_curve *curve)
{
	const struct perun_profile *profile = source->profile;
	SCOPED(heap_tracer) tracer = { 0 };
	curve->run = &profile->runs.at[source->run];
	vec_for_each(snapshot, &profile->snapshots) {
		bool is_ours =
			snapshot->kind == PERUN_HEAP && !snapshot->entry_count && source->is_alone;
		if (is_ours) {
			heap_tracer_release(&tracer);
			tracer = (struct heap_tracer){ 0 };
		}
		tracer.now.time = snapshot->time;
		tracer.now.has_sites = false;
		for (uint32_t i = 0; i < snapshot->entry_count; i++) {
			const struct snapshot_entry *entry = entry_of(source, snapshot, i);
			if (!entry)
				continue;
			uint32_t site = site_of(source, entry->node);
			int place = site == NONE ? OTHER_SITES : 0;
			while (place < HEAP_SITES && sites[place] != site)
				place++;
			TRY(hold(&tracer, snapshot, profile->threads.at[entry->thread].pid, place,
				 (double)entry->value));
			tracer.now.has_sites |= site != NONE;
			is_ours = true;
		}
		tracer.now.has_sites |= total_at(&tracer.now) == 0;
		if (is_ours)
			TRY(add_point(curve, &tracer.now, profile->snapshots.count > MOST_POINTS));
	}
	return NULL;
}

struct perun_error *heap_curves_build(const struct overlay *overlay, struct heap_curves *ret)
{
	struct heap_source sources[SIDES] = { { .metric = NONE }, { .metric = NONE } };
	AUTO_FREE struct holder *holders = NULL;
	TRY(ALLOCATE(holders, overlay->functions.count));
	for (int side = BASE; side < overlay_sides(overlay); side++) {
		sources[side] = choose_source(overlay, (enum side)side);
		find_most_held(&sources[side], holders);
	}
	choose_sites(holders, overlay->functions.count, ret->sites);
	for (int side = BASE; side < SIDES; side++)
		if (sources[side].metric != NONE)
			TRY(trace(&sources[side], ret->sites, &ret->of[side]));
	return NULL;
}
