/* The collectors that run the tools which come with Valgrind, and read a file for each process. */
#include <dirent.h>
#include <fcntl.h>

#include "cli/record.h"
#include "model/gather.h"

#define OUTPUT_PREFIX "out."
#define LOG_PREFIX "log."

/** Its name is also that of its format. */
struct stock_tool {
	const char *name, *output_option;
	const char *defaults[5]; /* the user's words come later, and so win */
};

/* clang-format off */
static const struct stock_tool
	callgrind = { "callgrind", "--callgrind-out-file", { NULL } },
	cachegrind = { "cachegrind", "--cachegrind-out-file", { NULL } },
	massif = { "massif", "--massif-out-file",
		   { "--depth=200", "--threshold=0.01", "--peak-inaccuracy=0.1", "--detailed-freq=1" } },
	dhat = { "dhat", "--dhat-out-file", { "--num-callers=500" } },
	memcheck = { "memcheck", "--xml-file",
		     { "--xml=yes", "--num-callers=500", "--leak-check=full", "--error-limit=no" } };
/* clang-format on */

struct stock_choices {
	pattern_vec words;
	const char *log;
};

static const struct own_options options = {
	{ "With callgrind, cachegrind, massif, dhat or memcheck",
	  (const struct option_spec[]){
		  OPTION_IN(stock_choices, "tool-arg", 0, "WORD", words,
			    "an option for all; --TOOL:OPTION is for one; may be repeated"),
		  OPTION_IN(stock_choices, "tool-log", 0, "FILE", log,
			    "append Valgrind's own messages to FILE"),
		  { 0 },
	  } },
	sizeof(struct stock_choices),
};

struct stock_state {
	const struct stock_choices *choices;
};

static struct perun_error *check_word(const char *word)
{
	struct span name = span_between(word, strchrnul(word, '='));
	if (*word != '-')
		return fail(
			"--tool-arg takes an option of Valgrind's, such as --stacks=yes, not '%s'",
			word);
	static const char *const ours[] = { "-out-file",  "xml",	"xml-file",
					    "xml-fd",	  "xml-socket", "log-file",
					    "log-socket", "log-fd",	"--tool" };
	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (span_ends(name, ours[i]))
			return fail(
				"'%s' would take the tool's output away from perun; leave it out",
				word);
	return NULL;
}

static struct perun_error *open_log(const char *path, int *ret)
{
	*ret = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
	return path && *ret < 0 ? fail("cannot write '%s': %m", path) : NULL;
}

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	const struct stock_choices *choices = ((struct stock_state *)state)->choices = values;
	vec_for_each(word, &choices->words)
		TRY(check_word(*word));
	AUTO_FREE char *valgrind = NULL;
	TRY(find_program("valgrind", &valgrind));
	if (!valgrind)
		return fail(
			"valgrind is not on PATH; install it, on Debian with 'apt install valgrind'");
	for (size_t i = 0; i < recording->command_count; i++) {
		AUTO_FREE char *program = NULL;
		TRY(find_program(recording->commands[i][0], &program));
		if (!program)
			return fail("cannot run '%s': there is no such program",
				    recording->commands[i][0]);
	}
	AUTO_CLOSE int log = -1;
	return open_log(choices->log, &log);
}

/* Valgrind expands %p to the process id, and %% to a percent sign. */
static struct perun_error *add_file_option(word_vec *words, struct execution *execution,
					   const char *option, const char *name)
{
	SCOPED_VEC byte_vec directory = { 0 };
	for (const char *at = execution->directory; *at; at++)
		TRY(vec_append(&directory, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1));
	TRY(vec_push(words, NULL));
	return string_format(&execution->strings, vec_last(words), "%s=%.*s/%s", option,
			     (int)directory.count, directory.at, name);
}

static struct perun_error *prepare(const struct stock_tool *tool, const struct stock_state *state,
				   struct execution *execution)
{
	/* The debugger's server would leave its pipes in /tmp after an exec or a kill. */
	const char *start[] = { "valgrind", NULL, "--quiet", "--trace-children=yes", "--vgdb=no" };
	SCOPED_VEC word_vec words = { 0 };
	TRY(string_format(&execution->strings, &start[1], "--tool=%s", tool->name));
	TRY(vec_append(&words, start, COUNT_OF(start)));
	for (const char *const *word = tool->defaults; *word; word++)
		TRY(vec_push(&words, *word));
	TRY(vec_append(&words, state->choices->words.at, state->choices->words.count));
	TRY(add_file_option(&words, execution, tool->output_option, OUTPUT_PREFIX "%p"));
	/* A forked child that opens a log of its own goes on writing to its parent's XML. */
	TRY(add_file_option(&words, execution, "--log-file",
			    tool == &memcheck ? LOG_PREFIX "0" : LOG_PREFIX "%p"));
	TRY(vec_push(&words, "--"));
	return execution_wrap(execution, words.at, words.count);
}

/** What one execution has left. */
struct outputs {
	struct dirent **files;
	int file_count;
	VEC(struct process_profile) processes; /* the program's own first */
	byte_vec messages;
	size_t unreadable;
	struct perun_error *first_error;
};

static void outputs_release(struct outputs *outputs)
{
	for (int i = 0; i < outputs->file_count; i++)
		free(outputs->files[i]);
	free((void *)outputs->files);
	vec_for_each(process, &outputs->processes)
		perun_profile_free(process->profile);
	vec_release(&outputs->processes);
	vec_release(&outputs->messages);
	perun_error_free(outputs->first_error);
}

