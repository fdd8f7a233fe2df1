/* The calls of perun.h refuse what is wrong, and leave failed runs out of a mean. */
#include "tests/unit/unit.h"

#include "db/store.h"
#include "model/builder.h"

static struct perun_builder *start(void)
{
	struct perun_builder *builder;
	uint32_t metric;
	assert_ok(perun_builder_create("test", &builder));
	assert_ok(perun_builder_metric(builder, "time", "ns", PERUN_TIMED, &metric));
	return builder;
}

TEST(wrong_ids_and_orders_are_errors)
{
	AUTO(perun_builder) *builder = start();
	uint32_t id;
	assert_fails(perun_builder_call(builder, 1, "f", NULL, NULL, &id), "context 1");
	assert_fails(perun_builder_cost(builder, PERUN_ROOT, 1, 0, 5), "thread 1");
	assert_fails(perun_builder_sample(builder, 0, PERUN_ROOT, 0, 1, 5), "metric 1");
	assert_fails(perun_builder_metric(builder, "time", "ms", PERUN_TIMED, &id), "ms");
	assert_fails(perun_builder_event_integer(builder, "key", 1), "before any event");
	assert_fails(perun_builder_snapshot_entry(builder, 0, 0, 0, 1), "before any snapshot");
}

TEST(limits_are_errors)
{
	struct perun_builder *builder = start();
	assert_ok(perun_builder_cost(builder, PERUN_ROOT, 0, 0, INT64_MAX));
	assert_fails(perun_builder_cost(builder, PERUN_ROOT, 0, 0, -1), "2^63");
	assert_fails(perun_builder_cost(builder, PERUN_ROOT, 0, 0, INT64_MIN), "2^63");
	uint32_t context = PERUN_ROOT;
	for (int depth = 0; depth <= MAX_DEPTH; depth++)
		assert_ok(perun_builder_call(builder, context, "f", NULL, NULL, &context));
	struct perun_profile *profile;
	assert_fails(perun_builder_finish(builder, &profile), "deeper");

	assert_ok(perun_builder_create("test", &builder));
	assert_fails(perun_builder_finish(builder, &profile), "metric");
}

static void add_run(struct perun_store *store, int64_t cost, bool failed)
{
	struct perun_builder *builder = start();
	uint32_t context;
	assert_ok(perun_builder_call(builder, PERUN_ROOT, "f", NULL, NULL, &context));
	assert_ok(perun_builder_cost(builder, context, PERUN_NO_THREAD, 0, cost));
	builder_run(builder)->failed = failed;
	AUTO(perun_profile) *profile = NULL;
	assert_ok(perun_builder_finish(builder, &profile));
	assert_ok(perun_store_add(store, "app", profile, NULL));
}

static void check_mean(struct perun_store *store, double mean, const char *warning)
{
	AUTO(perun_profile) *profile = NULL;
	double self, total;
	assert_ok(perun_store_load(store, "app", &profile));
	assert_int_equal(perun_function_count(profile), 1);
	assert_ok(perun_function_costs(profile, 0, &self, &total));
	assert_true(self == mean && total == mean);
	assert_int_equal(perun_warning_count(profile), 1);
	assert_non_null(strstr(perun_warning(profile, 0), warning));
	assert_null(perun_warning(profile, 1));
	assert_null(perun_function_name(profile, 1));
	assert_null(perun_metric_name(profile, 1));
}

TEST(failed_runs_count_only_when_there_are_no_others)
{
	AUTO(perun_store) *store = NULL;
	assert_ok(perun_store_open("failed.db", &store));
	add_run(store, 1, true);
	check_mean(store, 1, "only failed runs");
	add_run(store, 10, false);
	add_run(store, 15, false);
	check_mean(store, 12.5, "1 of its 3 runs failed");
	assert_ok(perun_store_remove(store, "app"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wrong_ids_and_orders_are_errors),
		cmocka_unit_test(limits_are_errors),
		cmocka_unit_test(failed_runs_count_only_when_there_are_no_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
