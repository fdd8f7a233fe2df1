#include <errno.h>

#include "base/nearest.h"
#include "base/output_file.h"
#include "cli/console.h"
#include "cli/properties.h"
#include "cli/viewing.h"
#include "views/gate_view.h"

#define CONFIG_NAME ".perun.conf"

struct check_choices {
	const char *config, *min_share, *unclear, *markdown, *junit;
	pattern_vec ignored_functions, ignored_metrics, properties;
};

static const struct own_options options = {
	{ "Gate",
	  (const struct option_spec[]){
		  OPTION_IN(check_choices, "config", 0, "FILE", config,
			    "the rules; else the nearest " CONFIG_NAME " in the repository"),
		  OPTION_IN(check_choices, "properties", 0, "FILE", properties,
			    "verify those too; else the nearest " PROPERTIES_NAME),
		  OPTION_IN(check_choices, "min-share", 0, "P", min_share,
			    "a function below P percent of the total passes; else 1"),
		  OPTION_IN(check_choices, "unclear", 0, "RESULT", unclear,
			    "for what may be worse: pass (default), inconclusive or fail"),
		  OPTION_IN(check_choices, "ignore-function", 0, "GLOB", ignored_functions,
			    "do not check such a function; may be repeated"),
		  OPTION_IN(check_choices, "ignore-metric", 0, "GLOB", ignored_metrics,
			    "do not check such a metric; may be repeated"),
		  OPTION_IN(check_choices, "markdown", 0, "FILE", markdown,
			    "also write Markdown; '-' writes it in place of the text"),
		  OPTION_IN(check_choices, "junit", 0, "FILE", junit, "likewise, JUnit XML"),
		  { 0 },
	  } },
	sizeof(struct check_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *read_config(const char *path, struct policy *policy)
{
	AUTO(input) *input = NULL;
	TRY(input_open(path, NULL, &input));
	return policy_read(policy, &input);
}

static struct perun_error *make_policy(const struct arguments *arguments,
				       const struct check_choices *choices, struct policy *policy)
{
	AUTO_FREE char *found = NULL;
	if (!choices->config)
		TRY(find_project_file(CONFIG_NAME, &found));
	const char *path = choices->config ? choices->config : found;
	if (path)
		TRY(error_wrap(read_config(path, policy), "%s", path));
	const char *const flags[][2] = { { "threshold", arguments->threshold },
					 { "min-share", choices->min_share },
					 { "unclear", choices->unclear } };
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i][1])
			TRY(policy_set(policy, flags[i][0], flags[i][1]));
	vec_for_each(pattern, &choices->ignored_functions)
		TRY(policy_set(policy, "ignore-function", *pattern));
	vec_for_each(pattern, &choices->ignored_metrics)
		TRY(policy_set(policy, "ignore-metric", *pattern));
	return NULL;
}

static bool has_only_failed_runs(const struct perun_profile *profile)
{
	vec_for_each(run, &profile->runs)
		if (!run->failed)
			return false;
	return true;
}

/* Sets *@absence if there is a target to check, but no baseline. */
static struct perun_error *open_sides(struct subject *subject, const struct arguments *arguments,
				      struct perun_store *store, char **absence)
{
	char **names = arguments->operands;
	bool not_found = (*names[BASE] == '.' || *names[BASE] == '/') &&
			 access(names[BASE], F_OK) && errno == ENOENT;
	struct arguments watched = *arguments;
	/* Or a commit that was never recorded would be compared with its parent, and pass. */
	watched.exact_target = true;
	watched.open.not_found = not_found ? NULL : &not_found;
	AUTO(perun_error) *error = subject_open(subject, &watched, store);
	if (error && (!not_found || error == &out_of_memory || subject->profiles[BASE]))
		return TAKE(error);
	if (error)
		TRY(profile_open(store, names[TARGET], &arguments->open,
				 &subject->profiles[TARGET]));
	/* A program that crashes early looks fast. */
	if (has_only_failed_runs(subject->profiles[TARGET]))
		return fail("'%s' has only failed runs, so it cannot be checked", names[TARGET]);
	if (error)
		return format_string(absence, "no baseline: %s", error->message);
	if (has_only_failed_runs(subject->profiles[BASE]))
		return format_string(absence, "no baseline: '%s' has only failed runs",
				     names[BASE]);
	return NULL;
}

/* One file of rules serves all collectors, so only a near miss is taken for a slip. */
static void doubt_metric_rules(const struct policy *policy, const struct perun_profile *profile)
{
	vec_for_each(rule, &policy->rules) {
		if (rule->kind != RULE_METRIC || strpbrk(rule->pattern, "*?:"))
			continue;
		struct nearest nearest = { span_of(rule->pattern) };
		vec_for_each(metric, &profile->metrics)
			nearest_offer(&nearest, metric->name);
		if (nearest.distance <= 1 && *nearest_guess(&nearest).text)
			say("warning: a rule names the unknown metric '%s'; %s", rule->pattern,
			    nearest_advice(&nearest).text);
	}
}

