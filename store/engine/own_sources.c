#include "engine/own_sources.h"

#include <limits.h>

#include "base/child.h"
#include "base/git.h"

void own_sources_release(struct own_sources *sources)
{
	vec_for_each(root, &sources->roots)
		free(*root);
	vec_for_each(source, &sources->opened) {
		source_file_release(&(*source)->file);
		free(*source);
	}
	vec_release(&sources->roots);
	vec_release(&sources->opened);
}

/* What follows @directory in @path, from its slash on; NULL if it is not inside. */
static const char *path_below(const char *path, const char *directory)
{
	size_t length = strcmp(directory, "/") ? strlen(directory) : 0;
	return !strncmp(path, directory, length) && path[length] == '/' ? path + length : NULL;
}

static struct perun_error *add_root(struct own_sources *sources, const char *directory)
{
	AUTO_FREE char *real = realpath(directory, NULL);
	if (!real)
		return error_if_starved();
	TRY(vec_reserve(&sources->roots, 1));
	sources->roots.at[sources->roots.count++] = TAKE(real);
	return NULL;
}

/* The home directory, and those above it, hold much that is no source. */
static bool is_too_wide(const char *directory)
{
	char buffer[PATH_MAX];
	const char *home = getenv("HOME") ? realpath(getenv("HOME"), buffer) : NULL;
	return !strcmp(directory, "/") ||
	       (home && (!strcmp(home, directory) || path_below(home, directory)));
}

struct perun_error *own_sources_init(struct own_sources *sources,
				     const struct source_search *search)
{
	sources->search = search;
	vec_for_each(directory, &search->directories)
		TRY(add_root(sources, *directory));
	vec_for_each(map, &search->prefix_maps)
		TRY(add_root(sources, strchr(*map, '=') + 1));
	AUTO_FREE char *top = NULL;
	TRY(git_work_tree(&top));
	if (!top || is_too_wide(top)) {
		free(top);
		if (!(top = realpath(".", NULL)))
			return error_if_starved();
	}
	return !is_too_wide(top) ? add_root(sources, top) : NULL;
}

/* Hidden files, such as .env and .git/config, are where secrets are kept. */
static bool is_own(const struct own_sources *sources, const char *real)
{
	vec_for_each(root, &sources->roots) {
		const char *rest = path_below(real, *root);
		if (rest && !strstr(rest, "/."))
			return true;
	}
	return false;
}

static struct perun_error *read_from_commit(struct own_source *source, char *real)
{
	const char *commit = source->run->facts[RUN_COMMIT];
	if (source->run->dirty || !*commit ||
	    !span_consists_of(span_of(commit), "0123456789abcdef"))
		return NULL;
	char *slash = strrchr(real, '/');
	AUTO_FREE char *object = NULL;
	TRY(format_string(&object, "%s:.%s", commit, slash));
	slash[1] = '\0';
	SCOPED_VEC byte_vec content = { 0 };
	struct perun_error *error = child_capture(
		(const char *[]){ "git", "-C", real, "cat-file", "blob", object, NULL }, &content);
	if (error)
		return error_forgive(error);
	source->may_have_moved = false;
	return source_file_set(&source->file, &content);
}

struct perun_error *own_source_open(struct own_sources *sources, const char *path,
				    const struct run *run, const struct own_source **ret)
{
	vec_for_each(known, &sources->opened) {
		*ret = *known;
		if ((*known)->path == path && (*known)->run == run)
			return NULL;
	}
	struct own_source *source;
	TRY(vec_reserve(&sources->opened, 1));
	TRY(ALLOCATE(source, 1));
	*ret = sources->opened.at[sources->opened.count++] = source;
	*source = (struct own_source){ path, run };
	if (!sources->roots.count && !sources->takes_any)
		return NULL;
	TRY(error_forgive(source_file_open(sources->search, path, &source->file)));
	AUTO_FREE char *real = source->file.path ? realpath(source->file.path, NULL) : NULL;
	if (source->file.path && !real)
		TRY(error_if_starved());
	if (!real || !(sources->takes_any || is_own(sources, real))) {
		source_file_release(&source->file);
		return NULL;
	}
	source->may_have_moved = source->file.date > run->date;
	return read_from_commit(source, real);
}
