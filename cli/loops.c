#include "cli/console.h"
#include "cli/viewing.h"
#include "views/loop_view.h"

static struct perun_error *check_survey(const struct loop_survey *survey, bool by_stack)
{
	if (!survey->runs)
		return fail(
			"this profile has no loops; record a 'perun cc' build with '--with llvm', or any with '--with valgrind --loops'");
	vec_for_each(loop, &survey->loops)
		if (loop->sum.node != PERUN_ROOT)
			return NULL;
	return by_stack && survey->loops.count
		       ? fail("this profile's loops have no stacks; build with 'perun cc --count=blocks,calls'")
		       : NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	struct terminal terminal = console_terminal(arguments->colour);
	SCOPED(subject) subject = { 0 };
	SCOPED(loop_survey) survey = { 0 };
	TRY(subject_open_whole(&subject, arguments, store));
	TRY(loop_survey_build(subject.profiles[BASE], arguments->stacks, &survey));
	TRY(check_survey(&survey, arguments->stacks));
	if (!arguments->json)
		return loops_print(&survey, subject.view.limit, &terminal);
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	TRY(loops_json(&json, &survey, subject.view.limit));
	json_close(&json, '}');
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		OPTION("stacks", 0, NULL, stacks, "list a loop once for each stack that it ran in"),
		LIMIT_OPTIONS("at most N loops, 0 for all; on a terminal 25"),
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
