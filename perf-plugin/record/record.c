#include "perf-plugin/record/record.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

static void close_channels(struct perf_session *session)
{
	if (session->log > 0)
		close(session->log);
	if (session->control > 0)
		close(session->control);
	session->log = session->control = 0;
}

void perf_session_release(struct perf_session *session)
{
	child_release(&session->perf);
	close_channels(session);
	vec_release(&session->options);
}

static struct perun_error *read_log(const struct perf_session *session, byte_vec *ret)
{
	lseek(session->log, 0, SEEK_SET);
	return read_all(session->log, ret);
}

static struct perun_error *perf_failed(struct perf_session *session,
				       const struct execution *execution)
{
	SCOPED_VEC byte_vec log = { 0 };
	int status = child_wait(&session->perf);
	TRY(read_log(session, &log));
	return explain_perf_failure(log.at, status, execution->recording->all_cpus);
}

static struct perun_error *spawn_perf(struct perf_session *session,
				      const struct execution *execution, int control)
{
	const struct recording *request = execution->recording;
	char channel[40], pid[16];
	snprintf(channel, sizeof(channel), "--control=fd:%d,%d", control, control);
	snprintf(pid, sizeof(pid), "%d", execution->pid);
	const char *const words[] = {
		"perf",
		"record",
		channel,
		"-o",
		session->output,
		/* From the kernel, an id is right even for a file that is rebuilt meanwhile. */
		session->no_build_ids ? "--no-buildid-cache" : "--buildid-mmap",

		/* Watching for BPF programs makes perf take a second longer to end. */
		request->all_cpus ? "-a" : "--no-bpf-event",
	};
	const char *const target[] = { "-p", request->pids ? request->pids : pid };
	SCOPED_VEC word_vec argv = { 0 };
	TRY(vec_append(&argv, words, COUNT_OF(words)));
	TRY(vec_append(&argv, target, request->all_cpus ? 0 : COUNT_OF(target)));
	if (session->no_kernel_frames)
		TRY(vec_push(&argv, "--user-callchains"));
	if (session->starts_paused)
		TRY(vec_push(&argv, "--delay=-1"));
	TRY(vec_append(&argv, session->options.at, session->options.count));
	TRY(vec_push(&argv, NULL));

	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	sigset_t none;
	sigemptyset(&none);
	struct child_options options = { .input = MAX(null, 0),
					 .output = session->log,
					 .errors = session->log,
					 .keep = control,
					 .helper = true,
					 .mask = &none };
	AUTO(perun_error) *error = child_start(argv.at, &options, &session->perf);
	return error ? fail("%s; install it, on Debian with 'sudo apt install linux-perf'",
			    error->message)
		     : NULL;
}

/* perf answers a command only once it is recording. */
static struct perun_error *try_perf(struct perf_session *session, const struct execution *execution,
				    bool *ready)
{
	int ends[2];
	close_channels(session);
	TRY(temporary_file(&session->log));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start perf: %m");
	session->control = ends[0];
	struct perun_error *error = spawn_perf(session, execution, ends[1]);
	close(ends[1]);
	TRY(error);

	const char *command = !session->no_build_ids   ? "ping\n"
			      : session->starts_paused ? "disable\n"
						       : "enable\n";
	send(session->control, command, strlen(command), MSG_NOSIGNAL);
	struct pollfd answer = { .fd = session->control, .events = POLLIN };
	while (poll(&answer, 1, 50) <= 0)
		if (signals_poll(execution->signals))
			return fail("interrupted before the recording began");
	char reply[8];
	*ready = read(session->control, reply, sizeof(reply)) > 0;
	return NULL;
}

/* Choose to do without what @log complains of. False if nothing is left to give up. */
static bool ask_for_less(struct perf_session *session, const char *log)
{
	bool *concession = NULL;
	/* Before 5.12, neither perf nor the kernel puts build ids into mappings. */
	if (strstr(log, "`buildid-mmap'") || strstr(log, "record build id in mmap"))
		concession = &session->no_build_ids;
	/* perf falls back to user samples by itself, but recent kernels also check the frames. */
	else if (perf_was_forbidden(log))
		concession = &session->no_kernel_frames;
	return concession && !*concession && (*concession = true);
}

struct perun_error *perf_attach(struct perf_session *session, const struct execution *execution)
{
	session->end = 0;
	for (;;) {
		bool ready = false;
		TRY(try_perf(session, execution, &ready));
		if (ready)
			return NULL;
		SCOPED_VEC byte_vec log = { 0 };
		child_wait(&session->perf);
		TRY(read_log(session, &log));
		if (!ask_for_less(session, log.at))
			return perf_failed(session, execution);
	}
}

bool perf_has_ended(struct perf_session *session)
{
	/* perf notices by itself when the program ends, and may be the first to go. */
	if (!session->end && child_poll(&session->perf))
		session->end = monotonic_time();
	return session->end;
}

void perf_stop(struct perf_session *session)
{
	session->ended_first = session->end && monotonic_time() - session->end > SECOND / 2;
	if (session->perf.pid)
		kill(session->perf.pid, SIGINT);
}

struct perun_error *perf_finish(struct perf_session *session, const struct execution *execution)
{
	int status = child_wait(&session->perf);
	SCOPED_VEC byte_vec log = { 0 };
	TRY(read_log(session, &log));
	find_perf_warning(log.at, session->warning, sizeof(session->warning));
	/* If it was killed, what it wrote until then is read, with a warning. */
	bool was_killed = status > 128 && status < 128 + NSIG;
	if (status && !was_killed)
		return perf_failed(session, execution);
	if (access(session->output, F_OK))
		return fail(
			"perf wrote no '%s', so nothing was stored; check --perf-arg for options that move its output",
			session->output);
	return NULL;
}
