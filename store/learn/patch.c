#include "learn/patch.h"

void patch_release(struct patch *patch)
{
	vec_for_each(file, &patch->files) {
		for (int i = 0; i < VERSIONS; i++) {
			vec_release(&file->versions[i].path);
			vec_release(&file->versions[i].text);
			vec_release(&file->versions[i].partners);
		}
	}
	vec_release(&patch->files);
}

/* What follows a backslash in a path that git has quoted. */
static char take_escaped(struct span *text)
{
	static const char letters[] = "abtnvfr";
	unsigned code = 0, digits = 0;
	for (; digits < 3 && text->length && is_digit(*text->at); digits++) {
		code = code * 8 + (unsigned)(*text->at - '0');
		*text = span_from(*text, 1);
	}
	if (digits || !text->length)
		return (char)code;
	char sign = *text->at;
	const char *letter = sign ? strchr(letters, sign) : NULL;
	*text = span_from(*text, 1);
	return (char)(letter ? '\a' + (letter - letters) : sign);
}

static struct perun_error *read_path(struct span text, byte_vec *ret)
{
	span_drop_suffix(&text, "\t");
	bool quoted = span_drop_prefix(&text, "\"") && span_drop_suffix(&text, "\"");
	if (span_is(text, "/dev/null"))
		text = span_of("");
	ret->count = 0;
	while (text.length) {
		char sign = *text.at;
		text = span_from(text, 1);
		if (quoted && sign == '\\')
			sign = take_escaped(&text);
		TRY(vec_push(ret, sign));
	}
	return vec_push(ret, '\0');
}

static struct perun_error *add_line(struct patch_file *file, struct span line)
{
	bool has[VERSIONS] = { !span_starts(line, "+"), !span_starts(line, "-") };
	if (line.length && !strchr(" +-", *line.at))
		return fail("it is no line of a hunk");
	size_t numbers[VERSIONS] = { file->versions[OLD].partners.count,
				     file->versions[NEW].partners.count };
	line = span_from(line, line.length > 0);
	for (int i = 0; i < VERSIONS; i++) {
		struct file_version *version = &file->versions[i];
		if (!has[i])
			continue;
		if (version->text.count + line.length >= INT32_MAX)
			return fail("the file has more than 2 GiB");
		TRY(vec_push(&version->partners, has[!i] ? (uint32_t)numbers[!i] : 0));
		TRY(vec_append(&version->text, line.at, line.length));
		TRY(vec_push(&version->text, '\n'));
	}
	return NULL;
}

enum part {
	IN_HEADER,
	AFTER_RENAME,
	AFTER_PATHS,
	IN_HUNK
};

static struct perun_error *start_file(struct patch *patch)
{
	TRY(vec_push(&patch->files, (struct patch_file){ 0 }));
	for (int i = 0; i < VERSIONS; i++) {
		TRY(vec_push(&vec_last(&patch->files)->versions[i].path, '\0'));
		TRY(vec_push(&vec_last(&patch->files)->versions[i].partners, 0));
	}
	return NULL;
}

static struct perun_error *read_line(struct patch *patch, struct span line, enum part *part)
{
	if (span_starts(line, "diff ")) {
		*part = IN_HEADER;
		return NULL;
	}
	if (*part == IN_HEADER) {
		bool renames = span_drop_prefix(&line, "rename from ");
		if (!renames && !span_drop_prefix(&line, "--- "))
			return NULL;
		*part = renames ? AFTER_RENAME : AFTER_PATHS;
		TRY(start_file(patch));
		return read_path(line, &vec_last(&patch->files)->versions[OLD].path);
	}
	struct patch_file *file = vec_last(&patch->files);
	if (*part == AFTER_RENAME) {
		*part = span_starts(line, "--- ") ? AFTER_PATHS : AFTER_RENAME;
		return span_drop_prefix(&line, "rename to ")
			       ? read_path(line, &file->versions[NEW].path)
			       : NULL;
	}
	if (*part == AFTER_PATHS && span_drop_prefix(&line, "+++ "))
		return read_path(line, &file->versions[NEW].path);
	if (*part == IN_HUNK && !span_starts(line, "@@"))
		return span_starts(line, "\\") ? NULL : add_line(file, line);
	bool from_start = span_starts(line, "@@ -0,") || span_starts(line, "@@ -1,") ||
			  span_starts(line, "@@ -1 ");
	if (*part == IN_HUNK || !from_start)
		return fail("it leaves lines out; unset GIT_DIFF_OPTS");
	*part = IN_HUNK;
	return NULL;
}

struct perun_error *patch_parse(struct span text, struct patch *ret)
{
	enum part part = IN_HEADER;
	for (size_t number = 1; text.length; number++) {
		struct span line = span_next_line(&text);
		TRY(error_wrap(read_line(ret, line, &part), "line %zu of git's diff", number));
	}
	return NULL;
}
