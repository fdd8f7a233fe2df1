#include "cli/console.h"
#include "cli/viewing.h"
#include "contrib/advise/advice.h"
#include "symbols/elf_file.h"
#include "views/amounts.h"

enum {
	FEW_SAMPLES = 500
};

struct advise_choices {
	const char *keep, *model;
	bool train, by_size;
};

#define CHOICE(...) OPTION_IN(advise_choices, __VA_ARGS__)

static const struct own_options options = {
	{ "Choosing",
	  (const struct option_spec[]){
		  CHOICE("keep", 0, "P", keep,
			 "leave P percent of the cost on its own function; else 95"),
		  CHOICE("model", 0, "FILE", model, "use it in place of the limit on size"),
		  CHOICE("train", 0, NULL, train,
			 "learn a model from pairs of a BINARY and a PROFILE with calls"),
		  CHOICE("by-size", 0, NULL, by_size, "learn only a limit on a function's size"),
		  { 0 },
	  } },
	sizeof(struct advise_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *read_binary(struct advice *advice, const char *path,
				       const struct arguments *arguments)
{
	TRY(error_wrap(advice_read_binary(advice, path, &arguments->open.read.symbols), "%s",
		       path));
	/* A few are the linker's, or padding. */
	if (!advice->named || advice->unnamed > (advice->named + advice->unnamed) / 4)
		say("warning: %s: %zu of %zu functions have no symbol, so its code cannot put them on a list; give a build that is not stripped",
		    path, advice->unnamed, advice->named + advice->unnamed);
	return NULL;
}

/* Any two programs share a few names, such as main and _init. */
static void doubt_the_pair(const struct advice *advice, const char *profile)
{
	if (advice->cost > 0 && advice->foreign_share > 0.5)
		say("warning: '%s' may be of another program: it ran no %s, whose functions' names have only %s of its cost",
		    profile, advice->object, format_share(1 - advice->foreign_share, 1).text);
}

static struct perun_error *read_costs(struct advice *advice, const char *name,
				      const struct arguments *arguments, struct perun_store *store,
				      struct perun_profile **ret)
{
	TRY(profile_open(store, name, &arguments->open, ret));
	say_warnings(name, *ret);
	TRY(error_wrap(advice_read_profile(advice, *ret, arguments->metric), "%s", name));
	doubt_the_pair(advice, name);
	return NULL;
}

struct lessons {
	VEC(struct advice) programs;
};

static void lessons_release(struct lessons *lessons)
{
	vec_for_each(program, &lessons->programs)
		advice_release(program);
	vec_release(&lessons->programs);
}

static struct perun_error *train(const struct arguments *arguments, struct perun_store *store,
				 struct training training)
{
	SCOPED(lessons) lessons = { 0 };
	SCOPED(output_file) file = { 0 };
	SCOPED_VEC byte_vec text = { 0 };
	struct linear_model model;
	if (arguments->operand_count % 2 || !arguments->output)
		return fail("--train takes -o MODEL, and pairs of a BINARY and its PROFILE");
	training.count = arguments->operand_count / 2;
	TRY(vec_resize(&lessons.programs, training.count));
	training.programs = lessons.programs.at;
	for (size_t i = 0; i < training.count; i++) {
		AUTO(perun_profile) *profile = NULL;
		struct advice *program = &training.programs[i];
		const char *binary = arguments->operands[2 * i];
		const char *name = arguments->operands[2 * i + 1];
		TRY(read_binary(program, binary, arguments));
		TRY(read_costs(program, name, arguments, store, &profile));
		program->metric = NULL;
		if (program->evidence != EVIDENCE_COUNTS || !program->named)
			return fail(
				"'%s' counts no calls of the functions in %s; record it with '--with llvm', '--with valgrind' or ktrace",
				name, binary);
	}
	TRY(advice_train(&training, &model));
	TRY(linear_format(&model, &text));
	TRY(open_output(&file, arguments->output, "-o", arguments, store));
	fprintf(file.stream, "# For 'perun advise --model'. It was trained on %zu profile%s.\n%s",
		training.count, plural(training.count), text.at);
	return output_file_commit(&file);
}

static bool is_binary(const char *path)
{
	SCOPED(elf_file) file = { 0 };
	struct stat status;
	return !stat(path, &status) && S_ISREG(status.st_mode) && elf_file_open(path, &file);
}

static void say_what_lacks(const struct advice *advice, const char *profile, bool has_keep)
{
	if (profile && advice->evidence == EVIDENCE_BINARY)
		say("warning: '%s' has no cost in the functions of %s, so only their code is judged",
		    profile, advice->object);
	else if (advice->evidence == EVIDENCE_BINARY)
		say("%swithout a profile, a hot function may be skipped; add one, best with calls",
		    has_keep ? "warning: --keep has no effect: " : "");
	else if (advice->samples && advice->samples < FEW_SAMPLES)
		say("warning: the costs rest on %" PRId64 " samples; record for longer",
		    advice->samples);
}

static struct perun_error *advise(const struct arguments *arguments, struct perun_store *store,
				  const struct advise_choices *choices, double keep)
{
	AUTO(perun_profile) *profile = NULL;
	SCOPED(advice) advice = { 0 };
	SCOPED(output_file) file = { 0 };
	struct terminal terminal = console_terminal(arguments->colour);
	size_t limit = terminal.width && !arguments->json ? ROWS_ON_A_TERMINAL : 0;
	struct linear_model model;
	if (arguments->operand_count > 2 || choices->by_size)
		return fail("--by-size, or more than one BINARY and PROFILE, goes with --train");
	TRY(parse_limit(arguments, &limit));
	TRY(advice_model_read(choices->model, &model));
	bool has_binary = arguments->operand_count == 2 || is_binary(arguments->operands[0]);
	const char *name = arguments->operands[has_binary];
	if (has_binary)
		TRY(read_binary(&advice, arguments->operands[0], arguments));
	if (name)
		TRY(read_costs(&advice, name, arguments, store, &profile));
	if (!has_binary && advice.evidence != EVIDENCE_COUNTS)
		return fail("'%s' does not count calls; put the BINARY that it ran before it",
			    name);
	say_what_lacks(&advice, name, choices->keep);
	advice_choose(&advice, &model, keep);
	if (arguments->output) {
		TRY(open_output(&file, arguments->output, "-o", arguments, store));
		advice_write_list(&advice, file.stream);
		TRY(output_file_commit(&file));
	}
	if (!arguments->json)
		return advice_print(&advice, &model, limit, &terminal);
	advice_json(&advice, &model, limit, stdout);
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	const struct advise_choices *choices = values_of(arguments, &options)->values;
	double keep = 0.95;
	if (choices->keep && (!percent_parse(span_of(choices->keep), &keep) || keep > 1))
		return fail("--keep takes a percentage up to 100, not '%s'", choices->keep);
	for (size_t i = 0; arguments->output && i < arguments->operand_count; i++)
		if (is_same_file(arguments->output, arguments->operands[i]))
			return fail("'%s' is a file to read; choose another -o", arguments->output);
	if (choices->train && (choices->model || arguments->json))
		return fail("--train writes a model to -o; leave --model and --json out");
	return choices->train
		       ? train(arguments, store,
			       (struct training){ .keep = keep, .by_size = choices->by_size })
		       : advise(arguments, store, choices, keep);
}

static const struct option_group output_options = {
	"Options",
	(const struct option_spec[]){
		OPTION("output", 'o', "FILE", output, "write the list to skip, or the model"),
		METRIC_OPTION("the cost; else instructions, or the default one"),
		JSON_OPTION,
		LIMIT_OPTIONS("show at most N, 0 for all; on a terminal 25"),
		{ 0 },
	},
};

const struct command advise_command = {
	.name = "advise",
	.operands = "[BINARY] [PROFILE]",
	.summary = "list the functions that are not worth a probe",
	.description =
		"Find the functions that are called often and do little, for --skip-from of 'cc' and\n"
		"'ktrace'. A BINARY alone gives a guess by size; a sampled PROFILE makes it safer.\n"
		"A PROFILE that counts calls is best, and needs no BINARY.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.needs_no_lines = true,
	.own_options = own_options,
	.groups = { &output_options, &filter_options, &symbol_options, &common_options },
	.run = run,
};
