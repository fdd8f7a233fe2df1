#include "base/folded_line.h"
#include "formats/folded.h"
#include "model/copy.h"
#include "model/costs.h"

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
