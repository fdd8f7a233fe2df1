#include "record/signals.h"

#include <sys/signalfd.h>

struct perun_error *signals_hold(struct signals *signals)
{
	/* SIGPIPE is held so that a write fails when nobody reads the program's output. */
	static const int numbers[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	sigemptyset(&signals->held);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		/* As under nohup. A shell's background job ignores SIGINT, but may be sent one. */
		struct sigaction action;
		if (numbers[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&signals->held, numbers[i]);
	}
	signals->fd = signalfd(-1, &signals->held, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return fail("cannot watch for signals: %m");
	sigprocmask(SIG_BLOCK, &signals->held, &signals->original);
	signals->are_held = true;
	return NULL;
}

void signals_release(struct signals *signals)
{
	if (!signals->are_held)
		return;
	signals_poll(signals);
	close(signals->fd);
	sigprocmask(SIG_SETMASK, &signals->original, NULL);
}

bool signals_poll(struct signals *signals)
{
	struct signalfd_siginfo info;
	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		if (signals->received || info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
			continue;
		signals->received = (int)info.ssi_signo;
		signals->from_terminal = info.ssi_code == SI_KERNEL;
	}
	return signals->received;
}
