/* For the GDB extension. Its first argument chooses what it does. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static void spin(long turns)
{
	for (long i = 0; i < turns; i++)
		sink += i; /* the hot line */
}

static void nap(long milliseconds)
{
	nanosleep(&(struct timespec){ milliseconds / 1000, milliseconds % 1000 * 1000000 }, NULL);
}

static void *waiter(void *barrier)
{
	pthread_setname_np(pthread_self(), "waiter");
	pthread_barrier_wait(barrier);
	for (;;)
		pause();
}

static void start_waiters(int count)
{
	static pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (pthread_t thread; count--;)
		pthread_create(&thread, NULL, waiter, &barrier);
	pthread_barrier_wait(&barrier);
	nap(50);
}

static void long_nap(void)
{
	nap(600);
}

static void short_nap(void)
{
	nap(200);
}

static void parse(const char *text, long size, double ratio)
{
	sink += *text + size + (long)ratio;
}

/* Its first statement is the head of a loop. */
static void drain(int left)
{
	do
		sink++;
	while (--left);
}

static void small_inputs(void)
{
	for (long size = 1; size <= 3; size++)
		parse("small", size, 0.5);
}

static void large_input(void)
{
	parse("large", 1000, 1.5);
	drain(7);
	drain(5);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void inside(long turns, int depth)
{
	if (depth)
		inside(turns, depth - 1);
	spin(turns);
}

static void outside(long turns)
{
	spin(turns);
}

static void phases(long turns)
{
	for (int round = 0; round < 3; round++) {
		outside(turns);
		inside(turns, 1); /* the region begins */
		outside(turns);	  /* the region ends */
	}
}

/* Like many servers, it blocks signals and takes any of them as the order to end. */
static void serve(void)
{
	sigset_t all;
	sigfillset(&all);
	sigdelset(&all, SIGCONT);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	start_waiters(7);
	puts("ready");
	fflush(stdout);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0, 10000000 }) < 0)
		parse("tick", 1, 0);
}

static void tell_recorder(const char *command)
{
	char path[4096], answer[16];
	FILE *control = fopen(getenv("PERUN_CONTROL"), "w");
	fprintf(control, "%s\n", command);
	fclose(control);
	snprintf(path, sizeof(path), "%s.ack", getenv("PERUN_CONTROL"));
	FILE *answers = fopen(path, "r");
	if (!fgets(answer, sizeof(answer), answers) || strcmp(answer, "ok\n") != 0)
		exit(9);
	fclose(answers);
}

/* The library is loaded while the recorder is paused. */
static void steer(long turns)
{
	outside(turns);
	tell_recorder("resume");
	inside(turns, 0);
	tell_recorder("pause");
	outside(turns);
	double (*cube_root)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
	tell_recorder("resume");
	for (long i = 0; i < turns / 10; i++)
		sink += (long)cube_root((double)i);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(mode, "naps")) {
		start_waiters(2);
		long_nap();
		short_nap();
		return (int)number;
	}
	if (!strcmp(mode, "crash")) {
		start_waiters(3);
		short_nap();
		abort();
	}
	if (!strcmp(mode, "calls")) {
		small_inputs();
		large_input();
	}
	if (!strcmp(mode, "phases"))
		phases(number);
	if (!strcmp(mode, "steer"))
		steer(number);
	if (!strcmp(mode, "serve"))
		serve();
	return 0;
}
