#include "perf-plugin/record/record.h"

#include <ftw.h>
#include <signal.h>

#include "base/child.h"
#include "cli/console.h"
#include "cli/saving.h"
#include "symbols/unwind.h"

static void record_request_release(struct record_request *request)
{
	vec_release(&request->perf_options);
}

static struct perun_error *pass(struct record_request *request, const char *option,
				const char *value)
{
	return value ? vec_append(&request->perf_options, ((const char *[]){ option, value }), 2)
		     : NULL;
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

static bool asks_for(const struct arguments *arguments, const char *text)
{
	const pattern_vec *lists[] = { &arguments->events, &arguments->perf_options };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		vec_for_each(word, lists[i])
			if (strstr(*word, text))
				return true;
	return false;
}

/* Leaves *@ret NULL for the whole system, and for a command that is not there. */
static struct perun_error *find_subject(const struct arguments *arguments, char **ret)
{
	if (arguments->pids)
		return format_string(ret, "/proc/%ld/exe", strtol(arguments->pids, NULL, 10));
	return arguments->all ? NULL : find_program(arguments->operands[0], ret);
}

static struct perun_error *choose_call_graph(const struct arguments *arguments,
					     struct record_request *request)
{
	const char *chosen = arguments->call_graph;
	if (chosen)
		return pass(request, "--call-graph", strcmp(chosen, "none") ? chosen : NULL);
	AUTO_FREE char *program = NULL;
	bool has_frame_pointers = true;
	TRY(find_subject(arguments, &program));
	if (program && !asks_for(arguments, "--call-graph"))
		TRY(program_has_frame_pointers(program, &has_frame_pointers));
	if (has_frame_pointers)
		return pass(request, "--call-graph", "fp");
	request->chose_dwarf = true;
	/* Each sample carries a copy of the stack, so perf's 4000 a second would overrun its
	 * buffers. */
	if (!arguments->events.count && !arguments->perf_options.count)
		TRY(pass(request, "-F", "1000"));
	return pass(request, "--call-graph", "dwarf,16384");
}

static struct perun_error *make_request(const struct arguments *arguments,
					struct record_request *request)
{
	if (arguments->with && strcmp(arguments->with, "perf") != 0)
		return fail("there is no collector '%s'; choose perf", arguments->with);
	if (arguments->pids && (arguments->all || arguments->operand_count))
		return fail(
			"--pid goes with neither a command nor --all-cpus; use --duration to end it");
	if (!arguments->pids && !arguments->all && !arguments->operand_count)
		return fail("nothing to record; give '-- COMMAND', --pid or --all-cpus");
	if (arguments->pids)
		TRY(check_pids(arguments->pids));
	if (arguments->duration &&
	    (!duration_parse(span_of(arguments->duration), &request->duration) ||
	     !request->duration))
		return fail("'%s' is not a duration; write it like 10s or 500ms",
			    arguments->duration);

	uint64_t rate;
	if (arguments->frequency && strcmp(arguments->frequency, "max") != 0 &&
	    (!span_to_decimal(span_of(arguments->frequency), &rate) || !rate))
		return fail("--frequency takes a number or 'max', not '%s'", arguments->frequency);
	if (arguments->perf_options.count && *arguments->perf_options.at[0] != '-')
		return fail("--perf-arg takes an option of perf's, such as -m64, not '%s'",
			    arguments->perf_options.at[0]);
	struct stat output;
	if (arguments->output && (!strcmp(arguments->output, "-") ||
				  (!stat(arguments->output, &output) && !S_ISREG(output.st_mode) &&
				   !S_ISDIR(output.st_mode))))
		return fail("--output needs a file that can be read again, which '%s' is not",
			    arguments->output);

	request->command =
		arguments->operand_count ? (const char *const *)arguments->operands : NULL;
	request->pids = arguments->pids;
	request->all_cpus = arguments->all;
	TRY(choose_call_graph(arguments, request));
	TRY(pass(request, "-F", arguments->frequency));
	vec_for_each(event, &arguments->events)
		TRY(pass(request, "-e", *event));
	/* The clock of jitdump files. perf refuses to be given two. */
	if (!asks_for(arguments, "-k") && !asks_for(arguments, "--clockid"))
		TRY(pass(request, "--clockid", "monotonic"));
	/* A thread's return to its CPU ends a wait, and no event of its own reports that. */
	if (asks_for(arguments, "sched_switch") || asks_for(arguments, "context-switches"))
		TRY(vec_push(&request->perf_options, "--switch-events"));
	return vec_append(&request->perf_options, arguments->perf_options.at,
			  arguments->perf_options.count);
}

/** perf's output, in a directory of our own unless the user wants the file. */
struct scratch {
	char *directory, *file;
	bool keep;
};

static struct perun_error *scratch_create(struct scratch *scratch)
{
	TRY(format_string(&scratch->directory, "%s/perun-XXXXXX", temporary_directory()));
	if (!mkdtemp(scratch->directory))
		return fail("cannot make a directory in '%s': %m; set TMPDIR",
			    temporary_directory());
	return format_string(&scratch->file, "%s/perf.data", scratch->directory);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

static void scratch_release(struct scratch *scratch)
{
	if (scratch->file && !scratch->keep)
		nftw(scratch->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(scratch->directory);
	free(scratch->file);
}

static struct perun_error *describe_run(struct perun_profile *profile,
					const struct arguments *arguments,
					const struct record_result *result)
{
	struct run *run = profile->runs.at;
	run->exit_status = result->exit_status;
	run->failed = result->exit_status > 0;
	if (*result->warning)
		TRY(profile_warn(profile, "perf says: %s", result->warning));
	if (arguments->events.count && !asks_for(arguments, "cpu-clock") &&
	    span_starts(span_of(profile->metrics.at->name), "cpu-clock"))
		TRY(profile_warn(profile, "this machine cannot count %s, so perf sampled by %s",
				 arguments->events.at[0], profile->metrics.at->name));
	if (result->out_of_time)
		TRY(run_add_loss(run, &profile->strings, "stopped", 1,
				 "the program was stopped after %s, before it had ended",
				 arguments->duration));
	if (result->perf_ended_first)
		TRY(run_add_loss(
			run, &profile->strings, "perf_ended", 1,
			"perf ended before the program did, so the rest of its work is missing"));
	if (!arguments->operand_count)
		return string_format(&profile->strings, &run->facts[RUN_COMMAND], "[%s%s]",
				     arguments->pids ? "pid " : "all CPUs",
				     arguments->pids ? arguments->pids : "");
	if (result->interrupted)
		TRY(run_add_loss(run, &profile->strings, "interrupted", 1,
				 "the recording was interrupted before the program had ended"));
	return run_set_command(run, &profile->strings, (const char *const *)arguments->operands,
			       arguments->operand_count);
}

static const char *default_name(const struct arguments *arguments,
				const struct perun_profile *profile)
{
	if (arguments->operand_count)
		return span_basename(span_of(arguments->operands[0])).at;
	const char *process = vec_last(&profile->threads)->process;
	return arguments->pids && *process ? process : "system";
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	SCOPED(record_request) request = { 0 };
	SCOPED(batch) batch = { 0 };
	SCOPED(scratch) scratch = { 0 };
	TRY(make_request(arguments, &request));
	TRY(start_saving(&batch, arguments, store));
	if (!arguments->output)
		TRY(scratch_create(&scratch));
	request.output = arguments->output ? arguments->output : scratch.file;
	if (!request.command && !request.duration)
		say("recording until Ctrl-C");

	struct record_result result;
	TRY(perf_record(&request, &result));
	struct read_options reading = arguments->open.read;
	reading.launched_pid = result.launched_pid;
	reading.allow_empty = true;
	AUTO(perun_profile) *profile = NULL;
	TRY(read_profile(request.output, &reading, &profile));
	TRY(describe_run(profile, arguments, &result));
	if (profile->nodes.count == 1 && !profile->runs.at->failed)
		return fail("no samples were taken, so nothing was stored; "
			    "give the program more work, or raise --frequency");

	if (request.chose_dwarf)
		say("the program has no frame pointers, so it was recorded with --call-graph dwarf");
	struct span name = span_of(default_name(arguments, profile));
	AUTO(perun_error) *error = batch_add(&batch, TAKE(profile), name);
	if (error || (error = finish_saving(&batch))) {
		scratch.keep = true;
		return fail("%s; the recording is kept for 'perun import %s'", error->message,
			    request.output);
	}
	*status = MAX(result.exit_status, EXIT_FINE);
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("pid", 'p', "PID,...", pids, "record these running processes"),
		OPTION("all-cpus", 'a', NULL, all, "record the whole system"),
		OPTION("duration", 'd', "TIME", duration, "stop after this long, such as 10s"),
		OPTION("event", 'e', "EVENT", events, "an event from 'perf list'; may be repeated"),
		OPTION("frequency", 'F', "HZ", frequency, "samples per second"),
		OPTION("call-graph", 0, "MODE", call_graph,
		       "fp, dwarf, lbr or none; else what suits the program"),
		OPTION("perf-arg", 0, "WORD", perf_options,
		       "one more word for perf; may be repeated"),
		OPTION("output", 'o', "FILE", output, "also keep the recording, as FILE"),
		OPTION("with", 0, "COLLECTOR", with, "perf"),
		{ 0 },
	},
};

const struct command record_command = {
	.name = "record",
	.operands = "[-- COMMAND [ARGUMENT...]]",
	.summary = "run a program under perf, and store the run",
	.description =
		"Record COMMAND, running processes or the whole system with perf, and store the\n"
		"run. If COMMAND fails, the run is marked failed and its exit status is passed on.",
	.max_operands = SIZE_MAX,
	.runs_program = true,
	.groups = { &options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
