/* Stores a run with weights, events and snapshots. Usage: streams STORE */
#include <perun.h>
#include <stdio.h>
#include <stdlib.h>

#define MS 1000000

static void must(struct perun_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", perun_error_message(error));
	exit(1);
}

int main(int argc, char **argv)
{
	struct perun_builder *run;
	uint32_t bytes, thread, outer, inner;
	must(perun_builder_create("test", &run));
	must(perun_builder_metric(run, "alloc_bytes", "bytes", PERUN_EXACT, &bytes));
	must(perun_builder_thread(run, 7, 7, "app", "app", &thread));
	must(perun_builder_call(run, PERUN_ROOT, "main", "app", NULL, &outer));
	must(perun_builder_call(run, outer, "grow", "app", "grow.c", &inner));
	must(perun_builder_sample(run, 0, outer, thread, bytes, 100));
	must(perun_builder_sample(run, 9L * MS, inner, thread, bytes, 4096));

	must(perun_builder_event(run, 1L * MS, inner, thread, PERUN_ENTER, "phase"));
	must(perun_builder_event(run, 2L * MS, inner, thread, PERUN_MARKER, "<b>\"note\""));
	must(perun_builder_event_integer(run, "size", -5));
	must(perun_builder_event_integer(run, "large", INT64_MAX));
	must(perun_builder_event_text(run, "type", "Network"));
	must(perun_builder_event_text(run, "a \"{key}\"", "\n"));
	must(perun_builder_event(run, 4L * MS, inner, thread, PERUN_EXIT, "phase"));

	static const int64_t held[] = { 1000, 5000, 0, 2000 };
	for (int64_t i = 0; i < 4; i++) {
		must(perun_builder_snapshot(run, i * 20 * MS, PERUN_HEAP));
		if (!held[i])
			continue;
		must(perun_builder_snapshot_entry(run, outer, thread, bytes, 100));
		must(perun_builder_snapshot_entry(run, inner, thread, bytes, held[i] - 100));
	}

	struct perun_profile *profile;
	struct perun_store *store;
	must(perun_builder_finish(run, &profile));
	must(perun_store_open(argv[argc - 1], &store));
	must(perun_store_add(store, "streams", profile, NULL));
	perun_store_close(store);
	perun_profile_free(profile);
	return 0;
}
