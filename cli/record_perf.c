/* The collector "perf". */
#include "cli/console.h"
#include "cli/record.h"
#include "perf-plugin/record/control.h"
#include "symbols/unwind.h"

struct perf_choices {
	const char *frequency, *call_graph, *output, *control;
	pattern_vec events, words;
};

static const struct own_options options = {
	{ "With perf",
	  (const struct option_spec[]){
		  OPTION_IN(perf_choices, "event", 'e', "EVENT", events,
			    "an event from 'perf list'; may be repeated"),
		  OPTION_IN(perf_choices, "frequency", 'F', "HZ", frequency, "samples per second"),
		  OPTION_IN(perf_choices, "call-graph", 0, "MODE", call_graph,
			    "fp, dwarf, lbr or none; else what suits the program"),
		  OPTION_IN(perf_choices, "perf-arg", 0, "WORD", words,
			    "one more word for perf; may be repeated"),
		  OPTION_IN(perf_choices, "output", 'o', "FILE", output,
			    "also keep the recording, as FILE"),
		  OPTION_IN(perf_choices, "control", 0, "FIFO", control,
			    "with --start-paused: make this, to take 'resume' and 'pause'"),
		  { 0 },
	  } },
	sizeof(struct perf_choices),
};

struct perf_state {
	const struct perf_choices *choices;
	struct perf_session session;
	struct perf_control control;
	const char *control_path;
	bool must_mention_dwarf;
};

static struct perun_error *pass(struct perf_state *perf, const char *option, const char *value)
{
	return value ? vec_append(&perf->session.options, ((const char *[]){ option, value }), 2)
		     : NULL;
}

static bool asks_for(const struct perf_choices *choices, const char *text)
{
	const pattern_vec *lists[] = { &choices->events, &choices->words };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		vec_for_each(word, lists[i])
			if (strstr(*word, text))
				return true;
	return false;
}

static bool chooses_clock(const struct perf_choices *choices)
{
	return asks_for(choices, "-k") || asks_for(choices, "--clockid");
}

/* Two commands are recorded alike, or the overhead would pass for a difference. */
static struct perun_error *all_have_frame_pointers(const struct recording *recording, bool *ret)
{
	size_t count = recording->all_cpus ? 0 : recording->pids ? 1 : recording->command_count;
	for (size_t i = 0; i < count && *ret; i++) {
		AUTO_FREE char *program = NULL;
		if (recording->pids)
			TRY(format_string(&program, "/proc/%ld/exe",
					  strtol(recording->pids, NULL, 10)));
		else
			TRY(find_program(recording->commands[i][0], &program));
		if (program)
			TRY(program_has_frame_pointers(program, ret));
	}
	return NULL;
}

static struct perun_error *choose_call_graph(struct perf_state *perf,
					     const struct recording *recording)
{
	const char *chosen = perf->choices->call_graph;
	if (chosen)
		return pass(perf, "--call-graph", strcmp(chosen, "none") ? chosen : NULL);
	bool has_frame_pointers = true;
	if (!asks_for(perf->choices, "--call-graph"))
		TRY(all_have_frame_pointers(recording, &has_frame_pointers));
	if (has_frame_pointers)
		return pass(perf, "--call-graph", "fp");
	perf->must_mention_dwarf = true;
	/* Each sample carries a copy of the stack, so perf's 4000 a second would overrun its
	 * buffers. */
	if (!perf->choices->events.count && !perf->choices->words.count)
		TRY(pass(perf, "-F", "1000"));
	return pass(perf, "--call-graph", "dwarf,16384");
}

static struct perun_error *check_choices(const struct perf_choices *choices,
					 const struct recording *recording)
{
	uint64_t rate;
	if (choices->frequency && strcmp(choices->frequency, "max") != 0 &&
	    (!span_to_decimal(span_of(choices->frequency), &rate) || !rate))
		return fail("--frequency takes a number or 'max', not '%s'", choices->frequency);
	if (choices->words.count && *choices->words.at[0] != '-')
		return fail("--perf-arg takes an option of perf's, such as -m64, not '%s'",
			    choices->words.at[0]);
	if (choices->control && !recording->start_paused)
		return fail("--control goes with --start-paused");
	struct stat output;
	if (choices->output && (!strcmp(choices->output, "-") ||
				(!stat(choices->output, &output) && !S_ISREG(output.st_mode) &&
				 !S_ISDIR(output.st_mode))))
		return fail("--output needs a file that can be read again, which '%s' is not",
			    choices->output);
	if (choices->output && recording_is_series(recording))
		return fail(
			"--output holds one recording, so it goes with neither --repeat nor --versus");
	return NULL;
}

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct perf_state *perf = state;
	const struct perf_choices *choices = perf->choices = values;
	TRY(check_choices(choices, recording));
	TRY(choose_call_graph(perf, recording));
	TRY(pass(perf, "-F", choices->frequency));
	vec_for_each(event, &choices->events)
		TRY(pass(perf, "-e", *event));
	/* The clock of jitdump files. perf refuses to be given two. */
	if (!chooses_clock(choices))
		TRY(pass(perf, "--clockid", "monotonic"));
	/* A thread's return to its CPU ends a wait, and no event of its own reports that. */
	if (asks_for(choices, "sched_switch") || asks_for(choices, "context-switches"))
		TRY(vec_push(&perf->session.options, "--switch-events"));
	return vec_append(&perf->session.options, choices->words.at, choices->words.count);
}

