/* False alarms and detection, by seeded simulation. */
#include "engine/change_points.h"

#include <math.h>
#include <stdio.h>

#include "tests/unit/unit.h"

enum {
	TRIALS = 500,
	MAX_LENGTH = 400
};

struct scenario {
	size_t length;
	double noise;
	double spikes; /* the part of the runs that take half as long again */
	size_t steps[3];
	double step; /* up, then down, then up */
};

struct outcome {
	int false_alarms, found; /* trials with a wrong change, and with all the right ones */
};

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

static void make_series(const struct scenario *scenario, uint64_t *seed, struct observation *series)
{
	for (size_t i = 0; i < scenario->length; i++) {
		bool raised = false;
		for (size_t k = 0; k < COUNT_OF(scenario->steps); k++)
			raised ^= scenario->steps[k] && i >= scenario->steps[k];
		double value =
			1e9 * (1 + raised * scenario->step) * exp(scenario->noise * normal(seed));
		series[i] = (struct observation){
			.value = value * (uniform(seed) < scenario->spikes ? 1.5 : 1), .runs = 1
		};
	}
}

/* A change counts as right within two places of a step. */
static struct outcome simulate(struct scenario scenario)
{
	struct outcome outcome = { 0 };
	uint64_t seed = 1;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct observation series[MAX_LENGTH];
		make_series(&scenario, &seed, series);
		assert_ok(find_change_points(series, scenario.length, false));
		int marked = 0, planted = 0, right = 0;
		for (size_t i = 0; i < scenario.length; i++)
			marked += series[i].starts_level;
		for (size_t k = 0; k < COUNT_OF(scenario.steps) && scenario.steps[k]; k++) {
			bool near = false;
			for (size_t i = scenario.steps[k] - 2; i <= scenario.steps[k] + 2; i++)
				near |= i < scenario.length && series[i].starts_level;
			planted++;
			right += near;
		}
		outcome.false_alarms += marked > right;
		outcome.found += right == planted;
	}
	printf("%zu points, noise %g, spikes %g, step %g: %d false, %d found, of %d\n",
	       scenario.length, scenario.noise, scenario.spikes, scenario.step,
	       outcome.false_alarms, outcome.found, TRIALS);
	return outcome;
}

TEST(noise_is_no_change)
{
	static const size_t lengths[] = { 3, 5, 10, 30, 100, 400 };
	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		struct scenario calm = { .length = lengths[i], .noise = 0.03 };
		struct scenario rough = { .length = lengths[i], .noise = 0.15 };
		assert_in_range(simulate(calm).false_alarms, 0, TRIALS / 50);
		assert_in_range(simulate(rough).false_alarms, 0, TRIALS / 50);
	}
}

TEST(disturbed_runs_are_seldom_a_change)
{
	struct scenario scenario = { .length = 100, .noise = 0.03, .spikes = 0.02 };
	assert_in_range(simulate(scenario).false_alarms, 0, TRIALS / 20);
}

TEST(steps_are_found_where_they_are)
{
	static const struct scenario scenarios[] = {
		{ .length = 8, .noise = 0.03, .steps = { 4 }, .step = 0.3 },
		{ .length = 40, .noise = 0.03, .steps = { 25 }, .step = 0.1 },
		{ .length = 100, .noise = 0.03, .steps = { 97 }, .step = 0.2 },
		{ .length = 100, .noise = 0.03, .spikes = 0.01, .steps = { 50 }, .step = 0.15 },
		{ .length = 400, .noise = 0.03, .steps = { 100, 110, 300 }, .step = 0.15 },
	};
	for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
		struct outcome outcome = simulate(scenarios[i]);
		assert_in_range(outcome.found, TRIALS * 95 / 100, TRIALS);
		assert_in_range(outcome.false_alarms, 0, TRIALS / 20);
	}
}

TEST(a_few_samples_more_are_no_change)
{
	struct observation series[8];
	for (size_t i = 0; i < COUNT_OF(series); i++)
		series[i] = (struct observation){ .value = i < 4 ? 1 : 3, .quantum = 1, .runs = 1 };
	assert_ok(find_change_points(series, COUNT_OF(series), false));
	for (size_t i = 0; i < COUNT_OF(series); i++)
		assert_false(series[i].starts_level);
}

TEST(exact_counts_need_only_the_threshold)
{
	struct observation series[] = { { .value = 1000 }, { .value = 1001 }, { .value = 1100 } };
	assert_ok(find_change_points(series, COUNT_OF(series), true));
	assert_false(series[1].starts_level);
	assert_true(series[2].starts_level);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(noise_is_no_change),
		cmocka_unit_test(disturbed_runs_are_seldom_a_change),
		cmocka_unit_test(steps_are_found_where_they_are),
		cmocka_unit_test(a_few_samples_more_are_no_change),
		cmocka_unit_test(exact_counts_need_only_the_threshold),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
