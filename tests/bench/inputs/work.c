/*
 * work MS PLANT [child]: 4 processes of 3 threads, each burning MS milliseconds of CPU.
 * With PLANT 1, they also call planted_regression().
 */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

void parse_node_0_0(u64 *), visit_table_0_1(u64 *), emit_request_0_2(u64 *);
static long budget_ms;
static int plant, process;

/* Gives kernel, vdso and libc leaves. */
void bottom(u64 *s)
{
	struct rusage usage;
	struct timespec now;
	char text[32];
	unsigned r = spin(s, 20);

	if (r < 30)
		getrusage(RUSAGE_THREAD, &usage);
	else if (r < 70)
		clock_gettime(CLOCK_MONOTONIC, &now);
	else
		*s += snprintf(text, sizeof text, "%llu", *s);
}

void planted_regression(u64 *s)
{
	spin(s, 60);
}

static void *run(void *arg)
{
	void (*entry[])(u64 *) = { parse_node_0_0, visit_table_0_1, emit_request_0_2 };
	long id = (long)arg;
	u64 s = 1 + process * 3 + id;
	struct timespec used;
	char name[16];

	snprintf(name, sizeof name, "worker %ld", id);
	pthread_setname_np(pthread_self(), name);
	do {
		for (int i = 0; i < 500; i++) {
			entry[id](&s);
			if (plant)
				planted_regression(&s);
		}
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < budget_ms);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread[3];

	if (argc < 3)
		return 2;
	budget_ms = strtol(argv[1], NULL, 10);
	plant = argv[2][0] == '1';
	process = argc > 3 ? 3 : 0;
	/* Children 1 and 2 inherit the mappings; child 3 gets new ones by exec. */
	for (int i = 1; i <= 3 && !process; i++)
		if (fork() == 0)
			process = i;
	if (process == 3 && argc == 3) {
		execl(argv[0], argv[0], argv[1], argv[2], "child", (char *)NULL);
		return 1;
	}
	for (long i = 0; i < 3; i++)
		if (pthread_create(&thread[i], NULL, run, (void *)i))
			return 1;
	for (int i = 0; i < 3; i++)
		pthread_join(thread[i], NULL);
	while (wait(NULL) > 0)
		;
	return 0;
}
