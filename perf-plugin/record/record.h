/* Runs "perf record" for the user. */
#pragma once

#include "record/execution.h"

/** It serves several executions, one after another. */
struct perf_session {
	/* The caller sets these. */
	const char *output;
	bool starts_paused;
	word_vec options;

	struct child perf;
	int log;     /* what perf prints */
	int control; /* commands to perf, and its answers */
	/* What perf or the kernel has turned down, and the next try does without. */
	bool no_build_ids, no_kernel_frames;
	int64_t end; /* when perf was seen to have ended, or 0 */

	bool ended_first;  /* and the program ran on unrecorded */
	char warning[240]; /* what perf remarked on, or "" */
};

void perf_session_release(struct perf_session *session);

/** Returns once perf is recording to the output. */
struct perun_error *perf_attach(struct perf_session *session,
				const struct execution *execution) MUST_CHECK;
bool perf_has_ended(struct perf_session *session);
void perf_stop(struct perf_session *session);

/** Wait until the output is complete. */
struct perun_error *perf_finish(struct perf_session *session,
				const struct execution *execution) MUST_CHECK;

/** Put the first of the warnings in @log that bears on the numbers into @ret. */
void find_perf_warning(const char *log, char *ret, size_t size);

bool perf_was_forbidden(const char *log);

/** Say in one line why perf failed, given all that it printed. */
struct perun_error *explain_perf_failure(const char *log, int status, bool all_cpus) ERROR_MAKER;
