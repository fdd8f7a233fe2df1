/* A random profile keeps the promises of model/profile.h and all its data, also in the store. */
#include "tests/unit/random_profile.h"

#include "db/chunk.h"
#include "db/store.h"

#define assert_ascending(vec, field)             \
	for (size_t i = 1; i < (vec).count; i++) \
	assert_true((vec).at[i - 1].field <= (vec).at[i].field)

static void check_tree(const struct perun_profile *profile)
{
	const struct node *nodes = profile->nodes.at;
	uint32_t depth = 0, deepest = 0;
	assert_int_equal(nodes[PERUN_ROOT].parent, NONE);
	for (uint32_t i = 1; i < profile->nodes.count; i++, depth++) {
		uint32_t sibling = NONE;
		for (uint32_t above = i - 1; above != nodes[i].parent; depth--) {
			assert_int_not_equal(above, PERUN_ROOT);
			sibling = above;
			above = nodes[above].parent;
		}
		assert_true(sibling == NONE || nodes[sibling].function < nodes[i].function);
		deepest = MAX(deepest, depth + 1);
	}
	assert_int_equal(profile->depth, deepest);
}

static void check_promises(const struct perun_profile *profile)
{
	const struct function *functions = profile->functions.at;
	for (size_t i = 1; i < profile->functions.count; i++)
		assert_true(function_compare(&functions[i - 1], &functions[i]) < 0);
	check_tree(profile);
	vec_for_each(metric, &profile->metrics) {
		int64_t total = 0;
		vec_for_each(cost, &metric->costs) {
			total += cost->value;
			assert_true(
				cost == metric->costs.at || cost[-1].place < cost->place ||
				(cost[-1].place == cost->place && cost[-1].thread < cost->thread));
		}
		assert_int_equal(metric->total, total);
	}
	assert_ascending(profile->samples, time);
	assert_ascending(profile->events, time);
	assert_ascending(profile->snapshots, time);
	vec_for_each(sample, &profile->samples)
		assert_in_range(sample->time, 0, profile->runs.at->duration);
}

static void check_content(const struct perun_profile *profile, const struct fingerprint *made)
{
	AUTO_FREE uint64_t *stacks = calloc(profile->nodes.count, sizeof(*stacks));
	for (size_t i = 1; i < profile->nodes.count; i++)
		stacks[i] = mix_call(stacks[profile->nodes.at[i].parent],
				     &profile->functions.at[profile->nodes.at[i].function]);
#define PLACE(node, thread) mix(stacks[node], (uint64_t)profile->threads.at[thread].tid)
#define TIME(row) ((uint64_t)(profile->runs.at->clock_origin + (row)->time))
#define TEXT(id) string_at(&profile->texts, (uint32_t)(id))
	struct fingerprint found = { 0 };
	for (size_t metric = 0; metric < METRICS; metric++)
		vec_for_each(cost, &profile->metrics.at[metric].costs)
			found.costs += mix(PLACE(cost->place, cost->thread), metric) *
				       (uint64_t)cost->value;
	vec_for_each(sample, &profile->samples) {
		uint64_t hash = mix(PLACE(sample->node, sample->thread), sample->metric);
		found.samples += mix(mix(hash, TIME(sample)), (uint64_t)sample->value);
	}
	vec_for_each(event, &profile->events) {
		uint64_t hash = mix(PLACE(event->node, event->thread), TIME(event));
		hash = mix_text(mix(hash, event->kind), TEXT(event->name));
		for (uint32_t i = 0; i < event->field_count; i++) {
			struct field field = profile->fields.at[event->first_field + i];
			hash = mix_text(hash, TEXT(field.key));
			hash = field.type == FIELD_TEXT ? mix_text(hash, TEXT(field.value))
							: mix(hash, (uint64_t)field.value);
		}
		found.events += hash;
	}
	vec_for_each(snapshot, &profile->snapshots) {
		uint64_t hash = mix(TIME(snapshot), snapshot->kind);
		for (uint32_t i = 0; i < snapshot->entry_count; i++) {
			struct snapshot_entry entry =
				profile->snapshot_entries.at[snapshot->first_entry + i];
			hash = mix(mix(hash, PLACE(entry.node, entry.thread)), entry.metric);
			hash = mix(hash, (uint64_t)entry.value);
		}
		found.snapshots += hash;
	}
	assert_int_equal(found.costs, made->costs);
	assert_int_equal(found.samples, made->samples);
	assert_int_equal(found.events, made->events);
	assert_int_equal(found.snapshots, made->snapshots);
}

