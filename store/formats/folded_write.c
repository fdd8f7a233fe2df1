#include "base/escape.h"
#include "formats/folded.h"
#include "model/copy.h"
#include "model/costs.h"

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

struct perun_error *folded_prepare(struct perun_profile **profile)
{
	const struct function *functions = (*profile)->functions.at;
	for (size_t i = 0; i < (*profile)->functions.count; i++)
		if (*functions[i].object || *functions[i].file)
			return profile_select(profile, &(struct selection){ .names_only = true });
	return NULL;
}

struct perun_error *folded_write(FILE *out, struct perun_profile **profile,
				 const struct write_options *options)
{
	TRY(folded_prepare(profile));
	const struct node *nodes = (*profile)->nodes.at;
	const struct metric *metric = &(*profile)->metrics.at[options->metric];
	struct cost_reader costs = cost_reader_of(&metric->costs);
	SCOPED(folded_line) line = { 0 };
	size_t depth = 0;
	for (uint32_t node = 0; node < (*profile)->nodes.count && !ferror(out); node++) {
		if (node != PERUN_ROOT) {
			for (uint32_t at = node - 1; at != nodes[node].parent;
			     at = nodes[at].parent)
				depth--;
			TRY(folded_line_set(&line, ++depth,
					    (*profile)->functions.at[nodes[node].function].name));
		}
		int64_t value = cost_read(&costs, node).value;
		if (!value)
			continue;
		folded_line_write(&line, out, options->to_terminal);
		fprintf(out, " %s\n", quotient_format(value, metric_divisor(metric)).text);
	}
	return NULL;
}
