/* A pause holds for all processes of a recording, as perf's does. A lock on the log orders them. */
#include <dlfcn.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>

#include "contrib/heap/ledger.h"
#include "contrib/itt/collector/collector.h"
#include "contrib/llvm/tally.h"

enum {
	ANSWER_MILLISECONDS = 10000
};

/* The program may have cleared its environment by the time it pauses. */
static char control_path[PATH_MAX], answer_path[PATH_MAX + sizeof(".ack")];
static bool with_heap, with_llvm;

/* A FIFO that is also open for reading cannot raise SIGPIPE. */
static bool tell_perf(const char *command)
{
	AUTO_CLOSE int commands = open(control_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE int answers = open(answer_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	char answer[256];
	if (commands < 0 || answers < 0)
		return false;
	while (read(answers, answer, sizeof(answer)) > 0)
		; /* those that others left unread */
	if (write(commands, command, strlen(command)) < 0)
		return false;
	struct pollfd source = { answers, POLLIN, 0 };
	while (poll(&source, 1, ANSWER_MILLISECONDS) < 0 && errno == EINTR)
		;
	return read(answers, answer, sizeof(answer)) > 0 && *answer == 'o';
}

static void steer_perf(const char *command)
{
	if (*control_path && !tell_perf(command))
		COUNT_LOSS(failed_switches);
}

static void steer_runtime(const char *name, bool on)
{
	void (*gate)(int) = dlsym(RTLD_DEFAULT, name);
	if (gate)
		gate(on);
	else
		dlerror();
}

/*
 * A search that fails allocates, which a signal handler may not. So only the collectors of this
 * recording are looked for, and the heap is the first to pause and the last to resume.
 */
static void steer_runtimes(bool on)
{
	if (with_heap && !on)
		steer_runtime("perun_heap_collect", false);
	if (with_llvm)
		steer_runtime("perun_llvm_collect", on);
	if (with_heap && on)
		steer_runtime("perun_heap_collect", true);
}

void start_control(void)
{
	const char *path = secure_getenv("PERUN_CONTROL");
	snprintf(control_path, sizeof(control_path), "%s", path ? path : "");
	snprintf(answer_path, sizeof(answer_path), "%s.ack", control_path);
	with_heap = secure_getenv(LEDGER_VARIABLE);
	with_llvm = secure_getenv(TALLY_VARIABLE);

	/* In each new program, these two start as the recording did. */
	bool on = !current_pause();
	if (on == !log_head->starts_paused)
		return;
	if (with_llvm)
		steer_runtime("perun_llvm_collect", on);
	if (on)
		PERUN_RESUME();
	else
		PERUN_PAUSE();
}

/* The time that perf takes to answer falls into the pause. */
static void switch_recording(bool on)
{
	if (on)
		steer_perf("resume\n");
	uint64_t time = log_time();
	__atomic_store_n(&log_head->switched_at, time, __ATOMIC_RELAXED);
	__atomic_fetch_add(&log_head->switches, 1, __ATOMIC_RELAXED);
	put_record(on ? ITT_RESUME : ITT_PAUSE, time, NULL);
	if (!on)
		steer_perf("pause\n");
}

/* Give whether collection is on afterwards. */
static bool switch_in_turn(bool on)
{
	AUTO_CLOSE int lock = open(log_path, O_RDWR | O_CLOEXEC);
	while (flock(lock, LOCK_EX) && errno == EINTR)
		;
	on &= !log_head->is_detached;
	if (on == !!current_pause())
		switch_recording(on);
	/* Closing it would not do, if another thread has forked meanwhile. */
	flock(lock, LOCK_UN);
	return on;
}

static void collect(bool on)
{
	KEEP_ERRNO;
	if (own_stream.is_switching) {
		COUNT_LOSS(failed_switches);
		return;
	}
	own_stream.is_switching = true;
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (!on) {
		PERUN_PAUSE();
		steer_runtimes(false);
	}
	if (switch_in_turn(on)) {
		steer_runtimes(true);
		PERUN_RESUME();
	}
	pthread_setcancelstate(cancel_state, NULL);
	own_stream.is_switching = false;
}

void pause_collection(void)
{
	collect(false);
}

void resume_collection(void)
{
	collect(true);
}

void detach_collection(void)
{
	log_head->is_detached = true;
	collect(false);
}
