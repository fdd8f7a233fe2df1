/* One execution of the program, under the collectors of one step. */
#pragma once

#include "base/child.h"
#include "record/plan.h"
#include "record/relay.h"
#include "record/signals.h"

struct execution {
	/* The caller sets these. */
	const struct recording *recording;
	const struct step *step;
	const char *const *command; /* NULL to record what runs already */
	struct signals *signals;
	bool copies_output;

	/* For collectors. */
	char *directory;      /* for their files, which are removed at the end */
	word_vec words;	      /* what will be run; it starts as the command */
	word_vec environment; /* NAME=VALUE, on top of ours */
	struct string_pool strings;
	int32_t pid;	      /* of the program, or 0 */
	const char *raw_file; /* what "perun import" could read if the run cannot be stored */
	int64_t tick;	      /* if not 0, ask has_ended() at least this often; in nanoseconds */

	/* The outcome. */
	int exit_status; /* NO_EXIT_STATUS if there is no program, or its time ran out */
	bool interrupted, out_of_time;
	int64_t wall_time;
	struct child program;
	struct relay streams[2]; /* standard error, then standard output */
	bool keeps_directory;
};

/** Make the directory and the words. */
struct perun_error *execution_prepare(struct execution *execution) MUST_CHECK;
void execution_release(struct execution *execution);

/** Run the program and the collectors to their end. */
struct perun_error *execution_run(struct execution *execution) MUST_CHECK;

/** Put @words before those that will be run. */
struct perun_error *execution_wrap(struct execution *execution, const char *const *words,
				   size_t count) MUST_CHECK;
struct perun_error *execution_set_variable(struct execution *execution, const char *name,
					   const char *value) MUST_CHECK;

/** The path of @name in its directory. */
struct perun_error *execution_file(struct execution *execution, const char *name,
				   const char **ret) MUST_CHECK;

/** Name the file at @path in @variable, and in *@ret, so that it is found from any directory. */
struct perun_error *execution_share_file(struct execution *execution, const char *variable,
					 const char *path, const char **ret) MUST_CHECK;

/** Read its raw file, which may be empty if the program has failed. */
struct perun_error *execution_read(const struct execution *execution,
				   struct perun_profile **ret) MUST_CHECK;

#define SECOND INT64_C(1000000000)

int64_t monotonic_time(void);
