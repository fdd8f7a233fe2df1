/* The program that the runs in the stores of this directory are of. */
#include <pthread.h>
#include <stdlib.h>

#include "contrib/itt/api/perun_itt.h"

enum {
	ROUNDS = 7,
	LENGTH = 1000
};

static volatile double result;

__attribute__((noinline)) static void scale(double *values, int count)
{
	for (int i = 0; i < count; i++)
		values[i] = values[i] * 1.5 + i;
}

static void *work(void *repeats)
{
	perun_itt_thread_name("worker");
	for (int round = 0; round < ROUNDS; round++) {
		perun_itt_task_begin("round");
		double *values = calloc(LENGTH, sizeof(*values));
		if (!values)
			abort();
		for (long left = *(long *)repeats; left > 0; left--)
			scale(values, LENGTH);
		result = values[LENGTH - 1];
		free(values);
		perun_itt_counter("progress", round + 0.5);
		perun_itt_task_end();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long repeats = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, &repeats) || pthread_join(thread, NULL))
		return 2;
	perun_itt_marker("done");
	return argc > 2;
}
