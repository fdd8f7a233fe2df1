#include "cli/console.h"
#include "cli/viewing.h"
#include "views/explanation_view.h"

enum {
	CAUSES_ON_A_TERMINAL = 5
};

struct explain_choices {
	bool no_git, costs_only;
};

static const struct own_options options = {
	{ "Evidence",
	  (const struct option_spec[]){
		  OPTION_IN(explain_choices, "no-git", 0, NULL, no_git,
			    "do not consult the git diff and blame"),
		  OPTION_IN(explain_choices, "costs-only", 0, NULL, costs_only,
			    "consult neither git nor the machine code"),
		  { 0 },
	  } },
	sizeof(struct explain_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

/* With --metric the overlay has no other, and so not the counts of calls. */
static struct perun_error *overlay_with_counts(struct subject *subject,
					       const struct arguments *arguments,
					       const struct metric_pair **ret)
{
	struct arguments all = *arguments;
	all.metric = NULL;
	TRY(subject_overlay(subject, &all));
	*ret = subject->overlay.metrics.at;
	if (!arguments->metric)
		return NULL;
	SCOPED(overlay) chosen = { 0 };
	TRY(overlay_init(&chosen, subject->profiles[BASE], subject->profiles[TARGET],
			 arguments->metric));
	vec_for_each(metric, &subject->overlay.metrics) {
		*ret = metric;
		if (metric->of[BASE] == chosen.metrics.at->of[BASE])
			return NULL;
	}
	return fail("the profiles do not share the metric '%s'", arguments->metric);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	const struct explain_choices *choices = values_of(arguments, &options)->values;
	if (arguments->shares)
		return fail("shares have no total that could get worse; leave out --shares");
	struct terminal terminal = console_terminal(arguments->colour);
	SCOPED(subject) subject = { 0 };
	subject.view.limit = terminal.width && !arguments->json ? CAUSES_ON_A_TERMINAL : 0;
	const struct metric_pair *metric;
	arguments->open.with_streams = true; /* for the source lines */
	TRY(subject_open(&subject, arguments, store));
	TRY(overlay_with_counts(&subject, arguments, &metric));

	SCOPED(evidence) evidence = { &subject.overlay, subject.view.diffkemp,
				      .without_git = choices->no_git || choices->costs_only,
				      .without_code = choices->costs_only };
	SCOPED_VEC function_row_vec rows = { 0 };
	SCOPED(explanation) explanation = { 0 };
	if (metric_pair_has_stacks(metric))
		TRY(rank_functions(&subject.overlay, metric, SELF_COST, &rows));
	TRY(explain(&evidence, metric, &rows, &explanation));
	TRY(add_suspects(&explanation, &evidence, &rows));
	if (!arguments->json)
		return explanation_print(&explanation, subject.view.limit, &terminal);
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	TRY(explanation_json(&json, &explanation, subject.view.limit, false));
	json_close(&json, '}');
	return NULL;
}

static const struct option_group output_options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		METRIC_OPTION("the metric to explain; else the first"),
		LIMIT_OPTIONS("at most N causes, 0 for all; on a terminal 5"),
		{ 0 },
	},
};

const struct command explain_command = {
	.name = "explain",
	.operands = "BASE TARGET",
	.summary = "tell why a profile got worse",
	.description =
		"Rank the functions that made TARGET cost more than BASE, with their commits and\n"
		"lines. If main calls an unchanged function more often, the cause is main.\n" PROFILE_HELP,
	.min_operands = 2,
	.max_operands = 2,
	.own_options = own_options,
	.groups = { &output_options, &compare_options, &diffkemp_options, &filter_options,
		    &symbol_options, &common_options },
	.run = run,
};
