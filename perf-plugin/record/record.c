/*
 * The command is our child and not perf's: it waits before its exec until perf has attached.
 * So it keeps our standard streams, and its exit status cannot be mistaken for perf's.
 */
#include "perf-plugin/record/record.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

#include "base/child.h"
#include "model/run.h"

#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

struct session {
	const struct record_request *request;
	struct child program, perf;
	int log;     /* what perf prints */
	int control; /* commands to perf, and its answers */
	sigset_t handled, original;
	/* What perf or the kernel has turned down, and the next try does without. */
	bool no_build_ids, no_kernel_frames;
	int64_t perf_end; /* when perf was seen to have ended, or 0 */
};

static void session_release(struct session *session)
{
	child_release(&session->perf);
	child_release(&session->program);
	close_auto(&session->log);
	close_auto(&session->control);
	/* A second Ctrl-C while perf was finishing must not cost the recording. */
	while (sigtimedwait(&session->handled, NULL, &(struct timespec){ 0 }) > 0)
		;
	sigprocmask(SIG_SETMASK, &session->original, NULL);
}

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* The next of the handled signals; its number is 0 at @deadline. */
static siginfo_t await_signal(const struct session *session, int64_t deadline)
{
	siginfo_t signal = { 0 };
	for (int64_t left; (left = deadline - now()) > 0;) {
		struct timespec timeout = { MIN(left / SECOND, 3600), left % SECOND };
		if (sigtimedwait(&session->handled, &signal, &timeout) > 0)
			break;
	}
	return signal;
}

static struct perun_error *read_log(const struct session *session, byte_vec *ret)
{
	lseek(session->log, 0, SEEK_SET);
	return read_all(session->log, ret);
}

static struct perun_error *perf_failed(struct session *session)
{
	SCOPED_VEC byte_vec log = { 0 };
	int status = child_wait(&session->perf);
	TRY(read_log(session, &log));
	return explain_perf_failure(log.at, status, session->request->all_cpus);
}

static struct perun_error *spawn_perf(struct session *session, int control)
{
	const struct record_request *request = session->request;
	char channel[40], pid[16];
	snprintf(channel, sizeof(channel), "--control=fd:%d,%d", control, control);
	snprintf(pid, sizeof(pid), "%d", session->program.pid);
	const char *const words[] = {
		"perf",
		"record",
		channel,
		"-o",
		request->output,
		/* From the kernel, an id is right even for a file that is rebuilt meanwhile. */
		session->no_build_ids ? "--no-buildid-cache" : "--buildid-mmap",

		/* Watching for BPF programs makes perf take a second longer to end. */
		request->all_cpus ? "-a" : "--no-bpf-event",
	};
	const char *const target[] = { "-p", request->pids ? request->pids : pid };
	SCOPED_VEC VEC(const char *) argv = { 0 };
	TRY(vec_append(&argv, words, COUNT_OF(words)));
	TRY(vec_append(&argv, target, request->all_cpus ? 0 : COUNT_OF(target)));
	if (session->no_kernel_frames)
		TRY(vec_push(&argv, "--user-callchains"));
	TRY(vec_append(&argv, request->perf_options.at, request->perf_options.count));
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
static struct perun_error *try_perf(struct session *session, bool *ready)
{
	int ends[2];
	close_auto(&session->log);
	close_auto(&session->control);
	session->log = session->control = -1;
	TRY(temporary_file(&session->log));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start perf: %m");
	session->control = ends[0];
	struct perun_error *error = spawn_perf(session, ends[1]);
	close(ends[1]);
	TRY(error);

