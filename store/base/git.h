/* What Perun needs to know about the repository around the current directory. */
#pragma once

#include "base/error.h"

/** The nearest directory that has a .git, or NULL. The caller frees it. */
struct perun_error *git_work_tree(char **ret) MUST_CHECK;

/** The directory that all worktrees share, or NULL outside a repository. The caller frees it. */
struct perun_error *git_common_directory(char **ret) MUST_CHECK;

struct git_head {
	char commit[65]; /* empty if there is none */
	bool dirty;	 /* tracked files differ from it */
};

struct perun_error *git_read_head(struct git_head *ret) MUST_CHECK;
