/* Uses a fixed amount of CPU time, however busy the machine is. */
#pragma once

#include <time.h>

#define SEPARATE __attribute__((noinline))

static inline __attribute__((always_inline)) long thread_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Inlined, so that the cost is the caller's own. */
static inline __attribute__((always_inline)) void burn(long milliseconds)
{
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}
