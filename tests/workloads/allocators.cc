// Every way to allocate, and every way for a process to go on or end. The argument chooses.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <stdexcept>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

static void check(bool holds)
{
	if (!holds)
		abort();
}

static void hold(size_t size)
{
	free(kept = malloc(size));
}

static void leak(size_t size)
{
	kept = malloc(size);
}

static void drop(void *block)
{
	free(block);
}

static void c_family()
{
	void *blocks[] = { malloc(0),	       calloc(3, 7),	       realloc(nullptr, 30),
			   memalign(64, 41),   aligned_alloc(64, 128), valloc(50),
			   strdup("eleven bytes"), nullptr };
	check(!posix_memalign(&blocks[7], 32, 60));
	blocks[1] = realloc(blocks[1], 300000);
	blocks[2] = reallocarray(blocks[2], 5, 2);
	for (void *block : blocks)
		drop(block);
}

static void operators()
{
	const std::align_val_t wide{ 256 };
	operator delete(operator new(101));
	operator delete(operator new(102), 102);
	operator delete[](operator new[](103));
	operator delete(operator new(104, std::nothrow), std::nothrow);
	operator delete[](operator new[](105, std::nothrow), 105);
	operator delete(operator new(106, wide), wide);
	operator delete[](operator new[](107, wide), 107, wide);
	operator delete(operator new(108, wide, std::nothrow), wide, std::nothrow);
}

static void failures()
{
	void *block = malloc(77);
	errno = 0;
	check(!malloc(too_much) && errno == ENOMEM && !calloc(too_much, 4));
	check(!realloc(block, too_much) && !reallocarray(block, too_much + 1, 2));
	check(!operator new(too_much, std::nothrow));
	try {
		kept = new char[too_much];
		abort();
	} catch (const std::bad_alloc &) {
	}
	errno = EDOM;
	drop(block);
	check(errno == EDOM && !realloc(pvalloc(9), 0));
}

static pthread_barrier_t all_hold;

static void *work(void *)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int i = 0; i < 5000; i++)
		free(realloc(malloc(10), 90));
	pthread_barrier_wait(&all_hold);
	void *block = malloc(100000);
	pthread_barrier_wait(&all_hold);
	return block;
}

static void threads()
{
	pthread_t all[4];
	pthread_barrier_init(&all_hold, nullptr, 4);
	for (int round = 0; round < 2; round++) {
		for (pthread_t &thread : all)
			pthread_create(&thread, nullptr, work, nullptr);
		for (pthread_t thread : all) {
			void *block;
			pthread_join(thread, &block);
			drop(block);
		}
	}
}

static void handle(int)
{
	hold(11); // NOLINT(bugprone-signal-handler): it interrupts only raise()
}

static void coroutine()
{
	hold(22);
}

static void other_stacks()
{
	static char stack[1 << 16];
	stack_t alternative = { stack, 0, sizeof(stack) };
	struct sigaction action = {};
	action.sa_handler = handle;
	action.sa_flags = SA_ONSTACK;
	check(!sigaltstack(&alternative, nullptr) && !sigaction(SIGUSR1, &action, nullptr));
	raise(SIGUSR1);
	raise(SIGUSR1);
	static ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack = alternative;
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
}

static void children(char *program)
{
	void *inherited = malloc(500);
	if (!fork()) {
		drop(inherited);
		leak(1000);
		_exit(0);
	}
	if (!syscall(SYS_fork)) {
		leak(2000);
		execl(program, program, "large", nullptr);
	}
	while (wait(nullptr) > 0)
		;
	drop(inherited);
}

static void phases()
{
	for (size_t size : { 1000000, 5000000, 2000000 }) {
		void *block = malloc(size);
		usleep(20000);
		drop(block);
		usleep(20000);
	}
}

static void without_descriptors()
{
	struct rlimit none = {};
	setrlimit(RLIMIT_NOFILE, &none);
	for (int i = 0; i < 400; i++) {
		pthread_t thread;
		pthread_create(
			&thread, nullptr, [](void *) { return malloc(1); }, nullptr);
		pthread_join(thread, nullptr);
	}
}

int main(int, char **words)
{
	auto is = [&](const char *mode) { return !strcmp(words[1], mode); };
	if (is("family")) {
		c_family();
		operators();
		hold(5);
		leak(6);
	}
	if (is("failures"))
		failures();
	if (is("threads"))
		threads();
	if (is("stacks"))
		other_stacks();
	if (is("children"))
		children(words[0]);
	if (is("large"))
		hold(3000000);
	if (is("phases"))
		phases();
	if (is("descriptors"))
		without_descriptors();
	if (is("signal")) {
		hold(900000);
		leak(1234);
		raise((int)strtol(words[2], nullptr, 10));
	}
	return 0;
}
