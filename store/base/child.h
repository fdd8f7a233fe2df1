/* The one way to start another program. No shell is involved. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/files.h"

struct child_options {
	/* Descriptors for its standard streams; 0 leaves the stream as ours. */
	int input, output, errors;
	/* One more descriptor that it inherits; 0 for none. */
	int keep;
	/** Wait for child_proceed() before running the program, so that a tracer can attach. */
	bool held;
	/** Keep it away from the terminal's signals, and interrupt it should we die. */
	bool helper;
	/** Under sudo, run it as the user who called that. */
	bool as_sudo_user;
	/** Its signal mask, if not ours. */
	const sigset_t *mask;
	/** Its working directory, if not ours. */
	const char *directory;
	/** Each NAME=VALUE, up to a NULL, is added to its environment. May be NULL. */
	const char *const *environment;
};

struct child {
	pid_t pid; /* 0 when it is not running */
	int gate;  /* while it is held */
	bool held;
	int status;	     /* once it has ended: its exit status, or 128 plus the signal */
	struct rusage usage; /* likewise; it covers the children that it waited for */
	const char *program;
};

struct perun_error *child_start(const char *const *argv, const struct child_options *options,
				struct child *ret) MUST_CHECK;

/** Let a held child run its program. Fails if that cannot be executed. */
struct perun_error *child_proceed(struct child *child) MUST_CHECK;

/** Whether it has ended, in which case its status is set. */
bool child_poll(struct child *child);
int child_wait(struct child *child);

/** Kill it if it still runs. */
void child_release(struct child *child);

/** Run a program and collect what it prints. Fails unless it exits with 0. */
struct perun_error *child_capture(const char *const *argv, byte_vec *output) MUST_CHECK;

/** The file that running @name would execute; *@ret stays NULL if there is none. */
struct perun_error *find_program(const char *name, char **ret) MUST_CHECK;
