#include "base/files.h"
#include "base/git.h"
#include "base/git_history.h"
#include "base/without.h"

#define NO_HISTORY WITHOUT("git's history", "libgit2-dev")

struct perun_error *repository_open(struct repository **ret)
{
	AUTO_FREE char *directory = NULL;
	TRY(git_common_directory(&directory));
	return directory ? fail(NO_HISTORY) : NULL;
}

void repository_close(struct repository *git)
{
}

struct perun_error *repository_find(struct repository *git, const char *revision,
				    struct commit_id *ret)
{
	return fail(NO_HISTORY);
}

struct perun_error *repository_resolve(struct repository *git, const char *revision,
				       struct commit_id *ret)
{
	return fail(NO_HISTORY);
}

struct perun_error *repository_read_commit(struct repository *git, const struct commit_id *id,
					   struct commit *ret)
{
	return fail(NO_HISTORY);
}

struct perun_error *repository_each_change(struct repository *git, const struct commit_id *base,
					   const struct commit_id *target,
					   const struct change_visitor *visitor)
{
	return fail(NO_HISTORY);
}
