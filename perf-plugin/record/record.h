/* Runs "perf record" for the user. */
#pragma once

#include "base/vec.h"

struct record_request {
	const char *const *command; /* NULL-terminated, or NULL to attach */
	const char *pids;	    /* "12,34", or NULL */
	bool all_cpus;
	bool chose_dwarf; /* for lack of frame pointers */
	int64_t duration; /* in nanoseconds; 0 for no limit */
	const char *output;
	VEC(const char *) perf_options;
};

struct record_result {
	int32_t launched_pid; /* 0 without a command */
	int exit_status; /* of the command, or NO_EXIT_STATUS if there is none or we ended it */
	bool interrupted, out_of_time;
	bool perf_ended_first; /* and the command ran on unrecorded */
	char warning[240];     /* what perf remarked on, or "" */
};

/**
 * Write a recording to request->output. While this runs, SIGINT, SIGTERM and SIGHUP end the
 * recording and not the caller.
 */
struct perun_error *perf_record(const struct record_request *request,
				struct record_result *ret) MUST_CHECK;

/** Put the first of the warnings in @log that bears on the numbers into @ret. */
void find_perf_warning(const char *log, char *ret, size_t size);

bool perf_was_forbidden(const char *log);

/** Say in one line why perf failed, given all that it printed. */
struct perun_error *explain_perf_failure(const char *log, int status, bool all_cpus) ERROR_MAKER;
