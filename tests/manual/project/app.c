/* The "./app" of the manual's examples. It has the functions and tasks that they name. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/valgrind.h>

#include "contrib/itt/api/perun_itt.h"

enum {
	COMPARISONS = 1
};

static long rounds;
static volatile long neighbours[2] __attribute__((aligned(64)));

static long same_word(void)
{
	long sum = 0;
	for (long i = 0; i < rounds * COMPARISONS; i++)
		sum += i % 7;
	return sum;
}

static long parse_row(void)
{
	long *sum = malloc(sizeof(*sum));
	if (!sum)
		abort();
	*sum = same_word();
	for (long i = 0; i < rounds; i++)
		*sum += i % 5;
	long result = *sum;
	free(sum);
	return result;
}

static long parse(const char *file)
{
	return parse_row() + (strcmp(file, "new.txt") ? 0 : parse_row());
}

static void *render(void *side)
{
	neighbours[side != NULL]++;
	return NULL;
}

int main(int argc, char **argv)
{
	rounds = RUNNING_ON_VALGRIND ? 1000 : 3000000;
	perun_itt_resume();
	perun_itt_task_begin("request");
	perun_itt_task_begin("solve");
	printf("%ld\n", parse(argv[argc - 1]));
	perun_itt_task_end();
	perun_itt_task_end();

	pthread_t thread;
	render(NULL);
	return pthread_create(&thread, NULL, render, argv) || pthread_join(thread, NULL);
}
