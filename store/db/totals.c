/* Costs by function, from the plain rows: no tree is read, so its size does not matter. */
#include "db/connection.h"
#include "model/builder.h"
#include "model/costs.h"

struct named_function {
	struct function function;
	int64_t id;	   /* in the store */
	uint32_t position; /* as it was first seen */
};

struct totals {
	struct perun_builder *builder;
	VEC(struct named_function) functions;
	struct id_table by_id;
	VEC(VEC(struct function_cost)) costs; /* by metric, then by position */
	bool needs_trees;
};

static void totals_release(struct totals *totals)
{
	perun_builder_free(totals->builder);
	vec_release(&totals->functions);
	id_table_release(&totals->by_id);
	vec_for_each(costs, &totals->costs)
		vec_release(costs);
	vec_release(&totals->costs);
}

static struct perun_error *find_function(struct totals *totals, const struct query *row,
					 uint32_t *ret)
{
	struct arena *arena = &totals->builder->profile->strings.arena;
	struct named_function found = { .id = query_int(row, 0),
					.position = (uint32_t)totals->functions.count };
	uint32_t hash = hash_pair((uint64_t)found.id, 0);
	*ret = id_table_find(&totals->by_id, hash, id, totals->functions.at[id].id == found.id);
	if (*ret != NONE)
		return NULL;
	TRY(arena_copy(arena, query_text(row, 1), &found.function.name));
	TRY(arena_copy(arena, query_text(row, 2), &found.function.object));
	TRY(arena_copy(arena, query_text(row, 3), &found.function.file));
	totals->needs_trees |= query_int(row, 4) != function_hash(&found.function);
	TRY(vec_push(&totals->functions, found));
	return id_table_add(&totals->by_id, hash, *ret = found.position);
}

static struct perun_error *add_metric(struct totals *totals, struct perun_store *store,
				      const struct perun_profile *run, const struct metric *metric)
{
	struct perun_profile *profile = totals->builder->profile;
	size_t known = profile->metrics.count;
	uint32_t id, function;
	struct perun_error *error = builder_metric(totals->builder, metric, &id);
	totals->needs_trees |=
		error || (id < known && profile->metrics.at[id].scale != metric->scale);
	if (totals->needs_trees)
		return error_forgive(error);
	profile->metrics.at[id].scale = metric->scale;
	profile->metrics.at[id].runs += id < known;
	TRY(vec_resize(&totals->costs, profile->metrics.count));

	SCOPED(query) row = query_start(
		store,
		"SELECT function, name, object, file, hash, self, total FROM function_cost "
		"LEFT JOIN function ON id = function WHERE run = ? AND metric = ?",
		SQL_INT(run->runs.at->id), SQL_INT(metric - run->metrics.at));
	uint64_t sum = 0;
	while (query_next(&row)) {
		TRY(find_function(totals, &row, &function));
		TRY(vec_resize(&totals->costs.at[id], totals->functions.count));
		struct function_cost *cost = &totals->costs.at[id].at[function];
		totals->needs_trees |=
			__builtin_add_overflow(cost->self, query_int(&row, 5), &cost->self) ||
			__builtin_add_overflow(cost->total, query_int(&row, 6), &cost->total);
		sum += (uint64_t)query_int(&row, 5);
	}
	/* These rows have no checksum. A counter has none at all, but then nothing is shown of it.
	 */
	totals->needs_trees |= sum != (uint64_t)metric->total && (sum || !id);
	return query_error(&row);
}

static struct perun_error *add_run(struct totals *totals, struct perun_store *store, int64_t id)
{
	struct perun_profile *profile = totals->builder->profile;
	AUTO(perun_profile) *run = NULL;
	TRY(store_load_run(store, id, LOAD_SUMMARY, &run));
	TRY(vec_resize(&profile->runs, profile->runs.count + 1));
	TRY(run_copy(vec_last(&profile->runs), &profile->strings, run->runs.at));
	totals->needs_trees |=
		!run->metrics.count ||
		profile->runs.at->facts[RUN_SOURCE] != vec_last(&profile->runs)->facts[RUN_SOURCE];
	vec_for_each(metric, &run->metrics)
		TRY(add_metric(totals, store, run, metric));
	return NULL;
}

static int compare_functions(const void *a, const void *b)
{
	return function_compare(a, b);
}

struct perun_error *store_load_totals(struct perun_store *store, const run_id_vec *runs,
				      struct perun_profile **ret)
{
	SCOPED(totals) totals = { 0 };
	*ret = NULL;
	TRY(builder_create(&totals.builder));
	vec_for_each(id, runs) {
		TRY(add_run(&totals, store, *id));
		if (totals.needs_trees)
			return NULL;
	}
	struct perun_profile *profile = totals.builder->profile;
	vec_sort(&totals.functions, compare_functions);
	vec_for_each(named, &totals.functions)
		TRY(vec_push(&profile->functions, named->function));
	for (size_t id = 0; id < profile->metrics.count; id++) {
		struct metric *metric = &profile->metrics.at[id];
		TRY(vec_resize(&totals.costs.at[id], totals.functions.count));
		TRY(ALLOCATE(metric->by_function, totals.functions.count));
		for (size_t i = 0; i < totals.functions.count; i++)
			metric->by_function[i] =
				totals.costs.at[id].at[totals.functions.at[i].position];
	}
	TRY(profile_sum_up(profile));
	*ret = TAKE(totals.builder->profile);
	return NULL;
}
