/* Nanoseconds for the primitives that take time. */
#pragma once

#include "base/common.h"

/** Nanoseconds in 2^32 ticks of the processor's counter; 0 if that is of no use. */
extern uint64_t tick_length;

/** With the lock held. The first call takes a fifth of a millisecond. */
void start_clock(void);

/** CLOCK_MONOTONIC. */
int64_t monotonic_time(void);

/** What to add to quick_time() to get that. It drifts by about a ten-thousandth. */
int64_t monotonic_offset(void);

/** For differences alone. It costs half as much. */
static inline int64_t quick_time(void)
{
#ifdef __x86_64__
	if (LIKELY(tick_length))
		return (int64_t)((unsigned __int128)__builtin_ia32_rdtsc() * tick_length >> 32);
#endif
	return monotonic_time();
}
