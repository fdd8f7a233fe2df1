/* "ktrace --verify": properties that are monitored while the benchmark runs. */
#pragma once

#include "bpf/live.h"
#include "cli/properties.h"
#include "views/table.h"

struct watch {
	struct live_events live;
	struct field_keeper keeper;
	struct properties properties;
	struct terminal terminal;
	enum outcome outcome; /* the gravest of all executions */

	struct verification verification;
	const struct event *current;
	int64_t last_look;
	bool *was_announced; /* by property */
};

/** Parse the properties. There may be none. */
struct perun_error *watch_init(struct watch *watch, const pattern_vec *texts,
			       const pattern_vec *files) MUST_CHECK;
void watch_release(struct watch *watch);

/* For each execution. */
struct perun_error *watch_start(struct watch *watch, const struct trace_tree *tree) MUST_CHECK;
/** All events until @now, in CLOCK_MONOTONIC, have been drained. Say what has been violated. */
struct perun_error *watch_look(struct watch *watch, int64_t now) MUST_CHECK;
/** The tracing stopped at @end. Print the verdicts. */
struct perun_error *watch_finish(struct watch *watch, const struct perun_profile *profile,
				 int64_t end) MUST_CHECK;