static struct perun_error *judge_sides(struct subject *subject, struct arguments *arguments,
				       const struct policy *policy, struct gate *gate)
{
	arguments->threshold = NULL; /* the policy has it */
	TRY(subject_overlay(subject, arguments));
	doubt_metric_rules(policy, subject->profiles[TARGET]);
	TRY(gate_judge(gate, &subject->overlay, policy));
	SCOPED_VEC metric_pair_vec unpaired = { 0 };
	TRY(view_unpaired_metrics(&subject->view, &unpaired));
	vec_for_each(pair, &unpaired) {
		enum side side = pair->of[BASE] ? BASE : TARGET;
		say("warning: only %s has %s, so that is not checked", gate->names[side],
		    pair->of[side]->label);
	}
	return NULL;
}

/* On the stacks that "verify" sees, without the inlined frames that only matching needs. */
static struct perun_error *verify_sides(const struct subject *subject,
					const struct arguments *arguments,
					struct perun_store *store, bool has_base,
					struct verification *verification)
{
	SCOPED(subject) plain = { 0 };
	const struct perun_profile *profiles[SIDES] = { 0 };
	if (!verification->checks.count)
		return NULL;
	for (int side = has_base && verification_needs_baseline(verification) ? BASE : TARGET;
	     side < SIDES; side++) {
		profiles[side] = subject->profiles[side];
		if (!profile_has_inlined(profiles[side]) || arguments->open.filter.expand_inlined)
			continue;
		AUTO(perun_builder) *builder = NULL;
		TRY(builder_create(&builder));
		TRY(filter_add_profile(&(struct filter){ 0 }, builder, profiles[side]));
		TRY(builder_finish_copy(TAKE(builder), &plain.profiles[side]));
		profiles[side] = plain.profiles[side];
	}
	TRY(verify_profiles(verification, store, profiles, &arguments->open.filter));
	say_property_warnings(verification);
	return NULL;
}

static bool is_standard_output(const char *path)
{
	return path && !strcmp(path, "-");
}

static struct perun_error *write_report(const struct gate *gate, const char *path,
					void (*writer)(const struct gate *, FILE *),
					const struct arguments *arguments,
					struct perun_store *store)
{
	if (is_standard_output(path))
		writer(gate, stdout);
	if (!path || is_standard_output(path))
		return NULL;
	SCOPED(output_file) file = { 0 };
	TRY(open_output(&file, path, "file for the report", arguments, store));
	writer(gate, file.stream);
	return output_file_commit(&file);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct check_choices *choices = values_of(arguments, &options)->values;
	int printed = arguments->json + is_standard_output(choices->markdown) +
		      is_standard_output(choices->junit);
	if (printed > 1)
		return fail(
			"only one report can go to standard output; name a file for the others");
	SCOPED(policy) policy = { 0 };
	SCOPED(subject) subject = { 0 };
	SCOPED(gate) gate = { .names = { arguments->operands[BASE], arguments->operands[TARGET] } };
	AUTO_FREE char *absence = NULL;
	TRY(make_policy(arguments, choices, &policy));
	SCOPED(properties) properties = { 0 };
	SCOPED(verification) verification = { 0 };
	TRY(load_properties(&properties, &choices->properties, true));
	TRY(verification_init(&verification, &properties));
	arguments->open.with_streams =
		verification_needs_streams(&verification, &arguments->open.filter);
	TRY(open_sides(&subject, arguments, store, &absence));
	TRY(verify_sides(&subject, arguments, store, !absence, &verification));
	gate.obstacle = absence;
	if (absence)
		gate.outcome = OUTCOME_INCONCLUSIVE;
	else
		TRY(judge_sides(&subject, arguments, &policy, &gate));

	gate.verification = &verification;
	gate.outcome = MAX(gate.outcome, verification.outcome);
	*status = status_of_outcome(gate.outcome);
	TRY(write_report(&gate, choices->markdown, gate_markdown, arguments, store));
	TRY(write_report(&gate, choices->junit, gate_junit, arguments, store));
	TRY(write_report(&gate, arguments->json ? "-" : NULL, gate_json, arguments, store));
	struct terminal terminal = console_terminal(arguments->colour);
	return printed ? NULL : gate_print(&gate, &terminal);
}

static const struct option_group output_options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		METRIC_OPTION("check only this metric; else all that both have"),
		{ 0 },
	},
};

const struct command check_command = {
	.name = "check",
	.operands = "BASE TARGET",
	.summary = "fail if a profile is worse than its baseline",
	.description =
		"Check each metric's total, each function's self cost and the project's properties. The\n"
		"exit status is 1 on a regression or a violation, 3 if it cannot tell, and 2 on an error.\n" PROFILE_HELP,
	.min_operands = 2,
	.max_operands = 2,
	.needs_no_lines = true,
	.own_options = own_options,
	.groups = { &output_options, &compare_options, &filter_options, &symbol_options,
		    &common_options },
	.run = run,
};
