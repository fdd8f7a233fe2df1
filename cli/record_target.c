/* What to record and how often, for "record" and "ktrace". */
#include "cli/record.h"

enum {
	MAX_REPEATS = 100000
};

struct target_choices {
	const char *repeat, *warmup, *pids, *duration;
	bool all_cpus;
};

const struct own_options target_options = {
	{ "What and how often",
	  (const struct option_spec[]){
		  OPTION_IN(target_choices, "repeat", 'r', "K", repeat,
			    "store K runs, so that noise can be told from change"),
		  OPTION_IN(target_choices, "warmup", 0, "W", warmup,
			    "first run it W times without recording"),
		  OPTION_IN(target_choices, "pid", 'p', "PID,...", pids,
			    "record these running processes"),
		  OPTION_IN(target_choices, "all-cpus", 'a', NULL, all_cpus,
			    "record the whole system"),
		  OPTION_IN(target_choices, "duration", 'd', "TIME", duration,
			    "stop after this long, such as 10s"),
		  { 0 },
	  } },
	sizeof(struct target_choices),
};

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

struct perun_error *describe_recording(struct arguments *arguments, bool is_pair,
				       struct recording *recording)
{
	const struct target_choices *choices = values_of(arguments, &target_options)->values;
	recording->pids = choices->pids;
	recording->all_cpus = choices->all_cpus;
	recording->duration_text = choices->duration;
	recording->reading = arguments->open.read;
	if (choices->pids && (choices->all_cpus || arguments->operand_count))
		return fail(
			"--pid goes with neither a command nor --all-cpus; use --duration to end it");
	if (!choices->pids && !choices->all_cpus && !recording->others && !arguments->operand_count)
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
	return split_commands(arguments, is_pair, recording);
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

struct perun_error *check_series(struct series_request *request)
{
	TRY(check_figures(request));
	return choose_names(request);
}
