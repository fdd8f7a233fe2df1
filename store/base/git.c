#include "base/git.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/span.h"

/* Sets *@ret to NULL if there is no such file. */
static struct perun_error *resolve(const char *path, char **ret)
{
	*ret = realpath(path, NULL);
	return *ret ? NULL : error_if_starved();
}

/* Replace *@directory with the one that its file @name points at, if there is such a file. */
static struct perun_error *follow(char **directory, const char *name, const char *prefix)
{
	AUTO_FREE char *path = NULL;
	SCOPED_VEC byte_vec content = { 0 };
	TRY(format_string(&path, "%s/%s", *directory, name));
	TRY(error_forgive(read_whole_file(path, &content)));
	if (!content.count || !span_starts(span_of(content.at), prefix))
		return NULL;
	char *target = content.at + strlen(prefix);
	target[strcspn(target, "\r\n")] = '\0';
	AUTO_FREE char *joined = NULL;
	TRY(format_string(&joined, "%s/%s", *target == '/' ? "" : *directory, target));
	free(*directory);
	return resolve(joined, directory);
}

struct perun_error *git_work_tree(char **ret)
{
	AUTO_FREE char *top = NULL;
	*ret = NULL;
	TRY(resolve(".", &top));
	for (char *slash = top ? top + strlen(top) : NULL; slash; slash = strrchr(top, '/')) {
		*slash = '\0';
		AUTO_FREE char *candidate = NULL;
		TRY(format_string(&candidate, "%s/.git", top));
		if (!access(candidate, F_OK))
			return format_string(ret, "%s", *top ? top : "/");
	}
	return NULL;
}

static struct perun_error *find_git_directory(char **ret)
{
	const char *chosen = getenv("GIT_DIR");
	if (chosen && *chosen)
		return resolve(chosen, ret);
	TRY(git_work_tree(ret));
	if (!*ret)
		return NULL;
	AUTO_FREE char *inside = NULL;
	struct stat status;
	TRY(format_string(&inside, "%s/.git", strcmp(*ret, "/") ? *ret : ""));
	if (stat(inside, &status) || !S_ISDIR(status.st_mode))
		return follow(ret, ".git", "gitdir: ");
	free(*ret);
	*ret = TAKE(inside);
	return NULL;
}

/* Done by hand, because every command needs it and starting git takes longer than most. */
struct perun_error *git_common_directory(char **ret)
{
	AUTO_FREE char *directory = NULL;
	TRY(find_git_directory(&directory));
	if (directory)
		TRY(follow(&directory, "commondir", ""));
	*ret = TAKE(directory);
	return NULL;
}

struct perun_error *git_read_head(struct git_head *ret)
{
	*ret = (struct git_head){ 0 };
	AUTO_FREE char *directory = NULL;
	TRY(find_git_directory(&directory));
	if (!directory)
		return NULL;

	static const char *const argv[] = {
		"git",
		"--no-optional-locks",
		"status",
		"--porcelain=v2",
		"--branch",
		"--no-ahead-behind",
		"--untracked-files=no",
		NULL,
	};
	SCOPED_VEC byte_vec output = { 0 };
	struct perun_error *error = child_capture(argv, &output);
	if (error)
		return error_forgive(error);
	for (char *rest = output.at, *line; (line = strsep(&rest, "\n"));) {
		sscanf(line, "# branch.oid %64[0-9a-f]", ret->commit);
		ret->dirty |= *line && *line != '#';
	}
	return NULL;
}