	const char *command = session->no_build_ids ? "enable\n" : "ping\n";
	send(session->control, command, strlen(command), MSG_NOSIGNAL);
	struct pollfd answer = { .fd = session->control, .events = POLLIN };
	while (poll(&answer, 1, 50) <= 0) {
		int signal = sigtimedwait(&session->handled, NULL, &(struct timespec){ 0 });
		if (signal > 0 && signal != SIGCHLD)
			return fail("interrupted before the recording began");
	}
	char reply[8];
	*ready = read(session->control, reply, sizeof(reply)) > 0;
	return NULL;
}

/* Choose to do without what @log complains of. False if nothing is left to give up. */
static bool ask_for_less(struct session *session, const char *log)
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

static struct perun_error *start_perf(struct session *session)
{
	for (;;) {
		bool ready = false;
		TRY(try_perf(session, &ready));
		if (ready)
			return NULL;
		SCOPED_VEC byte_vec log = { 0 };
		child_wait(&session->perf);
		TRY(read_log(session, &log));
		if (!ask_for_less(session, log.at))
			return perf_failed(session);
	}
}

/* Wait for the end of the program, of perf or of the time, or for a signal, which is returned. */
static siginfo_t supervise(struct session *session)
{
	const struct record_request *request = session->request;
	int64_t deadline = request->duration ? now() + MIN(request->duration, NEVER / 2) : NEVER;
	for (;;) {
		/* perf notices by itself when the program ends, and may be the first to go. */
		bool perf_ended = child_poll(&session->perf);
		if (perf_ended && !session->perf_end)
			session->perf_end = now();
		if (request->command ? child_poll(&session->program) : perf_ended)
			return (siginfo_t){ 0 };
		siginfo_t signal = await_signal(session, deadline);
		if (signal.si_signo != SIGCHLD)
			return signal;
	}
}

static bool ends_soon(struct session *session)
{
	int64_t deadline = now() + 2 * SECOND;
	while (!child_poll(&session->program))
		if (!await_signal(session, deadline).si_signo)
			return false;
	return true;
}

static void end_program(struct session *session, const siginfo_t *cause)
{
	/* The terminal has sent its signal to the program too. */
	if (cause->si_signo && cause->si_code != SI_KERNEL && session->program.pid)
		kill(session->program.pid, cause->si_signo);
	if (cause->si_signo ? ends_soon(session) : child_poll(&session->program))
		return;
	kill(session->program.pid, SIGTERM);
	if (!ends_soon(session))
		child_release(&session->program);
}

struct perun_error *perf_record(const struct record_request *request, struct record_result *ret)
{
	static const int signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP };
	SCOPED(session) session = { .request = request, .log = -1, .control = -1 };
	sigemptyset(&session.handled);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		/* As under nohup. A shell's background job ignores SIGINT, but may be sent one. */
		struct sigaction action;
		if (signals[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&session.handled, signals[i]);
	}
	sigprocmask(SIG_BLOCK, &session.handled, &session.original);

	if (request->command)
		TRY(child_start(request->command,
				&(struct child_options){ .held = true, .mask = &session.original },
				&session.program));
	*ret = (struct record_result){ .launched_pid = session.program.pid,
				       .exit_status = NO_EXIT_STATUS };
	TRY(start_perf(&session));
	if (request->command)
		TRY(child_proceed(&session.program));

	siginfo_t cause = supervise(&session);
	ret->out_of_time = !cause.si_signo && session.program.pid;
	ret->perf_ended_first =
		request->command && session.perf_end && now() - session.perf_end > SECOND / 2;
	if (session.perf.pid)
		kill(session.perf.pid, SIGINT);
	end_program(&session, &cause);
	ret->interrupted = cause.si_signo;
	if (request->command && !ret->out_of_time)
		ret->exit_status = session.program.status;
	int status = child_wait(&session.perf);
	SCOPED_VEC byte_vec log = { 0 };
	TRY(read_log(&session, &log));
	find_perf_warning(log.at, ret->warning, sizeof(ret->warning));
	/* If it was killed, what it wrote until then is read, with a warning. */
	bool was_killed = status > 128 && status < 128 + NSIG;
	if (status && !was_killed)
		return perf_failed(&session);
	if (access(request->output, F_OK))
		return fail(
			"perf wrote no '%s', so nothing was stored; check --perf-arg for options that move its output",
			request->output);
	return NULL;
}
