/* Revisions, commits and their files, through libgit2, which is loaded when it is first needed. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct commit_id {
	char hex[65]; /* empty for none */
};

enum {
	SHORT_COMMIT = 10 /* digits that are shown */
};

struct repository;

/** The one around the current directory; *@ret stays NULL if there is none. */
struct perun_error *repository_open(struct repository **ret) MUST_CHECK;
void repository_close(struct repository *git);
DEFINE_AUTO(repository, repository_close)

/** The commit that @revision names, or the empty id. */
struct perun_error *repository_find(struct repository *git, const char *revision,
				    struct commit_id *ret) MUST_CHECK;

/** Likewise, but an unknown revision is an error, as is a @git of NULL. */
struct perun_error *repository_resolve(struct repository *git, const char *revision,
				       struct commit_id *ret) MUST_CHECK;

struct commit {
	struct commit_id first_parent;
	struct span subject; /* valid until the next commit is read */
};

/** One that is missing, as in a shallow clone, has no parent and no subject. */
struct perun_error *repository_read_commit(struct repository *git, const struct commit_id *id,
					   struct commit *ret) MUST_CHECK;

struct change_visitor {
	bool (*wants)(const char *path);
	/** A file that one commit lacks is empty there. */
	struct perun_error *(*visit)(void *context, const char *path, struct span old_text,
				     struct span new_text);
	void *context;
};

/** Visit each file that differs between two commits. A @target of NULL is the work tree. */
struct perun_error *repository_each_change(struct repository *git, const struct commit_id *base,
					   const struct commit_id *target,
					   const struct change_visitor *visitor) MUST_CHECK;
