#include "base/list_file.h"

#include "base/decode.h"

static struct span before_comment(struct span line)
{
	for (size_t i = 0; i < line.length; i += line.at[i] == '\\' ? 2 : 1)
		if (line.at[i] == '#')
			return (struct span){ line.at, i };
	return line;
}

struct perun_error *list_read(struct input **input, list_taker *take, void *state)
{
	TRY(input_decompress(input));
	TRY(input_decode_text(input));
	for (;;) {
		struct span line;
		TRY(input_line(*input, &line));
		if (!line.at)
			return NULL;
		if (memchr(line.at, '\0', line.length))
			return fail("line %" PRIu64 ": this is no text; list one on each line",
				    (*input)->line);
		line = span_trim(without_marks(before_comment(line)));
		if (line.length)
			TRY(error_wrap(take(state, line), "line %" PRIu64, (*input)->line));
	}
}

struct perun_error *list_file_read(const char *path, list_taker *take, void *state)
{
	AUTO(input) *input = NULL;
	struct perun_error *error = input_open(path, NULL, &input);
	return error_wrap(error ? error : list_read(&input, take, state), "%s", path);
}

void list_file_write_name(FILE *out, const char *name)
{
	for (const char *at = name; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			fputs("[[:cntrl:]]", out);
		else if (*at == ' ' && (at == name || !at[1]))
			fputs("[ ]", out);
		else
			fprintf(out, strchr("*?[\\#", *at) ? "\\%c" : "%c", *at);
	}
}
