/* While these are held, SIGINT, SIGTERM and SIGHUP end the recording and not the process. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct signals {
	bool are_held;
	sigset_t held, original;
	int fd;		    /* readable when one has come, or a child has ended */
	int received;	    /* the first that came, or 0 */
	bool from_terminal; /* which has sent it to the program too */
};

struct perun_error *signals_hold(struct signals *signals) MUST_CHECK;
void signals_release(struct signals *signals);

/** Take what is pending, and tell whether the user has asked to stop by now. */
bool signals_poll(struct signals *signals);
