#include "cli/console.h"
#include "cli/properties.h"
#include "cli/viewing.h"
#include "views/verify_view.h"

struct verify_choices {
	pattern_vec files;
	const char *baseline;
};

static const struct own_options options = {
	{ "Properties",
	  (const struct option_spec[]){
		  OPTION_IN(verify_choices, "properties", 0, "FILE", files,
			    "those in FILE; else the nearest " PROPERTIES_NAME),
		  OPTION_IN(verify_choices, "baseline", 0, "PROFILE", baseline,
			    "what baseline(...) is of"),
		  { 0 },
	  } },
	sizeof(struct verify_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct verify_choices *choices = values_of(arguments, &options)->values;
	SCOPED(properties) properties = { 0 };
	TRY(load_properties(&properties, &choices->files, arguments->operand_count == 1));
	for (char **text = arguments->operands + 1; *text; text++)
		TRY(properties_add(&properties, span_of(*text), NULL, 0));
	if (!properties.all.count)
		return fail("there is no property; give one, or a file of them with --properties");

	SCOPED(subject) subject = { .view.names = { choices->baseline, arguments->operands[0] } };
	SCOPED(verification) verification = { 0 };
	TRY(verification_init(&verification, &properties));
	if (!choices->baseline && verification_needs_baseline(&verification))
		return fail("a property uses baseline(); give --baseline PROFILE");
	arguments->open.with_streams =
		verification_needs_streams(&verification, &arguments->open.filter);
	for (int side = choices->baseline ? BASE : TARGET; side < SIDES; side++)
		TRY(profile_open(store, subject.view.names[side], &arguments->open,
				 &subject.profiles[side]));
	TRY(verify_profiles(&verification, store,
			    (const struct perun_profile *const *)subject.profiles,
			    &arguments->open.filter));
	for (int side = choices->baseline ? BASE : TARGET; side < SIDES; side++)
		say_warnings(subject.view.names[side], subject.profiles[side]);
	say_property_warnings(&verification);
	*status = status_of_outcome(verification.outcome);

	struct terminal terminal = console_terminal(arguments->colour);
	if (!arguments->json)
		return verification_print(&verification, &terminal);
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_string(&json, "result", outcome_name(verification.outcome));
	json_string(&json, "verdict", property_verdict(verification.outcome));
	verification_json(&json, &verification);
	json_close(&json, '}');
	return NULL;
}

const struct command verify_command = {
	.name = "verify",
	.operands = "PROFILE [PROPERTY...]",
	.summary = "check properties of events, stacks and budgets",
	.description =
		"The exit status is 0 if all hold, 1 if one is violated, and 3 if one is inconclusive.\n"
		"  always (enter(\"request\") -> eventually[0,5ms] exit(\"request\"))\n"
		"  AG (fn(\"render\") -> not EF fn(\"malloc\"))\n"
		"  p99(duration(\"request\")) < 5ms and rate(enter(\"malloc\")) < 1000/s\n"
		"  total(\"parse\") <= 1.1 * baseline(total(\"parse\"))\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.needs_no_lines = true,
	.own_options = own_options,
	.groups = { &plain_output_options, &filter_options, &symbol_options, &common_options },
	.run = run,
};
