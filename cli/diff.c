#include "cli/viewing.h"

static const struct option_group annotate_options = {
	"Within a function, on each side",
	(const struct option_spec[]){
		ANNOTATE_OPTIONS,
		{ 0 },
	},
};

const struct command diff_command = {
	.name = "diff",
	.operands = "BASE TARGET",
	.summary = "show what changed between two profiles",
	.description =
		"Show what costs more or less in TARGET than in BASE, clear changes first.\n" PROFILE_HELP,
	.min_operands = 2,
	.max_operands = 2,
	.needs_no_lines = true,
	.groups = { &view_options, &compare_options, &annotate_options, &diffkemp_options,
		    &html_options, &filter_options, &symbol_options, &common_options },
	.run = run_view,
};
