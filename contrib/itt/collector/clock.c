/*
 * Reading CLOCK_MONOTONIC twice would be most of a task's cost. So where that clock rests on the
 * cycle counter, a thread reads it about once in 100 us, and counts cycles between.
 */
#include <fcntl.h>
#include <time.h>

#include "contrib/itt/collector/collector.h"

enum {
	/* A longer reading was interrupted, and says little about the counter. */
	LONGEST_READING_TICKS = 1000,
	CALIBRATION_NANOSECONDS = 2000000
};

static bool may_count_cycles;

void choose_clock(void)
{
#ifdef __x86_64__
	char source[8];
	AUTO_CLOSE int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
				 O_RDONLY | O_CLOEXEC);
	may_count_cycles = !is_on_valgrind && fd >= 0 && read(fd, source, sizeof(source)) == 4 &&
			   !memcmp(source, "tsc\n", 4);
#endif
}

static uint64_t monotonic(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec - log_head->start;
}

uint64_t set_clock(struct thread_clock *clock)
{
	if (!may_count_cycles)
		return monotonic();
	uint64_t before = cycles(), time = monotonic(), ticks = cycles();
	if (ticks - before > LONGEST_READING_TICKS)
		return time;
	ticks -= (ticks - before) / 2;
	if (!clock->earlier.ticks || ticks <= clock->earlier.ticks) {
		clock->earlier = (struct clock_reading){ time, ticks };
	} else if (time - clock->earlier.time >= CALIBRATION_NANOSECONDS) {
		clock->rate = (uint64_t)(((unsigned __int128)(time - clock->earlier.time) << 32) /
					 (ticks - clock->earlier.ticks));
		clock->earlier = (struct clock_reading){ time, ticks };
	}
	/* In this order, a signal handler in between reads the clock by itself. */
	clock->latest.time = time;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	clock->latest.ticks = ticks;
	return time;
}
