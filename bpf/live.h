/* The ring buffer's records as events of a profile that grows, while the tracing goes on. */
#pragma once

#include "bpf/harvest.h"

struct live_events {
	/** Times count from the first event. Neither it nor its fields are kept. */
	struct perun_error *(*take)(struct live_events *live, const struct event *event,
				    const struct field *fields);

	struct harvest harvest;
	struct context *contexts; /* by slot */
	int64_t origin;		  /* in CLOCK_MONOTONIC; 0 before the first event */
};

struct perun_error *live_events_start(struct live_events *live,
				      const struct trace_tree *tree) MUST_CHECK;
/** It can be started again. */
void live_events_release(struct live_events *live);

struct perun_error *live_events_add(struct live_events *live, const struct trace_event *record,
				    size_t size) MUST_CHECK;
