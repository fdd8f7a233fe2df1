#include "cli/record.h"

#include "cli/console.h"
#include "cli/saving.h"

#define SEPARATOR ":::"

enum {
	MAX_REPEATS = 100000
};

struct record_choices {
	const char *with, *repeat, *warmup, *versus, *pids, *duration;
	bool all_cpus, start_paused;
};

static const struct own_options options = {
	{ "Options",
	  (const struct option_spec[]){
		  OPTION_IN(
			  record_choices, "with", 0, "COLLECTOR,...", with,
			  "perf (default), time, valgrind, gdb, callgrind, cachegrind, massif, dhat, memcheck"),
		  OPTION_IN(record_choices, "repeat", 'r', "K", repeat,
			    "store K runs, so that noise can be told from change"),
		  OPTION_IN(record_choices, "warmup", 0, "W", warmup,
			    "first run it W times without recording"),
		  OPTION_IN(record_choices, "versus", 0, "NAME", versus,
			    "take turns with the command after '" SEPARATOR "', stored as NAME"),
		  OPTION_IN(record_choices, "pid", 'p', "PID,...", pids,
			    "record these running processes"),
		  OPTION_IN(record_choices, "all-cpus", 'a', NULL, all_cpus,
			    "record the whole system"),
		  OPTION_IN(record_choices, "duration", 'd', "TIME", duration,
			    "stop after this long, such as 10s"),
		  OPTION_IN(record_choices, "start-paused", 0, NULL, start_paused,
			    "with perf or valgrind: count nothing until resumed"),
		  { 0 },
	  } },
	sizeof(struct record_choices),
};

static const struct own_options *own_options(size_t index)
{
	for (const struct collector *const *row = collectors; index && *row; row++)
		if ((*row)->options && (row == collectors || row[-1]->options != (*row)->options) &&
		    !--index)
			return (*row)->options;
	return index ? NULL : &options;
}

static struct perun_error *check_pids(const char *list)
{
	for (const char *at = list;; at++) {
		const char *end = strchrnul(at, ',');
		uint64_t pid;
		if (!span_to_decimal(span_between(at, end), &pid) || !pid || pid > INT32_MAX)
			return fail("--pid takes process ids joined by commas, not '%s'", list);
		if (kill((pid_t)pid, 0))
			return fail("cannot record process %" PRIu64 ": %m", pid);
		if (!*(at = end))
			return NULL;
	}
}

static struct perun_error *parse_count(const char *option, const char *text, uint32_t least,
				       uint32_t *ret)
{
	uint64_t count = least;
	if (text &&
	    (!span_to_decimal(span_of(text), &count) || count < least || count > MAX_REPEATS))
		return fail("--%s takes a number from %u to %d, not '%s'", option, least,
			    MAX_REPEATS, text);
	*ret = (uint32_t)count;
	return NULL;
}

/* Without --versus the separator is a word like any other, as GNU parallel uses it too. */
static struct perun_error *split_commands(struct arguments *arguments, bool is_pair,
					  struct recording *recording)
{
	char **words = arguments->operands;
	if (*words)
		recording->commands[recording->command_count++] = (const char *const *)words;
	if (!is_pair)
		return NULL;
	size_t separators = 0, at = 0;
	for (size_t i = 0; words[i]; i++) {
		if (!strcmp(words[i], SEPARATOR)) {
			separators++;
			at = i;
		}
	}
	if (separators != 1 || !at || !words[at + 1])
		return fail("--versus needs two commands with one '" SEPARATOR
			    "' between them, as in '-- ./old " SEPARATOR " ./new'");
	words[at] = NULL;
	recording->commands[recording->command_count++] = (const char *const *)words + at + 1;
	return NULL;
}

