/*
 * The collector "gdb". GDB attaches to the program and leaves its run in a store of its own.
 * gdb-ext/perun_gdb/batch.py is its side, and describes the conversation.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "cli/console.h"
#include "cli/gdb.h"
#include "cli/record.h"

struct gdb_choices {
	const char *interval;
	pattern_vec functions, values;
	bool snapshot;
};

static const struct own_options options = {
	{ "With gdb",
	  (const struct option_spec[]){
		  OPTION_IN(gdb_choices, "interval", 0, "TIME", interval,
			    "between samples of all threads; 50ms"),
		  OPTION_IN(gdb_choices, "count", 0, "FUNCTION", functions,
			    "count its calls instead of sampling; may be repeated"),
		  OPTION_IN(gdb_choices, "value", 0, "EXPR", values,
			    "keep its value at each such call; may be repeated"),
		  OPTION_IN(gdb_choices, "snapshot", 0, NULL, snapshot,
			    "take the threads of --pid once, and show them"),
		  { 0 },
	  } },
	sizeof(struct gdb_choices),
};

struct gdb_state {
	const struct gdb_choices *choices;
	char *extension;
	struct child gdb;
	int channel, log; /* 0 when closed */
	const char *store;
	byte_vec answers;
};

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct gdb_state *gdb = state;
	const struct gdb_choices *choices = gdb->choices = values;
	int64_t interval;
	if (recording->all_cpus || (recording->pids && strchr(recording->pids, ',')))
		return fail("--with gdb follows one process; give a command or one --pid");
	if (!!choices->interval + !!choices->functions.count + choices->snapshot > 1)
		return fail("choose one of --interval, --count and --snapshot");
	if (choices->interval &&
	    (!duration_parse(span_of(choices->interval), &interval) || !interval))
		return fail("'%s' is not a duration; write it like 50ms", choices->interval);
	if (choices->values.count && !choices->functions.count)
		return fail("--value needs a function to --count");
	vec_for_each(function, &choices->functions)
		if (!**function)
			return fail("--count needs the name of a function");
	if (choices->snapshot && !recording->pids)
		return fail("--snapshot needs a --pid");
	return find_gdb_extension(&gdb->extension);
}

static bool is_brief(const void *state)
{
	return ((const struct gdb_state *)state)->choices->snapshot;
}

/* Yama lets only ancestors trace a process, unless it names another; GDB is our child too. */
static void admit_siblings(void)
{
	prctl(PR_SET_PTRACER, getppid());
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	(void)state, (void)execution;
	static bool is_arranged;
	if (!is_arranged && pthread_atfork(NULL, NULL, admit_siblings))
		return &out_of_memory;
	is_arranged = true;
	return NULL;
}

static struct perun_error *add_word(byte_vec *request, const char *option, const char *value)
{
	TRY(vec_append(request, option, strlen(option)));
	return vec_append(request, value, strlen(value) + 1);
}

static struct perun_error *send_request(const struct gdb_state *gdb,
					const struct execution *execution)
{
	const struct gdb_choices *choices = gdb->choices;
	const struct symbol_paths *symbols = &execution->recording->reading.symbols;
	SCOPED_VEC byte_vec request = { 0 };
	TRY(add_word(&request, "",
		     execution->command ? quotient_format(execution->pid, 1).text
					: execution->recording->pids));
	TRY(add_word(&request, "", execution->command ? "held" : "running"));
	TRY(add_word(&request, "",
		     choices->snapshot		? "snapshot"
		     : choices->functions.count ? "count"
						: "sample"));
	TRY(add_word(&request, "--store=", gdb->store));
	TRY(add_word(&request, "--name=", "gdb"));
	if (symbols->symfs)
		TRY(add_word(&request, "--symfs=", symbols->symfs));
	if (symbols->debug_depth != DEBUG_OWN)
		TRY(add_word(&request, "--",
			     symbols->debug_depth == DEBUG_ALL ? "inline" : "no-lines"));
	if (choices->interval)
		TRY(add_word(&request, "--interval=", choices->interval));
	vec_for_each(value, &choices->values)
		TRY(add_word(&request, "--value=", *value));
	vec_for_each(function, &choices->functions)
		TRY(add_word(&request, "", *function));
	TRY(vec_push(&request, '\0'));
	/* Should GDB have failed already, its log says more than this error would. */
	return error_forgive(write_all(gdb->channel, request.at, request.count));
}

static void close_channels(struct gdb_state *gdb)
{
	if (gdb->channel > 0)
		close(gdb->channel);
	if (gdb->log > 0)
		close(gdb->log);
	gdb->channel = gdb->log = 0;
	gdb->answers.count = 0;
}

