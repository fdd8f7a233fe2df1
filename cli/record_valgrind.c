/* The collector "valgrind": Perun's own tool. */
#include "cli/installation.h"
#include "cli/record.h"

struct valgrind_choices {
	bool caches, branches, flops, loops;
	pattern_vec collect_in, words;
};

static const struct own_options options = {
	{ "With valgrind",
	  (const struct option_spec[]){
		  OPTION_IN(valgrind_choices, "collect-in", 0, "GLOB", collect_in,
			    "count only inside such functions; may be repeated"),
		  OPTION_IN(valgrind_choices, "cache-sim", 0, NULL, caches,
			    "count misses in a model of the caches"),
		  OPTION_IN(valgrind_choices, "branch-sim", 0, NULL, branches,
			    "count misses in a model of branch prediction"),
		  OPTION_IN(valgrind_choices, "flops", 0, NULL, flops,
			    "count floating-point operations"),
		  OPTION_IN(valgrind_choices, "loops", 0, NULL, loops,
			    "count those and the trips of loops, for 'perun loops'"),
		  OPTION_IN(valgrind_choices, "valgrind-arg", 0, "WORD", words,
			    "one more option for Valgrind; may be repeated"),
		  { 0 },
	  } },
	sizeof(struct valgrind_choices),
};

struct valgrind_state {
	const struct valgrind_choices *choices;
	char *library; /* the directory that has the tool */
};

static struct perun_error *find_tool(char **ret)
{
	AUTO_FREE char *tool = NULL;
	AUTO_FREE char *launcher = NULL;
	TRY(find_program("valgrind", &launcher));
	if (!launcher)
		return fail(
			"valgrind is not installed; on Debian, run 'sudo apt install valgrind'");
	TRY(own_part("lib/perun/valgrind", ret));
	TRY(format_string(&tool, "%s/perun-amd64-linux", *ret));
	return access(tool, X_OK)
		       ? fail("there is no '%s'; it is built on x86-64 if Valgrind is installed, so run make again",
			      tool)
		       : NULL;
}

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct valgrind_state *valgrind = state;
	valgrind->choices = values;
	vec_for_each(word, &valgrind->choices->words)
		if (**word != '-')
			return fail(
				"--valgrind-arg takes an option, such as --D1=65536,8,64, not '%s'",
				*word);
	/* Valgrind would say so itself, but as a program that has failed. */
	for (size_t i = 0; i < recording->command_count; i++) {
		AUTO_FREE char *program = NULL;
		TRY(find_program(recording->commands[i][0], &program));
		if (!program)
			return fail("cannot run '%s': it is missing, or not executable",
				    recording->commands[i][0]);
	}
	return find_tool(&valgrind->library);
}

static struct perun_error *add_option(struct execution *execution, word_vec *words,
				      const char *option, const char *value)
{
	TRY(vec_push(words, NULL));
	return string_format(&execution->strings, vec_last(words), "%s=%s", option, value);
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	struct valgrind_state *valgrind = state;
	const struct valgrind_choices *choices = valgrind->choices;
	const struct {
		const char *option;
		bool is_on;
	} switches[] = {
		{ "--start-paused", execution->recording->start_paused },
		{ "--cache-sim", choices->caches },
		{ "--branch-sim", choices->branches },
		{ "--flops", choices->flops },
		{ "--loops", choices->loops },
		{ "--perun-import", false },
	};
	SCOPED_VEC word_vec words = { 0 };
	TRY(vec_append(&words, ((const char *[]){ "valgrind", "--tool=perun", "--quiet" }), 3));
	TRY(execution_file(execution, "run.part", &execution->raw_file));
	TRY(add_option(execution, &words, "--perun-part", execution->raw_file));
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		TRY(add_option(execution, &words, switches[i].option,
			       switches[i].is_on ? "yes" : "no"));
	vec_for_each(pattern, &choices->collect_in)
		TRY(add_option(execution, &words, "--collect-in", *pattern));
	TRY(vec_append(&words, choices->words.at, choices->words.count));
	TRY(vec_push(&words, "--"));
	TRY(execution_set_variable(execution, "VALGRIND_LIB", valgrind->library));
	return execution_wrap(execution, words.at, words.count);
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	(void)state;
	if (access(execution->raw_file, F_OK))
		return fail("Valgrind did not start the program, so nothing was stored");
	return execution_read(execution, ret);
}

static void release(void *state)
{
	free(((struct valgrind_state *)state)->library);
}

const struct collector valgrind_collector = {
	.name = "valgrind",
	.distorts = true,
	.pauses = true,
	.options = &options,
	.state_size = sizeof(struct valgrind_state),
	.configure = configure,
	.prepare = prepare,
	.read = read_output,
	.release = release,
};