/* For rows without padding. */
#define assert_same_rows(a, b)                                                            \
	do {                                                                              \
		assert_int_equal((a).count, (b).count);                                   \
		if ((a).count)                                                            \
			assert_memory_equal((a).at, (b).at, (a).count * sizeof(*(a).at)); \
	} while (0)

static void check_identical(const struct perun_profile *a, const struct perun_profile *b)
{
	assert_same_rows(a->nodes, b->nodes);
	assert_same_rows(a->samples, b->samples);
	assert_same_rows(a->events, b->events);
	assert_same_rows(a->fields, b->fields);
	assert_int_equal(a->runs.at->timed, b->runs.at->timed);
	assert_int_equal(a->runs.at->duration, b->runs.at->duration);
	for (size_t i = 0; i < METRICS; i++) {
		assert_same_rows(a->metrics.at[i].costs, b->metrics.at[i].costs);
		assert_string_equal(a->metrics.at[i].label, b->metrics.at[i].label);
		assert_int_equal(a->metrics.at[i].noise, b->metrics.at[i].noise);
	}
	assert_int_equal(a->threads.count, b->threads.count);
	for (size_t i = 0; i < a->threads.count; i++) {
		assert_int_equal(a->threads.at[i].pid, b->threads.at[i].pid);
		assert_string_equal(a->threads.at[i].process, b->threads.at[i].process);
		assert_string_equal(a->threads.at[i].name, b->threads.at[i].name);
	}
}

static void check_profile(uint64_t seed, size_t steps)
{
	struct fingerprint made;
	AUTO(perun_profile) *profile = random_profile(seed, steps, &made);
	check_promises(profile);
	check_content(profile, &made);

	AUTO(perun_store) *store = NULL;
	AUTO(perun_profile) *loaded = NULL;
	assert_ok(perun_store_open("random.db", &store));
	assert_ok(perun_store_add(store, "random", profile, NULL));
	assert_ok(perun_store_load(store, "random", &loaded));
	check_promises(loaded);
	check_content(loaded, &made);
	check_identical(profile, loaded);
	assert_ok(perun_store_remove(store, "random"));
}

TEST(small_profiles)
{
	for (uint64_t seed = 0; seed < 30; seed++)
		check_profile(seed, seed * seed);
}

TEST(a_profile_of_several_chunks)
{
	check_profile(99, 2 * CHUNK_ROWS);
}

TEST(two_runs_keep_the_promises_when_loaded_as_one)
{
	AUTO(perun_store) *store = NULL;
	assert_ok(perun_store_open("two.db", &store));
	size_t samples = 0, fields = 0, entries = 0;
	for (uint64_t seed = 0; seed < 2; seed++) {
		AUTO(perun_profile) *run = random_profile(seed, 500, &(struct fingerprint){ 0 });
		assert_ok(perun_store_add(store, "two", run, NULL));
		samples += run->samples.count;
		fields += run->fields.count;
		entries += run->snapshot_entries.count;
	}
	AUTO(perun_profile) *both = NULL;
	assert_ok(perun_store_load(store, "two", &both));
	check_tree(both);
	assert_ascending(both->samples, time);
	assert_int_equal(both->metrics.at->runs, 2);
	assert_int_equal(both->samples.count, samples);
	assert_int_equal(both->fields.count, fields);
	assert_int_equal(both->snapshot_entries.count, entries);
	assert_ok(perun_store_remove(store, "two"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_profiles),
		cmocka_unit_test(a_profile_of_several_chunks),
		cmocka_unit_test(two_runs_keep_the_promises_when_loaded_as_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
