/* Takes a trace apart, so that its events are never in memory all at once. */
#pragma once

#include "base/json_input.h"

struct chrome_scan {
	/** Gets each event, which is valid only during the call. */
	struct perun_error *(*visit)(void *context, const struct json_value *event);
	void *context;

	/** The other members of the object form; null for the array form. */
	struct json_value document;
	bool has_events;
	bool cut_short; /* an open list ended within an event */

	struct json_memory memory;
	VEC(struct json_value) members;
};

struct perun_error *chrome_scan(struct chrome_scan *scan, struct input *input) MUST_CHECK;
void chrome_scan_release(struct chrome_scan *scan);
