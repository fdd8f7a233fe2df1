/*
 * While a program runs under our commands, requests to end are ours. GDB would pass Ctrl-C on to
 * the program, and would quit on the others with a stop signal still on its way. Python cannot do
 * this, as it could not put GDB's handlers back.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/common.h"

#pragma GCC visibility push(default)

/** SIGTERM and SIGHUP now write their number to @fd. Gives a descriptor for SIGINT. */
int bridge_hold_interrupts(int fd);
void bridge_release_interrupts(void);

#pragma GCC visibility pop

static const int numbers[] = { SIGTERM, SIGHUP };
static struct sigaction gdbs_actions[COUNT_OF(numbers)];
static sigset_t gdbs_mask;
static int notices, ctrl_c;

static void note(int number)
{
	int cause = errno;
	if (write(notices, &(char){ (char)number }, 1) < 0)
		errno = cause;
}

int bridge_hold_interrupts(int fd)
{
	notices = fd;
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaction(numbers[i],
			  &(struct sigaction){ .sa_handler = note, .sa_flags = SA_RESTART },
			  &gdbs_actions[i]);
	/* A handler would not last: GDB installs its own whenever it calls Python. */
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	pthread_sigmask(SIG_BLOCK, &set, &gdbs_mask);
	return ctrl_c = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

void bridge_release_interrupts(void)
{
	/* A second Ctrl-C should not cost the run that is about to be stored. */
	for (struct signalfd_siginfo info; read(ctrl_c, &info, sizeof(info)) > 0;)
		continue;
	close(ctrl_c);
	pthread_sigmask(SIG_SETMASK, &gdbs_mask, NULL);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaction(numbers[i], &gdbs_actions[i], NULL);
}
