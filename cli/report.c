#include "access/disassemble.h"
#include "cli/console.h"
#include "cli/viewing.h"
#include "engine/metric_choice.h"

static struct perun_error *show_latencies(struct arguments *arguments, struct perun_store *store)
{
	if (arguments->annotate.pattern || arguments->stacks || arguments->top_down ||
	    arguments->bottom_up)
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
	struct annotate_options *options = &arguments->annotate;
	if (!options->pattern && options->instructions)
		return fail("--asm goes with --annotate FUNCTION");
	TRY(check_html_options(arguments));
	if (arguments->html)
		return run_html(arguments, store);
	if (arguments->latency)
		return show_latencies(arguments, store);
	if (!options->pattern)
		return run_view(arguments, store, status);
	if (arguments->stacks || arguments->top_down || arguments->bottom_up)
		return fail("--annotate goes with none of --stacks, --top-down and --bottom-up");
	TRY(source_search_check(&options->sources));
	options->disassemble = disassemble;
	options->symfs = arguments->open.read.symbols.symfs;
	arguments->open.with_streams = true;
	/* A file is read for this function alone, wherever that is. */
	if (!arguments->no_lines)
		arguments->open.read.symbols.debug_depth = DEBUG_ALL;

	SCOPED(subject) subject = { 0 };
	SCOPED(annotations) annotations = { 0 };
	uint32_t metric = 0;
	TRY(subject_open(&subject, arguments, store));
	struct perun_profile *profile = subject.profiles[BASE];
	size_t said = profile->warnings.count;
	TRY(choose_metric(profile, arguments->metric, &metric));
	TRY(annotate(profile, metric, options, &annotations));
	for (size_t i = said; i < profile->warnings.count; i++)
		say("warning: %s", profile->warnings.at[i]);
	if (!arguments->json) {
		struct terminal terminal = console_terminal(arguments->colour);
		return annotations_print(&annotations, subject.view.limit, &terminal);
	}
	TRY(subject_overlay(&subject, arguments));
	subject.view.annotations = &annotations;
	return view_json(&subject.view, stdout);
}

static const struct option_group annotate_options = {
	"Within a function",
	(const struct option_spec[]){
		OPTION("annotate", 0, "GLOB", annotate.pattern,
		       "show such functions' own cost by source line"),
		OPTION("asm", 0, NULL, annotate.instructions, "show it by instruction"),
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