static struct perun_error *describe(struct arguments *arguments,
				    const struct record_choices *choices,
				    struct recording *recording)
{
	*recording = (struct recording){ .pids = choices->pids,
					 .all_cpus = choices->all_cpus,
					 .start_paused = choices->start_paused,
					 .duration_text = choices->duration,
					 .reading = arguments->open.read };
	if (choices->pids && (choices->all_cpus || arguments->operand_count))
		return fail(
			"--pid goes with neither a command nor --all-cpus; use --duration to end it");
	if (!choices->pids && !choices->all_cpus && !arguments->operand_count)
		return fail("nothing to record; give '-- COMMAND', --pid or --all-cpus");
	if (choices->pids)
		TRY(check_pids(choices->pids));
	if (choices->duration &&
	    (!duration_parse(span_of(choices->duration), &recording->duration) ||
	     !recording->duration))
		return fail("'%s' is not a duration; write it like 10s or 500ms",
			    choices->duration);
	TRY(parse_count("repeat", choices->repeat, 1, &recording->repeats));
	TRY(parse_count("warmup", choices->warmup, 0, &recording->warmups));
	if (!arguments->operand_count && recording->warmups)
		return fail("--warmup needs a command");
	if (!arguments->operand_count && recording->repeats > 1 && !recording->duration)
		return fail("--repeat needs a command or a --duration");
	return split_commands(arguments, choices->versus, recording);
}

static bool uses_options(const struct plan *plan, const struct own_options *group)
{
	for (const struct collector *const *row = collectors; *row; row++)
		if ((*row)->options == group && plan_has(plan, *row))
			return true;
	return false;
}

static struct perun_error *configure(const struct arguments *arguments,
				     const struct recording *recording, struct plan *plan)
{
	for (const struct collector *const *row = collectors; *row; row++) {
		const char *given =
			(*row)->options ? values_of(arguments, (*row)->options)->given : NULL;
		if (given && !uses_options(plan, (*row)->options))
			return fail("--%s is an option of %s; add that to --with", given,
				    (*row)->name);
	}
	vec_for_each(step, &plan->steps) {
		vec_for_each(member, &step->members) {
			const struct collector *row = member->collector;
			if (!row->attaches && (recording->pids || recording->all_cpus))
				return fail("--with %s goes with neither --pid nor --all-cpus",
					    row->name);
			if (!row->pauses && recording->start_paused)
				return fail("--with %s cannot --start-paused", row->name);
			const void *values =
				row->options ? values_of(arguments, row->options)->values : NULL;
			if (row->configure)
				TRY(row->configure(member->state, values, recording));
		}
	}
	return NULL;
}

static struct perun_error *check_figures(const struct series_request *request)
{
	SCOPED(figures) figures = { 0 };
	vec_for_each(text, request->figures)
		TRY(figures_parse(&figures, span_of(*text), request->recording->command_count));
	vec_for_each(figure, &figures.all)
		if (figure->pattern && !plan_is_timed(request->plan))
			return fail("figure '%s' would be distorted; add time to --with",
				    figure->name);
	return NULL;
}

static struct perun_error *choose_names(struct series_request *request)
{
	const char **names = request->names;
	if (!names[0] && request->recording->command_count) {
		names[0] = span_basename(span_of(request->recording->commands[0][0])).at;
		TRY(error_wrap(store_check_name(names[0]), "give a --name"));
	}
	if (!names[0] || !names[1])
		return NULL;
	if (!strcmp(names[0], names[1]))
		return fail("both commands would be stored as '%s'; give another --name", names[0]);
	return store_check_name(names[1]);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct record_choices *choices = values_of(arguments, &options)->values;
	struct recording recording;
	SCOPED(plan) plan = { 0 };
	TRY(plan_make(&plan, collectors, choices->with ? choices->with : "perf"));
	TRY(describe(arguments, choices, &recording));
	TRY(configure(arguments, &recording, &plan));

	struct series_request request = {
		&recording, &plan, { arguments->name, choices->versus }, &arguments->figures
	};
	TRY(check_figures(&request));
	TRY(choose_names(&request));
	SCOPED(batch) batch = { store, arguments->name, .labels = &arguments->labels };
	TRY(batch_start(&batch));
	if (!recording.command_count && !recording.duration)
		say("recording until Ctrl-C");
	return record_series(&request, &batch, status);
}

const struct command record_command = {
	.name = "record",
	.operands = "[-- COMMAND [ARGUMENT...] [" SEPARATOR " COMMAND...]]",
	.summary = "run a program under a profiler, and store the run",
	.description =
		"Record COMMAND, running processes or the whole system, and store the run. If\n"
		"COMMAND fails, the run is marked failed and its exit status is passed on.\n"
		"A --figure can come from the output: 'speed=/([0-9.]+) ops/ ops/s higher'.",
	.max_operands = SIZE_MAX,
	.runs_program = true,
	.own_options = own_options,
	.groups = { &saving_options, &symbol_options, &common_options },
	.run = run,
};
