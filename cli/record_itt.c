/* The collector "itt": tasks, pauses and JIT methods, as the program itself reports them. */
#include "cli/installation.h"
#include "cli/record.h"
#include "contrib/itt/read/itt.h"

struct itt_choices {
	const char *log;
};

static const struct own_options options = {
	{ "With itt",
	  (const struct option_spec[]){
		  OPTION_IN(itt_choices, "itt-log", 0, "FILE", log,
			    "log to FILE and keep it, for 'perun import'"),
		  { 0 },
	  } },
	sizeof(struct itt_choices),
};

struct itt_state {
	const struct itt_choices *choices;
	char *collector, *api, *julia;
	const char *log; /* of the current execution */
	int32_t pid;
};

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct itt_state *itt = state;
	itt->choices = values;
	if (itt->choices->log && recording_is_series(recording))
		return fail("--itt-log is for a single run");
	TRY(own_part("lib/perun/" ITT_LIBRARY, &itt->collector));
	TRY(own_part("lib/libperun-itt.so.0", &itt->api));
	TRY(own_part("share/perun/julia", &itt->julia));
	return access(itt->collector, R_OK)
		       ? fail("there is no '%s'; run make again", itt->collector)
		       : NULL;
}

/* Stock Julia then finds our module and writes a jitdump. An empty entry is its default path. */
static struct perun_error *prepare_julia(const struct itt_state *itt, struct execution *execution)
{
	const char *others = getenv("JULIA_LOAD_PATH");
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s:%s", others ? others : "", itt->julia));
	TRY(execution_set_variable(execution, "JULIA_LOAD_PATH", path));
	if (!getenv("ENABLE_JITPROFILING"))
		TRY(execution_set_variable(execution, "ENABLE_JITPROFILING", "1"));
	return getenv("JITDUMPDIR")
		       ? NULL
		       : execution_set_variable(execution, "JITDUMPDIR", execution->directory);
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	struct itt_state *itt = state;
	const char *path = itt->choices->log;
	if (!path)
		TRY(execution_file(execution, "run.itt", &path));
	TRY(itt_log_create(path, execution->directory, (uint64_t)monotonic_time(),
			   execution->recording->start_paused));
	TRY(execution_share_file(execution, ITT_LOG_VARIABLE, path, &itt->log));
	execution->raw_file = execution->raw_file ? execution->raw_file : itt->log;
	TRY(execution_set_variable(execution, "INTEL_LIBITTNOTIFY64", itt->collector));
	TRY(execution_set_variable(execution, "INTEL_JIT_PROFILER64", itt->collector));
	TRY(execution_set_variable(execution, "PERUN_ITT_API", itt->api));
	return prepare_julia(itt, execution);
}

static struct perun_error *attach(void *state, struct execution *execution)
{
	((struct itt_state *)state)->pid = execution->pid;
	return NULL;
}

static void stop(void *state)
{
	const struct itt_state *itt = state;
	itt_log_note_end(itt->log, itt->pid, (uint64_t)monotonic_time());
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	(void)execution;
	return read_profile(((struct itt_state *)state)->log,
			    &(struct read_options){ .format = "itt" }, ret);
}

/* The other collectors distort time, so under them the times of tasks would mislead. */
static struct perun_error *amend(void *state, struct execution *execution,
				 struct perun_profile **profile)
{
	if (!strcmp((*profile)->runs.at->facts[RUN_SOURCE], "perf"))
		return itt_log_join(((struct itt_state *)state)->log, profile);
	AUTO(perun_profile) *own = NULL;
	TRY(read_output(state, execution, &own));
	vec_for_each(loss, &own->runs.at->losses)
		TRY(run_add_loss((*profile)->runs.at, &(*profile)->strings, loss->kind, loss->count,
				 "%s", loss->message));
	return NULL;
}

static void release(void *state)
{
	struct itt_state *itt = state;
	free(itt->collector);
	free(itt->api);
	free(itt->julia);
}

const struct collector itt_collector = {
	.name = "itt",
	.shares_with = (const char *const[]){ "perf", "time", "valgrind", "heap", "llvm", NULL },
	.pauses = true,
	.steers = true,
	.options = &options,
	.state_size = sizeof(struct itt_state),
	.configure = configure,
	.prepare = prepare,
	.attach = attach,
	.stop = stop,
	.read = read_output,
	.amend = amend,
	.release = release,
};
