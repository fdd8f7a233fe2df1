#include "engine/source_files.h"

#include <sys/stat.h>

enum {
	MAX_SOURCE_BYTES = 256 << 20,
	TAB_WIDTH = 8,
};

struct perun_error *source_search_check(const struct source_search *search)
{
	vec_for_each(map, &search->prefix_maps)
		if (!strchr(*map, '='))
			return fail("--prefix-map takes OLD=NEW, not '%s'", *map);
	vec_for_each(directory, &search->directories)
		if (access(*directory, X_OK))
			return fail("cannot use --source-dir '%s': %m", *directory);
	return NULL;
}

void source_file_release(struct source_file *file)
{
	free(file->path);
	vec_release(&file->content);
	vec_release(&file->lines);
	*file = (struct source_file){ 0 };
}

static struct perun_error *split_lines(struct source_file *file)
{
	struct span rest = { file->content.at, file->content.count };
	span_drop_prefix(&rest, "\xef\xbb\xbf");
	while (rest.length) {
		struct span line = span_next_line(&rest);
		span_drop_suffix(&line, "\r");
		TRY(vec_push(&file->lines, line));
	}
	return NULL;
}

struct perun_error *source_file_set(struct source_file *file, byte_vec *content)
{
	vec_release(&file->content);
	file->content = *content;
	*content = (byte_vec){ 0 };
	file->lines.count = 0;
	return split_lines(file);
}

/* Does nothing once a file was found. */
static struct perun_error *try_path(struct source_file *file, const char *start, const char *rest)
{
	if (file->path)
		return NULL;
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s%s%s", start, *start && *rest && *rest != '/' ? "/" : "",
			  rest));
	AUTO_CLOSE int fd = open_regular(path);
	struct stat status;
	/* Those in /proc have no size, and some never end. */
	if (fd < 0 || fstat(fd, &status) || !status.st_size || status.st_size > MAX_SOURCE_BYTES)
		return NULL;
	TRY(error_wrap(read_all(fd, &file->content), "%s", path));
	file->date = status.st_mtime;
	file->path = TAKE(path);
	return split_lines(file);
}

struct perun_error *source_file_open(const struct source_search *search, const char *path,
				     struct source_file *ret)
{
	vec_for_each(map, &search->prefix_maps) {
		size_t old = strcspn(*map, "=");
		if (!strncmp(path, *map, old) &&
		    (!old || path[old - 1] == '/' || path[old] == '/' || !path[old]))
			TRY(try_path(ret, *map + old + 1, path + old));
	}
	for (const char *end = path; end; end = *end ? strchr(end + 1, '/') : NULL)
		vec_for_each(directory, &search->directories)
			TRY(try_path(ret, *directory, end));
	return try_path(ret, "", path);
}

struct perun_error *source_line_text(const struct source_file *file, uint32_t number,
				     byte_vec *text)
{
	struct span line =
		number - 1 < file->lines.count ? file->lines.at[number - 1] : span_of("");
	text->count = 0;
	for (const char *at = line.at; at < span_end(line); at++)
		TRY(*at == '\t' ? vec_append(text, "        ", TAB_WIDTH - text->count % TAB_WIDTH)
				: vec_push(text, *at ? *at : ' '));
	return vec_push(text, '\0');
}
