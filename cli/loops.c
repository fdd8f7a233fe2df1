#include "cli/console.h"
#include "cli/viewing.h"

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	struct terminal terminal = console_terminal(arguments->colour);
	SCOPED(subject) subject = { 0 };
	TRY(subject_open_whole(&subject, arguments, store));
	const struct perun_profile *profile = subject.profiles[BASE];
	return arguments->json ? loops_json(profile, subject.view.limit, stdout)
			       : loops_print(profile, subject.view.limit, &terminal);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("json", 0, NULL, json, "write JSON"),
		OPTION("limit", 0, "N", limit, "at most N loops, 0 for all; on a terminal 25"),
		{ 0 },
	},
};

const struct command loops_command = {
	.name = "loops",
	.operands = "PROFILE",
	.summary = "show each loop's trips and floating-point work",
	.description =
		"List the loops that ran, with how often each was entered, its iterations, their\n"
		"mean per entry (trips), and the floating-point operations in its code.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 1,
	.groups = { &options, &symbol_options, &common_options },
	.run = run,
};
