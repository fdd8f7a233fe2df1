#include "base/folded_line.h"

#include "base/escape.h"

void folded_line_release(struct folded_line *line)
{
	vec_release(&line->text);
	vec_release(&line->ends);
}

struct perun_error *folded_line_set(struct folded_line *line, size_t depth, const char *name)
{
	line->ends.count = depth - 1;
	line->text.count = depth > 1 ? *vec_last(&line->ends) : 0;
	TRY(vec_reserve(&line->text, strlen(name) + 1));
	if (depth > 1)
		line->text.at[line->text.count++] = ';';
	for (; *name; name++)
		line->text.at[line->text.count++] =
			(char)(*name == ';'			? ':'
			       : *name == '\n' || *name == '\r' ? ' '
								: *name);
	return vec_push(&line->ends, line->text.count);
}

void folded_line_write(const struct folded_line *line, FILE *out, bool to_terminal)
{
	if (!line->ends.count)
		fputs("[root]", out);
	else if (to_terminal)
		write_printable(out, (struct span){ line->text.at, line->text.count });
	else
		fwrite(line->text.at, 1, line->text.count, out);
}
