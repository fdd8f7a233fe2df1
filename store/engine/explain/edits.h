/* The functions whose source differs between the commits of two profiles. */
#pragma once

#include "base/git_history.h"
#include "engine/overlay.h"

struct source_edit {
	const char *name;		/* unqualified */
	const char *file;		/* from the top of the repository */
	uint32_t first_line, last_line; /* of what differs, in the target */
};

/** A function that is named in the body of another in the same file. */
struct edit_use {
	const char *user;
	uint32_t edit;
};

struct source_edits {
	/** Why the sources could not be compared, as a sentence; else NULL. */
	const char *obstacle;
	struct commit_id commits[SIDES];
	bool is_of_work_tree; /* the target was not committed, so today's files stand for it */
	VEC(struct source_edit) all;
	VEC(struct edit_use) uses;
	struct string_pool strings;
};

void source_edits_release(struct source_edits *edits);

/** Trouble with git is no error, but an obstacle. */
struct perun_error *source_edits_find(const struct overlay *overlay,
				      struct source_edits *ret) MUST_CHECK;

struct blame {
	struct commit_id commit; /* empty if it is not known */
	const char *author, *subject;
};

/** The commit after the base that wrote most of @edit's lines. Its strings are put into @pool. */
struct perun_error *edit_blame(const struct source_edits *edits, const struct source_edit *edit,
			       struct string_pool *pool, struct blame *ret) MUST_CHECK;
