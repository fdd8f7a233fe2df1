// Each way in which control can leave a function, with a known number of calls.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#define SEPARATE extern "C" __attribute__((noipa))

static volatile int sink;
static jmp_buf landing;
static sigjmp_buf after_signal;
static ucontext_t scheduler, coroutines[2];

SEPARATE void leaf() { sink++; }

SEPARATE void tail_callee() { leaf(); sink++; }
SEPARATE void tail_caller() { sink++; tail_callee(); }
SEPARATE void tail_to_library() { srand(1); }

SEPARATE void pong(int depth);
SEPARATE void ping(int depth) { depth ? pong(depth - 1) : leaf(); sink++; }
SEPARATE void pong(int depth) { ping(depth); sink++; }

SEPARATE void jump_out() { longjmp(landing, 1); }
SEPARATE void jump_through() { jump_out(); sink++; }
SEPARATE void jumping() { if (!setjmp(landing)) jump_through(); leaf(); sink++; }

SEPARATE void throw_out() { throw 1; }
SEPARATE void throw_through() { throw_out(); sink++; }
SEPARATE void throwing() { try { throw_through(); } catch (int) { sink++; } leaf(); sink++; }

SEPARATE void handler(int number) { leaf(); if (number == SIGUSR2) siglongjmp(after_signal, 1); }
SEPARATE void signalled()
{
	raise(SIGUSR1);
	leaf();
	if (!sigsetjmp(after_signal, 1))
		raise(SIGUSR2);
	leaf();
	sink++;
}

// Its other stack is mapped before the thread's own, or after, so once above it and once below.
SEPARATE void *with_other_stack(void *memory)
{
	stack_t other = { memory ? memory : mmap(nullptr, 1 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, 1 << 16 };
	sigaltstack(&other, nullptr);
	signalled();
	sink++;
	return nullptr;
}

SEPARATE void yield(int which) { swapcontext(&coroutines[which], &scheduler); leaf(); sink++; }
SEPARATE void first() { for (int i = 0; i < 3; i++) yield(0); sink++; }
SEPARATE void second() { for (int i = 0; i < 3; i++) yield(1); sink++; }
SEPARATE void schedule()
{
	char stacks[2][1 << 15];
	for (int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack = { stacks[i], 0, sizeof(stacks[i]) };
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], i ? second : first, 0);
	}
	for (int i = 0; i < 8; i++) {
		swapcontext(&scheduler, &coroutines[i % 2]);
		leaf();
	}
}

int main()
{
	struct sigaction action = {};
	action.sa_handler = handler;
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGUSR1, &action, nullptr);
	sigaction(SIGUSR2, &action, nullptr);
	void *early = mmap(nullptr, 1 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		tail_caller();
		tail_to_library();
		ping(50);
		jumping();
		throwing();
		signalled();
		pthread_create(&thread, nullptr, with_other_stack, i ? early : nullptr);
		pthread_join(thread, nullptr);
	}
	schedule();
	leaf();
	return 0;
}