static bool may_pause(const struct execution *execution)
{
	return execution->recording->start_paused || step_is_steered(execution->step);
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	struct perf_state *perf = state;
	if (step_is_steered(execution->step) && chooses_clock(perf->choices))
		return fail("tasks are timed by the monotonic clock; leave out perf's --clockid");
	if (step_is_steered(execution->step) &&
	    (asks_for(perf->choices, "--delay") || asks_for(perf->choices, "-D")))
		return fail(
			"with itt, the program says when to sample; use --start-paused for perf's --delay");
	if (!may_pause(execution))
		return NULL;
	perf->control_path = perf->choices->control;
	if (!perf->control_path)
		TRY(execution_file(execution, "control", &perf->control_path));
	return execution_set_variable(execution, "PERUN_CONTROL", perf->control_path);
}

static struct perun_error *attach(void *state, struct execution *execution)
{
	struct perf_state *perf = state;
	perf->session.output = perf->choices->output;
	if (!perf->session.output)
		TRY(execution_file(execution, "perf.data", &perf->session.output));
	execution->raw_file = perf->session.output;
	/* Only a perf that starts paused goes on reporting mappings and threads in a pause. */
	perf->session.starts_paused = may_pause(execution);
	TRY(perf_attach(&perf->session, execution));
	if (!may_pause(execution))
		return NULL;
	TRY(perf_control_open(&perf->control, &perf->session, perf->control_path,
			      execution->command && !execution->recording->all_cpus));
	if (!execution->recording->start_paused && !perf_control_resume(&perf->control))
		return fail("perf did not start to sample; try again");
	if (!perf->choices->control && !recording_is_series(execution->recording) &&
	    !step_is_steered(execution->step))
		say("perf is paused until 'echo resume >%s'", perf->control_path);
	return NULL;
}

static bool has_ended(void *state)
{
	return perf_has_ended(&((struct perf_state *)state)->session);
}

static void stop(void *state)
{
	perf_control_close(&((struct perf_state *)state)->control);
	perf_stop(&((struct perf_state *)state)->session);
}

static struct perun_error *add_warnings(const struct perf_state *perf,
					const struct execution *execution,
					struct perun_profile *profile)
{
	const pattern_vec *events = &perf->choices->events;
	if (*perf->session.warning)
		TRY(profile_warn(profile, "perf says: %s", perf->session.warning));
	if (events->count && !asks_for(perf->choices, "cpu-clock") &&
	    span_starts(span_of(profile->metrics.at->name), "cpu-clock"))
		TRY(profile_warn(profile, "this machine cannot count %s, so perf sampled by %s",
				 events->at[0], profile->metrics.at->name));
	if (perf->session.ended_first && execution->command)
		TRY(run_add_loss(
			profile->runs.at, &profile->strings, "perf_ended", 1,
			"perf ended before the program did, so the rest of its work is missing"));
	if (profile->nodes.count > 1 || execution->exit_status > 0)
		return NULL;
	/* Among repeats, a count of none is as valid as any other. */
	if (recording_is_series(execution->recording))
		return profile_warn(
			profile,
			"a run has no samples; give the program more work, or raise --frequency");
	if (execution->recording->start_paused)
		return fail(
			"no samples were taken, so nothing was stored; perf was resumed never or too briefly");
	return fail(
		"no samples were taken, so nothing was stored; give the program more work, raise --frequency, or use --with time");
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	struct perf_state *perf = state;
	TRY(perf_finish(&perf->session, execution));
	struct read_options reading = execution->recording->reading;
	reading.launched_pid = execution->pid;
	reading.allow_empty = true;
	AUTO(perun_profile) *profile = NULL;
	TRY(read_profile(perf->session.output, &reading, &profile));
	TRY(add_warnings(perf, execution, profile));
	if (perf->must_mention_dwarf)
		say("the program has no frame pointers, so it was recorded with --call-graph dwarf");
	perf->must_mention_dwarf = false;
	*ret = TAKE(profile);
	return NULL;
}

static void release(void *state)
{
	perf_control_close(&((struct perf_state *)state)->control);
	perf_session_release(&((struct perf_state *)state)->session);
}

const struct collector perf_collector = {
	.name = "perf",
	.shares_with = (const char *const[]){ "time", NULL },
	.attaches = true,
	.pauses = true,
	.options = &options,
	.state_size = sizeof(struct perf_state),
	.configure = configure,
	.prepare = prepare,
	.attach = attach,
	.has_ended = has_ended,
	.stop = stop,
	.read = read_output,
	.release = release,
};
