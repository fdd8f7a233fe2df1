/*
 * requests STORE NAME COUNT: store a trace of COUNT requests in four threads. Each has an id,
 * and makes two calls; so it is six events.
 */
#include <stdio.h>

#include "base/error.h"

enum {
	THREADS = 4
};

static struct perun_error *store_requests(const char *path, const char *name, long count)
{
	static const char *const names[] = { "request", "parse", "parse",
					     "reply",	"reply", "request" };
	static const bool is_exit[] = { false, false, true, false, true, true };
	struct perun_builder *builder;
	struct perun_profile *profile;
	struct perun_store *store;
	uint32_t metric, node, threads[THREADS], random = 1;
	TRY(perun_builder_create("bench", &builder));
	TRY(perun_builder_metric(builder, "calls", "count", PERUN_EXACT, &metric));
	TRY(perun_builder_call(builder, PERUN_ROOT, "request", "server", NULL, &node));
	for (int i = 0; i < THREADS; i++)
		TRY(perun_builder_thread(builder, 1, i + 1, "server", "worker", &threads[i]));
	long steps[THREADS] = { 0 }, left = count * (long)COUNT_OF(names);
	for (int64_t time = 0; left; time += 100 + (random >> 25)) {
		random = random * 1664525 + 1013904223;
		uint32_t thread = random >> 16 & (THREADS - 1);
		long request = steps[thread] / (long)COUNT_OF(names),
		     step = steps[thread] % (long)COUNT_OF(names);
		if (request == count / THREADS)
			continue;
		TRY(perun_builder_event(builder, time, node, threads[thread],
					is_exit[step] ? PERUN_EXIT : PERUN_ENTER, names[step]));
		if (names[step] == names[0])
			TRY(perun_builder_event_integer(builder, "id", request * THREADS + thread));
		steps[thread]++;
		left--;
	}
	TRY(perun_builder_finish(builder, &profile));
	TRY(perun_store_open(path, &store));
	return perun_store_add(store, name, profile, NULL);
}

int main(int argc, char **argv)
{
	AUTO(perun_error) *error =
		argc == 4 ? store_requests(argv[1], argv[2],
					   strtol(argv[3], NULL, 10) / THREADS * THREADS)
			  : fail("usage: requests STORE NAME COUNT");
	if (error)
		fprintf(stderr, "%s\n", perun_error_message(error));
	return error ? 2 : 0;
}
