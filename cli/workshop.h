/*
 * Where "bisect" builds and runs: temporary git worktrees, and jobs in them that a signal ends.
 * From its opening, a signal to stop only makes jobs fail; its release then passes the signal on.
 */
#pragma once

#include "base/files.h"
#include "base/git_history.h"

enum tree {
	TREE_GOOD,
	TREE_TRIED,
	TREES
};

struct workshop {
	char *directory, *git_directory, *log;
	char *trees[TREES];
	byte_vec prefix; /* of the current directory within the user's checkout */
};

struct perun_error *workshop_open(struct workshop *workshop) MUST_CHECK;
void workshop_release(struct workshop *workshop);

struct perun_error *workshop_check_out(struct workshop *workshop, enum tree tree,
				       const struct commit_id *commit) MUST_CHECK;

/** Run @argv in @tree. If it fails, *@failure says how; the caller frees that. */
struct perun_error *workshop_run(const struct workshop *workshop, enum tree tree,
				 const char *const *argv, char **failure) MUST_CHECK;
