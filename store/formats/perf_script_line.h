/* The two kinds of line in "perf script" output. Most fields are optional, by its -F option. */
#pragma once

#include "base/span.h"

/* COMM [PID/]TID [CPU] MISC TIME: PERIOD EVENT: REST */
struct script_header {
	struct span comm, event, rest;
	int32_t pid, tid, cpu; /* -1 if absent */
	bool has_time, has_period;
	int64_t time, period;
};

/** Fails only if the line has neither a time, nor an event, nor ends in a thread id. */
bool script_parse_header(struct span line, struct script_header *ret);

/* ADDRESS SYMBOL+OFFSET (OBJECT) */
struct script_frame {
	struct span symbol, object;
	bool has_object;
};

bool script_parse_frame(struct span line, struct script_frame *ret);
