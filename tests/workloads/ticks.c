/* Calls tick() in bursts, and prints CLOCK_MONOTONIC before and after each call. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	BURST = 700,
	LONG_SLEEP = 4400000 /* microseconds: more than 2^32 ns */
};

static __attribute__((noinline)) void tick(void)
{
	__asm__ volatile("");
}

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
	for (int i = 0; i < 3 * BURST; i++) {
		if (i % BURST == 0)
			usleep(i == BURST ? LONG_SLEEP : 1000);
		long long before = now();
		tick();
		printf("%lld %lld\n", before, now());
	}
	return 0;
}
