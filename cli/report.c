#include "cli/console.h"
#include "cli/viewing.h"

static struct perun_error *show_latencies(struct arguments *arguments, struct perun_store *store)
{
	if (arguments->annotate.pattern || arguments->annotate.instructions || arguments->stacks ||
	    arguments->top_down || arguments->bottom_up)
		return fail("--latency is a view of its own, and goes with no other");
	struct terminal terminal = console_terminal(arguments->colour);
	SCOPED(subject) subject = { 0 };
	TRY(subject_open_whole(&subject, arguments, store));
	const struct perun_profile *profile = subject.profiles[BASE];
	return arguments->json ? latencies_json(&(struct json){ .out = stdout }, profile,
						subject.view.limit)
			       : latencies_print(profile, subject.view.limit, &terminal);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	if (!arguments->latency || arguments->html)
		return run_view(arguments, store, status);
	TRY(check_html_options(arguments));
	return show_latencies(arguments, store);
}

static const struct option_group annotate_options = {
	"Within a function",
	(const struct option_spec[]){
		ANNOTATE_OPTIONS,
		OPTION("latency", 0, NULL, latency, "show how long calls took; for ktrace's runs"),
		{ 0 },
	},
};

const struct command report_command = {
	.name = "report",
	.operands = "PROFILE",
	.summary = "show where one profile's cost is",
	.description =
		"Show each function's own cost (self) and its cost with all that it calls (total).\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 1,
	.needs_no_lines = true,
	.groups = { &view_options, &annotate_options, &html_options, &filter_options,
		    &symbol_options, &common_options },
	.run = run,
};
