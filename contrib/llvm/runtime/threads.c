/* Each thread's state, the lock, forks and pauses. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "contrib/llvm/runtime/runtime.h"

enum {
	/** Later threads take turns in a pool, so that endless short ones need no endless room. */
	THREADS_KEPT_APART = 128,
	MOST_PROBES = 16,
	TABLE_BYTES = MAX_MODULES * sizeof(uint64_t *),
};

static const struct runtime_hooks *const primitives[] = {
	&call_hooks,
	&sharing_hooks,
	NULL,
};

#define TELL_PRIMITIVES(event, ...)                                                    \
	for (const struct runtime_hooks *const *hooks = primitives; *hooks; hooks++) { \
		if ((*hooks)->event)                                                   \
			(*hooks)->event(__VA_ARGS__);                                  \
	}

static uint64_t *no_counters[MAX_MODULES];
PER_THREAD uint64_t **perun_llvm_counters = no_counters;
PER_THREAD struct thread_state *this_thread;
bool perun_llvm_collecting;

static PER_THREAD bool holds_lock;
static bool is_locked, has_started;
static struct thread_state *threads, *next_probe;
static size_t thread_count;

static bool take_lock(struct runtime_lock *lock)
{
	if (holds_lock)
		return false;
	static const uint64_t all = UINT64_MAX;
	lock->error = errno;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &lock->signals, sizeof(all));
	holds_lock = true;
	while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20000 }, NULL);
	if (!has_started) {
		has_started = true;
		open_tally();
		perun_llvm_collecting = tally && !tally->starts_paused;
	}
	return true;
}

void unlock_runtime(const struct runtime_lock *lock)
{
	__atomic_clear(&is_locked, __ATOMIC_RELEASE);
	holds_lock = false;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &lock->signals, NULL, sizeof(uint64_t));
	errno = lock->error;
}

/* Only the kernel knows when a thread has run its last destructor. */
static struct thread_state *find_ended_thread(void)
{
	long pid = syscall(SYS_getpid);
	for (int probes = 0, left = (int)thread_count; left > 0 && probes < MOST_PROBES; left--) {
		struct thread_state *thread = next_probe ? next_probe : threads;
		next_probe = thread->next;
		if (!thread->is_pooled)
			continue;
		if (syscall(SYS_tgkill, pid, thread->tid, 0) && errno == ESRCH)
			return thread;
		probes++;
	}
	return NULL;
}

static void identify(struct thread_state *thread)
{
	thread->tid = (int32_t)syscall(SYS_gettid);
	thread->id = tally ? __atomic_add_fetch(&tally->threads, 1, __ATOMIC_RELAXED) : 0;
	thread->is_pooled = !tally || thread_count >= THREADS_KEPT_APART;
	thread->next = threads;
	threads = thread;
	thread_count++;
}

static void begin_thread(void)
{
	struct thread_state *thread = find_ended_thread();
	if (thread) {
		thread->tid = (int32_t)syscall(SYS_gettid);
	} else {
		thread = keep(sizeof(*thread));
		thread->counters = perun_llvm_counters == no_counters ? map_private(TABLE_BYTES)
								      : perun_llvm_counters;
		identify(thread);
	}
	this_thread = thread;
	perun_llvm_counters = thread->counters;
}

bool lock_runtime(struct runtime_lock *lock)
{
	if (!take_lock(lock))
		return false;
	if (!this_thread)
		begin_thread();
	return true;
}

/* For a function of the program's that the runtime itself has called. */
static uint64_t *attach_within(struct module *module)
{
	if (tally)
		__atomic_fetch_add(&tally->failures, 1, __ATOMIC_RELAXED);
	if (!module->slot)
		module->slot = take_slot();
	if (perun_llvm_counters == no_counters)
		perun_llvm_counters = map_private(TABLE_BYTES);
	return perun_llvm_counters[module->slot] = map_private(8 * (module->counter_count + 1UL));
}

uint64_t *perun_llvm_attach(struct module *module)
{
	struct runtime_lock lock;
	register_module(module);
	if (!lock_runtime(&lock))
		return attach_within(module);
	uint64_t **counters = &this_thread->counters[module->slot];
	if (!*counters)
		*counters = add_gated_record(this_thread, TALLY_COUNTERS, module->id,
					     8 * (size_t)module->counter_count);
	name_chunks(this_thread);
	unlock_runtime(&lock);
	return *counters;
}

void perun_llvm_collect(int on)
{
	struct runtime_lock lock;
	if (!take_lock(&lock))
		return;
	if (tally && perun_llvm_collecting != !!on) {
		perun_llvm_collecting = on;
		__atomic_fetch_add(&tally->pauses, 1, __ATOMIC_RELAXED);
		for (const struct thread_state *thread = threads; thread; thread = thread->next)
			gate_chunks(thread);
		TELL_PRIMITIVES(gated)
	}
	unlock_runtime(&lock);
}

static PER_THREAD struct runtime_lock fork_lock;
static PER_THREAD bool locked_for_fork;

static void before_fork(void)
{
	locked_for_fork = take_lock(&fork_lock);
}

static void after_fork(void)
{
	if (locked_for_fork)
		unlock_runtime(&fork_lock);
}

static void in_child(void)
{
	struct thread_state *parents = threads;
	struct chunk *old_records = NULL;
	for (const struct thread_state *thread = parents; thread; thread = thread->next) {
		if (thread == this_thread)
			continue;
		unmap_chunks(thread->gated_chunks);
		unmap_chunks(thread->plain_chunks);
		munmap(thread->counters, TABLE_BYTES);
	}
	threads = next_probe = NULL;
	thread_count = 0;
	if (this_thread) {
		identify(this_thread);
		old_records = TAKE(this_thread->plain_chunks);
		if (tally)
			renew_gated_chunks(this_thread);
	}
	TELL_PRIMITIVES(forked, this_thread)
	unmap_chunks(old_records);
	after_fork();
}

/* First of all, so that other handlers of a fork run outside ours. */
static __attribute__((constructor(101))) void start(void)
{
	struct runtime_lock lock;
	pthread_atfork(before_fork, after_fork, in_child);
	if (take_lock(&lock))
		unlock_runtime(&lock);
}
