/* Functions that were renamed or moved between two commits, as their source tells. */
#pragma once

#include "base/string_pool.h"

/** Unqualified identifiers. They are equal for a function that only moved to another file. */
struct rename_hint {
	const char *old_name, *new_name;
};

struct rename_hints {
	VEC(struct rename_hint) all;
	struct string_pool strings;
};

void rename_hints_release(struct rename_hints *hints);

/** Without a repository, libgit2 or the commits, there are no hints and no error. */
struct perun_error *git_find_renames(const char *base_commit, const char *target_commit,
				     struct rename_hints *ret) MUST_CHECK;
