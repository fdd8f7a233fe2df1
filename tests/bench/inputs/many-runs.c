/*
 * many-runs STORE NAME RUNS SLOWDOWN: store RUNS runs from 500 hosts, each with the same 20,000
 * stacks over 2,000 functions and with costs of its own. The function "planted" costs SLOWDOWN
 * percent more.
 */
#include <stdio.h>

#include "db/store.h"

enum {
	STACKS = 20000,
	FUNCTIONS = 2000,
	HOSTS = 500,
	RUNS_AT_ONCE = 100,
};

static uint32_t next_random(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 33) % limit;
}

static struct perun_error *make_run(long number, long slowdown, struct perun_profile **ret)
{
	static uint32_t contexts[STACKS + 1];
	uint64_t shape = 1, noise = (uint64_t)(number * 1000 + slowdown);
	struct perun_builder *builder;
	uint32_t metric;
	char name[32];
	TRY(perun_builder_create("bench", &builder));
	TRY(perun_builder_metric(builder, "cycles", "count", PERUN_SAMPLED, &metric));
	snprintf(name, sizeof(name), "host%ld", number % HOSTS);
	TRY(perun_builder_label(builder, "host", name));
	for (uint32_t i = 1; i <= STACKS; i++) {
		uint32_t usual = 20 + next_random(&shape, 200),
			 caller = i < 20 ? i - 1 : i - 1 - next_random(&shape, i * 3 / 4);
		snprintf(name, sizeof(name), i % FUNCTIONS ? "kernel_function_%u" : "planted",
			 i % FUNCTIONS);
		TRY(perun_builder_call(builder, contexts[caller], name, "vmlinux", NULL,
				       &contexts[i]));
		int64_t value = usual - 10 + next_random(&noise, 21) +
				(i % FUNCTIONS ? 0 : usual * slowdown / 100);
		TRY(perun_builder_cost(builder, contexts[i], PERUN_NO_THREAD, metric, value));
	}
	return perun_builder_finish(builder, ret);
}

static struct perun_error *store_runs(const char *path, const char *name, long runs, long slowdown)
{
	AUTO(perun_store) *store = NULL;
	TRY(perun_store_open(path, &store));
	for (long first = 0; first < runs; first += RUNS_AT_ONCE) {
		struct perun_profile *profiles[RUNS_AT_ONCE];
		struct addition additions[RUNS_AT_ONCE];
		size_t count = (size_t)MIN(runs - first, RUNS_AT_ONCE);
		for (size_t i = 0; i < count; i++) {
			additions[i] = (struct addition){ name, .generation = GENERATION_SAME };
			TRY(make_run(first + (long)i, slowdown, &profiles[i]));
			TRY(packed_run_create(profiles[i], &additions[i].packed));
		}
		TRY(store_write(store, additions, count));
		for (size_t i = 0; i < count; i++) {
			packed_run_free(additions[i].packed);
			perun_profile_free(profiles[i]);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO(perun_error) *error = argc == 5
					   ? store_runs(argv[1], argv[2], strtol(argv[3], NULL, 10),
							strtol(argv[4], NULL, 10))
					   : fail("usage: many-runs STORE NAME RUNS SLOWDOWN");
	if (error)
		fprintf(stderr, "%s\n", perun_error_message(error));
	return error ? 2 : 0;
}