static struct perun_error *start_gdb(struct gdb_state *gdb)
{
	int ends[2];
	close_channels(gdb);
	TRY(temporary_file(&gdb->log));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start gdb: %m");
	gdb->channel = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char entry[80];
	snprintf(entry, sizeof(entry), "python import perun_gdb.batch; perun_gdb.batch.main(%d)",
		 far_end);
	const char *const words[] = { "gdb",	      "-nx", "-batch", "-ix",
				      gdb->extension, "-ex", entry,    NULL };
	/* Should we die, GDB sees the channel close, and lets go of the program in good order. */
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTERM);
	struct child_options how = { .input = MAX(null, 0),
				     .output = gdb->choices->snapshot ? 0 : gdb->log,
				     .errors = gdb->log,
				     .keep = far_end,
				     .helper = true,
				     .mask = &blocked };
	return child_start(words, &how, &gdb->gdb);
}

/* Wait for GDB's end. Gives its error, if it has answered with one. */
static struct perun_error *hear_out(struct gdb_state *gdb, bool repeats_remarks)
{
	shutdown(gdb->channel, SHUT_WR);
	TRY(error_forgive(read_all(gdb->channel, &gdb->answers)));
	child_wait(&gdb->gdb);
	for (struct span rest = { gdb->answers.at, gdb->answers.count }; rest.length;) {
		struct span line = sniff_any_line(&rest);
		if (span_drop_prefix(&line, "error "))
			return fail("%.*s", (int)line.length, line.at);
		if (span_drop_prefix(&line, "say ") && repeats_remarks)
			say("%.*s", (int)line.length, line.at);
	}
	return NULL;
}

static struct perun_error *gdb_failed(struct gdb_state *gdb)
{
	SCOPED_VEC byte_vec log = { 0 };
	lseek(gdb->log, 0, SEEK_SET);
	TRY(read_all(gdb->log, &log));
	struct span rest = { log.at, log.count }, last = span_of("no message");
	for (struct span line; (line = sniff_line(&rest)).length;)
		last = line;
	return fail("gdb ended with status %d (%.*s); this needs GDB 12 or later, with Python",
		    gdb->gdb.status, (int)MIN(last.length, 200), last.at);
}

static struct perun_error *attach(void *state, struct execution *execution)
{
	static const char ready[] = "ready\n";
	struct gdb_state *gdb = state;
	TRY(execution_file(execution, "gdb.db", &gdb->store));
	TRY(start_gdb(gdb));
	TRY(send_request(gdb, execution));
	struct pollfd answer = { .fd = gdb->channel, .events = POLLIN };
	while (poll(&answer, 1, 50) <= 0)
		if (signals_poll(execution->signals))
			return fail("interrupted before the recording began");
	char first[sizeof(ready)] = "";
	recv(gdb->channel, first, sizeof(first) - 1, MSG_PEEK);
	if (!strcmp(first, ready))
		return NULL;
	TRY(hear_out(gdb, false));
	return gdb_failed(gdb);
}

static bool has_ended(void *state)
{
	return child_poll(&((struct gdb_state *)state)->gdb);
}

static void stop(void *state)
{
	struct gdb_state *gdb = state;
	if (gdb->channel > 0)
		shutdown(gdb->channel, SHUT_WR);
	child_wait(&gdb->gdb);
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	struct gdb_state *gdb = state;
	TRY(hear_out(gdb, !recording_is_series(execution->recording)));
	if (access(gdb->store, F_OK))
		return gdb_failed(gdb);
	execution->raw_file = gdb->store;
	AUTO(perun_store) *store = NULL;
	AUTO(perun_profile) *profile = NULL;
	TRY(perun_store_open(gdb->store, &store));
	TRY(store_begin_read(store));
	TRY(store_end(store, store_load_run(store, 1, LOAD_ALL, &profile)));
	if (profile->metrics.at->noise == PERUN_SAMPLED && !profile->metrics.at->samples &&
	    execution->exit_status <= 0 && !recording_is_series(execution->recording))
		return fail(
			"the program ended before the first sample, so nothing was stored; choose a shorter --interval");
	*ret = TAKE(profile);
	return NULL;
}

/* GDB is never killed: it has to take its breakpoints out of the program. */
static void release(void *state)
{
	struct gdb_state *gdb = state;
	stop(gdb);
	close_channels(gdb);
	vec_release(&gdb->answers);
	free(gdb->extension);
}

const struct collector gdb_collector = {
	.name = "gdb",
	.distorts = true,
	.attaches = true,
	.options = &options,
	.state_size = sizeof(struct gdb_state),
	.configure = configure,
	.is_brief = is_brief,
	.prepare = prepare,
	.attach = attach,
	.has_ended = has_ended,
	.stop = stop,
	.read = read_output,
	.release = release,
};
