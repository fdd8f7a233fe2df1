/* Sending standard output elsewhere for a while, that of child processes too. */
#pragma once

#include "cli/command.h"

struct redirection {
	bool is_active;
	int original;
};

struct perun_error *redirect_output(struct redirection *redirection, int fd) MUST_CHECK;
/** Undoes it. It may be called early, and again. */
void redirection_release(struct redirection *redirection);

/** Run @command for its -o. An error leaves the file as it was. */
struct perun_error *run_into_file(const struct command *command, struct arguments *arguments,
				  struct perun_store *store, int *status) MUST_CHECK;
