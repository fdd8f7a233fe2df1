/*
 * A FIFO that takes the lines "resume" and "pause" while perf records, and a second one, with
 * ".ack" after its name, that answers each with "ok" or "failed".
 */
#pragma once

#include <pthread.h>

#include "perf-plugin/record/record.h"

/** All zeros is one that is not in use. */
struct perf_control {
	const struct perf_session *session;
	char *paths[2]; /* of the FIFOs that exist */
	int commands, answers;
	byte_vec pause; /* the lines that tell perf to */
	bool is_running;
	_Atomic bool is_closing;
	pthread_t thread;
};

/** @session is attached, with its events off. The second FIFO appears when all is ready. */
struct perun_error *perf_control_open(struct perf_control *control,
				      const struct perf_session *session, const char *path,
				      bool awaits_exec) MUST_CHECK;
/** For the time before anyone writes to the FIFO. False if perf is gone. */
bool perf_control_resume(const struct perf_control *control);
void perf_control_close(struct perf_control *control);