/* A child that was killed, or still runs, must not cost the others their data. */
static struct perun_error *read_process(const struct stock_tool *tool, struct execution *execution,
					const char *path, int32_t pid, struct outputs *outputs)
{
	struct read_options reading = execution->recording->reading;
	reading.format = tool->name;
	reading.allow_empty = true;
	TRY(vec_reserve(&outputs->processes, 1));
	struct process_profile process = { .pid = pid }, *all = outputs->processes.at;
	struct perun_error *error = read_profile(path, &reading, &process.profile);
	if (error && outputs->unreadable++)
		return error_forgive(error);
	if (error) {
		outputs->first_error = error;
		return NULL;
	}
	size_t last = outputs->processes.count++, place = pid == execution->pid ? 0 : last;
	all[last] = place == last ? process : all[place];
	all[place] = process;
	execution->raw_file = last ? NULL : path;
	return NULL;
}

/* An exec empties a shared log, which leaves a hole before what the others write next. */
static struct perun_error *read_log(const char *path, byte_vec *messages)
{
	size_t kept = messages->count;
	TRY(read_whole_file(path, messages));
	for (size_t i = kept; i < messages->count; i++)
		if (messages->at[i])
			messages->at[kept++] = messages->at[i];
	messages->count = kept;
	return NULL;
}

static struct perun_error *read_files(const struct stock_tool *tool, struct execution *execution,
				      struct outputs *outputs)
{
	outputs->file_count = scandir(execution->directory, &outputs->files, NULL, versionsort);
	if (outputs->file_count < 0)
		return fail("cannot read '%s': %m", execution->directory);
	for (int i = 0; i < outputs->file_count; i++) {
		struct span name = span_of(outputs->files[i]->d_name);
		const char *path;
		TRY(execution_file(execution, name.at, &path));
		/* A core dump is named after the log. */
		if (span_drop_prefix(&name, LOG_PREFIX) && span_consists_of(name, "0123456789"))
			TRY(read_log(path, &outputs->messages));
		else if (span_drop_prefix(&name, OUTPUT_PREFIX))
			TRY(read_process(tool, execution, path, (int32_t)strtol(name.at, NULL, 10),
					 outputs));
	}
	return NULL;
}

/* Without its "==12== ". The cache simulators remark on most machines' caches. */
static struct span first_message(const byte_vec *messages)
{
	for (struct span rest = { messages->at, messages->count }; rest.length;) {
		struct span line = sniff_any_line(&rest);
		if (span_starts(line, "==") || span_starts(line, "--"))
			span_next_word(&line);
		line = span_trim(line);
		if (line.length && !span_starts(line, "warning: "))
			return (struct span){ line.at, MIN(line.length, 200) };
	}
	return span_of("");
}

static struct perun_error *add_notes(const struct stock_tool *tool, const struct outputs *outputs,
				     struct perun_profile *profile)
{
	struct run *run = profile->runs.at;
	if (outputs->unreadable)
		TRY(run_add_loss(
			run, &profile->strings, "processes", (int64_t)outputs->unreadable,
			"processes that left no readable profile are missing: %zu; they may have been killed, or still run",
			outputs->unreadable));
	const struct process_profile *first = outputs->processes.at;
	size_t forks = 0;
	vec_for_each(process, &outputs->processes)
		forks += process->pid != first->pid &&
			 !strcmp(process->profile->runs.at->facts[RUN_COMMAND],
				 first->profile->runs.at->facts[RUN_COMMAND]);
	if (!forks || tool == &massif)
		return NULL;
	return run_add_loss(run, &profile->strings, "forks", (int64_t)forks,
			    "%s counts what preceded a fork again in each child that does not exec "
			    "(here %zu); choose one process with --process",
			    tool->name, forks);
}

static struct perun_error *read_output(const struct stock_tool *tool,
				       const struct stock_state *state, struct execution *execution,
				       struct perun_profile **ret)
{
	SCOPED(outputs) outputs = { 0 };
	AUTO_CLOSE int log = -1;
	TRY(read_files(tool, execution, &outputs));
	TRY(open_log(state->choices->log, &log));
	if (log >= 0)
		TRY(write_all(log, outputs.messages.at, outputs.messages.count));
	struct span message = first_message(&outputs.messages);
	const char *advice = log >= 0 ? "" : "; --tool-log keeps its messages";
	if (!outputs.processes.count) {
		if (!message.length && outputs.first_error)
			message = span_of(outputs.first_error->message);
		return fail("%s ended with status %d and left no profile%s%.*s%s", tool->name,
			    execution->program.status, message.length ? ": " : "",
			    (int)message.length, message.at, message.length ? advice : "");
	}
	AUTO(perun_profile) *profile = NULL;
	TRY(gather_processes(outputs.processes.at, outputs.processes.count, &profile));
	TRY(add_notes(tool, &outputs, profile));
	if (message.length)
		TRY(profile_warn(profile, "Valgrind says: %.*s%s", (int)message.length, message.at,
				 advice));
	*ret = TAKE(profile);
	return NULL;
}

#define STOCK_COLLECTOR(tool)                                                                 \
	static struct perun_error *prepare_##tool(void *state, struct execution *execution)   \
	{                                                                                     \
		return prepare(&(tool), state, execution);                                    \
	}                                                                                     \
	static struct perun_error *read_##tool(void *state, struct execution *execution,      \
					       struct perun_profile **ret)                    \
	{                                                                                     \
		return read_output(&(tool), state, execution, ret);                           \
	}                                                                                     \
	const struct collector tool##_collector = { .name = #tool,                            \
						    .distorts = true,                         \
						    .options = &options,                      \
						    .state_size = sizeof(struct stock_state), \
						    .configure = configure,                   \
						    .prepare = prepare_##tool,                \
						    .read = read_##tool };

STOCK_COLLECTOR(callgrind)
STOCK_COLLECTOR(cachegrind)
STOCK_COLLECTOR(massif)
STOCK_COLLECTOR(dhat)
STOCK_COLLECTOR(memcheck)
