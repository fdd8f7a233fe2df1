/* Asks git for a patch, and for what it leaves out. */
#include <stdio.h>

#include "base/child.h"
#include "engine/definitions.h"
#include "learn/patch.h"

/* Run git with @words, on the C and C++ files of the whole tree or on all the others. */
static struct perun_error *run_git(const char *const *words, bool of_sources, byte_vec *output)
{
	char patterns[SOURCE_ENDINGS][32];
	SCOPED_VEC VEC(const char *) argv = { 0 };
	TRY(vec_push(&argv, "git"));
	TRY(vec_push(&argv, "--no-optional-locks"));
	for (const char *const *word = words; *word; word++)
		TRY(vec_push(&argv, *word));
	TRY(vec_push(&argv, "--"));
	if (!of_sources)
		TRY(vec_push(&argv, ":/"));
	for (size_t i = 0; i < SOURCE_ENDINGS; i++) {
		snprintf(patterns[i], sizeof(patterns[i]), ":/%s*%s", of_sources ? "" : "!",
			 source_endings[i]);
		TRY(vec_push(&argv, patterns[i]));
	}
	TRY(vec_push(&argv, NULL));
	return error_wrap(child_capture(argv.at, output), "cannot get the change from 'git %s'",
			  words[0]);
}

struct perun_error *patch_from_git(const char *base, const char *target, struct patch *ret)
{
	/* Every option that a user's configuration could change is given. */
	const char *const words[] = { "diff",
				      "--no-ext-diff",
				      "--no-textconv",
				      "--no-color",
				      "--no-prefix",
				      "--no-relative",
				      "--find-renames",
				      "--diff-algorithm=myers",
				      "--ignore-all-space",
				      "--unified=100000000",
				      "--text",
				      base,
				      target,
				      NULL };
	SCOPED_VEC byte_vec output = { 0 };
	TRY(run_git(words, true, &output));
	return patch_parse((struct span){ output.at, output.count }, ret);
}

static struct perun_error *count_files(const char *const *words, bool of_sources, size_t *ret)
{
	SCOPED_VEC byte_vec output = { 0 };
	TRY(run_git(words, of_sources, &output));
	*ret = 0;
	vec_for_each(sign, &output)
		*ret += !*sign;
	return NULL;
}

struct perun_error *count_other_files(const char *base, const char *target, size_t *ret)
{
	const char *const words[] = {
		"diff", "--no-relative", "--find-renames", "--name-only", "-z", base, target, NULL
	};
	return count_files(words, false, ret);
}

struct perun_error *count_untracked_sources(size_t *ret)
{
	const char *const words[] = { "ls-files", "--others", "--exclude-standard", "-z", NULL };
	return count_files(words, true, ret);
}
