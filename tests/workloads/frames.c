/* Frames that are hard to unwind, and inlined functions. Usage: frames [MILLISECONDS] */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static long milliseconds = 30;
/* Writing it after a call keeps that from becoming a jump. */
static volatile long sink;

static inline __attribute__((always_inline)) void wrapper(void)
{
	burn(milliseconds);
	sink++;
}

SEPARATE void leaf(void)
{
	wrapper();
}

SEPARATE void variable_frame(size_t size)
{
	char *volatile bytes = alloca(size);
	memset(bytes, 0, size);
	leaf();
	sink += bytes[0];
}

SEPARATE void realigned_frame(void)
{
	volatile char bytes[64] __attribute__((aligned(256))) = { 0 };
	leaf();
	sink += bytes[0];
}

SEPARATE void huge_frame(void)
{
	volatile char bytes[100000];
	bytes[0] = 0;
	leaf();
	sink += bytes[0];
}

static void on_signal(int number)
{
	leaf();
	sink += number;
}

static int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

static void *in_thread(void *unused)
{
	leaf();
	sink++;
	return unused;
}

int main(int argc, char **argv)
{
	int numbers[] = { 2, 1 };
	pthread_t thread;
	milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : milliseconds;
	variable_frame(100 + (size_t)argc);
	realigned_frame();
	huge_frame();
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	qsort(numbers, 2, sizeof(int), compare);
	return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
