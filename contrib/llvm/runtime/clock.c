#include "contrib/llvm/runtime/clock.h"

#include <time.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

uint64_t tick_length;

int64_t monotonic_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t monotonic_offset(void)
{
	enum {
		LONGEST_READING = 500, /* a longer one was interrupted */
		TRIES = 4
	};
	for (int tried = 1; tick_length; tried++) {
		int64_t before = quick_time(), time = monotonic_time(), after = quick_time();
		if (after - before <= LONGEST_READING || tried == TRIES)
			return time - before - (after - before) / 2;
	}
	return 0;
}

#ifdef __x86_64__
struct instant {
	int64_t time;
	uint64_t ticks;
};

/* Of several readings, the one that was least disturbed. */
static struct instant read_both(void)
{
	struct instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < 8; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		int64_t time = monotonic_time();
		uint64_t width = __builtin_ia32_rdtsc() - before;
		if (width < narrowest) {
			narrowest = width;
			best = (struct instant){ time, before + width / 2 };
		}
	}
	return best;
}

void start_clock(void)
{
	enum {
		POWER_LEAF = 0x80000007,
		STEADY_RATE = 1 << 8,
		GAUGING = 200000,
	};
	static bool has_started;
	unsigned unused, features = 0;
	if (has_started)
		return;
	has_started = true;
	if (!__get_cpuid(POWER_LEAF, &unused, &unused, &unused, &features) ||
	    !(features & STEADY_RATE))
		return;
	struct instant first = read_both(), last = first;
	while (last.time - first.time < GAUGING)
		last = read_both();
	if (last.ticks > first.ticks)
		tick_length = (uint64_t)((double)(last.time - first.time) /
					 (double)(last.ticks - first.ticks) * 0x1p32);
}
#else
void start_clock(void)
{
}
#endif
