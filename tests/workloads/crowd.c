/* Threads, forks, libraries and pauses, for "perun cc". With -DPLUGIN it is the library. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static __thread volatile long sink;

#ifdef PLUGIN
APART void plugged(long trips)
{
#pragma clang loop unroll(disable)
	for (long i = 0; i < trips; i++)
		sink++;
}
#else
static APART void step(void)
{
	sink++;
}

static APART void work(long trips)
{
#pragma clang loop unroll(disable)
	for (long i = 0; i < trips; i++)
		step();
}

static void (*task)(long) = work;
static pthread_barrier_t together;

static void *run(void *trips)
{
	pthread_barrier_wait(&together);
	task((long)trips);
	return NULL;
}

static void in_threads(int count, long trips)
{
	pthread_t threads[4];
	pthread_barrier_init(&together, NULL, count);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, (void *)trips);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&together);
}

static APART void in_processes(void)
{
	work(100);
	pid_t child = fork();
	work(child ? 1000000 : 2000000);
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

static void in_library(const char *path)
{
	for (int i = 0; i < 3; i++) {
		void *library = dlopen(path, RTLD_NOW);
		task = (void (*)(long))dlsym(library, "plugged");
		task(5);
		in_threads(4, 1000000);
		dlclose(library);
	}
}

static APART void with_pauses(void)
{
	void (*collect)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "perun_llvm_collect");
	work(1);
	collect(0);
	work(20);
	in_threads(2, 300);
	collect(1);
	work(4000);
	in_threads(2, 50000);
	collect(0);
	work(600000);
}

static ucontext_t fiber, first_home, second_home;

static void wander(void)
{
	swapcontext(&fiber, &first_home);
	work(3);
}

/* Left out with --skip, so that its thread meets counting code in the middle of a function. */
static void *adopt(void *unused)
{
	swapcontext(&second_home, &fiber);
	return unused;
}

static void in_a_fiber(void)
{
	static char stack[1 << 16];
	pthread_t thread;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &second_home;
	makecontext(&fiber, wander, 0);
	swapcontext(&first_home, &fiber);
	pthread_create(&thread, NULL, adopt, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	if (!strcmp(scene, "threads"))
		in_threads(4, 3000000);
	else if (!strcmp(scene, "fork"))
		in_processes();
	else if (!strcmp(scene, "pauses"))
		with_pauses();
	else if (!strcmp(scene, "fiber"))
		in_a_fiber();
	else if (!strcmp(scene, "many"))
		for (int i = 0; i < 500; i++)
			in_threads(2, 10);
	else if (*scene)
		in_library(scene);
	else
		work(7);
	return 0;
}
#endif
