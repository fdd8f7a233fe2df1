/* A profile with a little of everything, for the fuzzers of languages. */
#pragma once

#include "tests/fuzz/fuzz.h"

static inline struct perun_profile *small_profile(void)
{
	static const char *const names[] = { "main", "parse", "a;b", "parse", "malloc" };
	struct perun_builder *builder;
	struct perun_profile *profile;
	uint32_t time, bytes, thread, node = PERUN_ROOT;
	must(perun_builder_create("fuzz", &builder));
	must(perun_builder_label(builder, "host", "box"));
	must(perun_builder_metric(builder, "cpu-clock", "ns", PERUN_SAMPLED, &time));
	must(perun_builder_metric(builder, "size", "bytes", PERUN_EXACT, &bytes));
	for (int i = 0; i < (int)COUNT_OF(names); i++) {
		must(perun_builder_thread(builder, 1, i % 2, "app", names[i % 2], &thread));
		must(perun_builder_call(builder, node, names[i], "app", NULL, &node));
		must(perun_builder_sample(builder, i, node, thread, time, 1000 * i));
		must(perun_builder_cost(builder, node, thread, bytes, 2 - i));
		must(perun_builder_event(builder, i, node, thread, i / 2 % 2, "request"));
		must(i % 2 ? perun_builder_event_integer(builder, "x", INT64_MIN)
			   : perun_builder_event_text(builder, "x", names[i]));
		must(perun_builder_snapshot(builder, i, PERUN_HEAP));
		must(perun_builder_snapshot_entry(builder, node, thread, bytes, i));
	}
	must(perun_builder_finish(builder, &profile));
	return profile;
}
