#include "cli/viewing.h"

const struct command report_command = {
	.name = "report",
	.operands = "PROFILE",
	.summary = "show where one profile's cost is",
	.description =
		"Show each function's own cost (self) and its cost with all that it calls (total).\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 1,
	.groups = { &view_options, &filter_options, &symbol_options, &common_options },
	.run = run_view,
};
