// Calls whose contexts and counts are plain from the source. The argument names a case.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART extern "C" __attribute__((noinline))

static volatile long sink;
static jmp_buf back;

APART void leaf(int trips)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < trips; i++) // leaf loop
		sink = i;
}

APART void left()
{
	leaf(10);
	leaf(10);
}

APART void right()
{
	leaf(7);
}

APART void nap()
{
	usleep(50000);
}

APART void *worker(void *)
{
	for (int i = 0; i < 20000; i++)
		right();
	return nullptr;
}

APART void thrower()
{
	throw 1;
}

APART void passes_through()
{
	thrower();
	sink = 1;
}

APART void catches()
{
	try {
		passes_through();
	} catch (int) {
		leaf(1);
	}
}

APART void untraced_catcher()
{
	try {
		passes_through();
	} catch (int) {
	}
}

APART void jumper()
{
	longjmp(back, 1);
}

APART void jumps()
{
	if (!setjmp(back))
		jumper();
	leaf(1);
}

APART long odd(long n);

APART long even(long n)
{
	return n ? odd(n - 1) : sink;
}

APART long odd(long n)
{
	return n ? even(n - 1) : sink + 1;
}

APART void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	sink = depth;
}

static volatile sig_atomic_t ticks;

APART void on_tick(int)
{
	ticks = ticks + 1;
}

static ucontext_t outer, inner;

APART void yields()
{
	swapcontext(&inner, &outer);
	sink = 1;
}

APART void switches()
{
	swapcontext(&outer, &inner);
	sink = 2;
}

APART void collect(int on)
{
	reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "perun_llvm_collect"))(on);
}

int main(int, char **argv)
{
	auto is = [argv](const char *name) { return !strcmp(argv[1], name); };
	if (is("plain")) {
		for (int i = 0; i < 3; i++)
			left();
		right();
		nap();
	} else if (is("threads")) {
		pthread_t threads[4];
		for (pthread_t &thread : threads)
			pthread_create(&thread, nullptr, worker, nullptr);
		for (pthread_t thread : threads)
			pthread_join(thread, nullptr);
	} else if (is("unwinding")) {
		for (int i = 0; i < 5; i++) {
			catches();
			jumps();
			untraced_catcher();
		}
		right();
	} else if (is("fork")) {
		left();
		if (fork())
			wait(nullptr);
		else
			right();
		left();
	} else if (is("tail")) {
		sink = even(3000000);
	} else if (is("deep")) {
		descend(10500);
	} else if (is("signals")) {
		itimerval often = { { 0, 100 }, { 0, 100 } }, never = {};
		long calls = 0;
		signal(SIGALRM, on_tick);
		setitimer(ITIMER_REAL, &often, nullptr);
		for (; ticks < 300; calls++)
			leaf(0);
		setitimer(ITIMER_REAL, &never, nullptr);
		signal(SIGALRM, SIG_IGN);
		printf("%ld %d\n", calls, ticks);
	} else if (is("coroutine")) {
		static char stack[1 << 16];
		getcontext(&inner);
		inner.uc_stack = { stack, 0, sizeof(stack) };
		inner.uc_link = &outer;
		makecontext(&inner, yields, 0);
		switches();
		swapcontext(&outer, &inner);
	} else if (is("pause")) {
		collect(0);
		left();
		nap();
		collect(1);
		right();
	} else {
		left();
		raise(SIGKILL);
	}
}
