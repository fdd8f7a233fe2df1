#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "contrib/heap/preload/preload.h"

struct process *process;

uint64_t clock_now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Not by getenv(), which shells replace. The first call comes before there is a second thread. */
static bool find_ledger(void)
{
	static bool has_looked;
	if (has_looked || !environ)
		return false;
	has_looked = true;
	for (char **setting = environ; *setting; setting++) {
		struct span path = span_of(*setting);
		if (span_drop_prefix(&path, LEDGER_VARIABLE "="))
			return ledger_open(path.at) && (process = map_private(sizeof(*process)));
	}
	return false;
}

bool is_recording(void)
{
	return process || find_ledger();
}

/** The ITT collector calls this to resume and to pause all processes. */
EXPORT void perun_heap_collect(int on);

void perun_heap_collect(int on)
{
	if (is_recording())
		__atomic_store_n(&ledger->is_paused, !on, __ATOMIC_RELAXED);
}

static void start_image(void)
{
	process->pid = getpid();
	struct ledger_image *image =
		ledger_reserve(RECORD_IMAGE, (uint32_t)process->pid, sizeof(*image));
	if (!image)
		return;
	prctl(PR_GET_NAME, image->name);
	image->start_time = image->last_time = clock_now();
	ledger_commit();
	process->image = image;
	process->state = PROCESS_COUNTING;
}

static struct thread *add_thread(struct thread **bucket)
{
	size_t frames = ledger->max_depth + 2;
	struct thread *thread = keep(sizeof(*thread) + 2 * frames * sizeof(struct frame));
	if (!thread)
		return NULL;
	*thread = (struct thread){ *bucket, pthread_self(), .frames = (void *)(thread + 1) };
	thread->fresh = thread->frames + frames;
	__atomic_store_n(bucket, thread, __ATOMIC_RELEASE);
	return thread;
}

/* @thread is NULL, or what an earlier thread has left on the same stack. */
static __attribute__((noinline)) struct thread *start_thread(struct thread **bucket,
							     struct thread *thread, clockid_t clock)
{
	int saved_errno = errno;
	sigset_t all, original;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);
	pthread_mutex_lock(&process->lock);
	if (process->state == PROCESS_NEW)
		start_image();
	thread = thread ? thread : add_thread(bucket);
	char *name = thread ? ledger_reserve(RECORD_THREAD, (uint32_t)gettid(), NAME_BYTES) : NULL;
	if (name) {
		ledger_commit();
		thread->name = name;
		thread->id = process->thread_count++;
		thread->clock = clock;
		thread->is_busy = false;
		thread->newest_block = NULL;
		thread->latest_context = NULL;
	}
	pthread_mutex_unlock(&process->lock);
	pthread_sigmask(SIG_SETMASK, &original, NULL);
	errno = saved_errno;
	return name ? thread : NULL;
}

struct thread *thread_enter(void)
{
	if (UNLIKELY(!is_recording() || process->state == PROCESS_STOPPED))
		return NULL;
	pthread_t self = (pthread_t)__builtin_thread_pointer();
	clockid_t clock = 0;
	pthread_getcpuclockid(self, &clock);
	struct thread **bucket = &process->threads[(self * STACK_FACTOR >> 32) % THREAD_BUCKETS],
		      *thread = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	while (thread && thread->self != self)
		thread = thread->next;
	if (UNLIKELY(!thread || thread->clock != clock))
		thread = start_thread(bucket, thread, clock);
	if (!thread || thread->is_busy)
		return NULL;
	thread->is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return thread;
}

/* A child of vfork shares our memory, and must not speak for its parent. */
static void note_exit(int status, void *unused)
{
	(void)unused;
	if (!process || !process->image || process->pid != getpid())
		return;
	process->image->last_time = clock_now();
	process->image->status = (uint8_t)status;
	process->image->has_exited = true;
}

EXPORT void _exit(int status)
{
	note_exit(status, NULL);
	for (;;)
		syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

/* The executable comes before any preloaded library. Its PLT stub is no definition. */
static bool has_own_malloc(void)
{
	Dl_info first, ours;
	const Elf64_Sym *symbol = NULL;
	return dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
	       dladdr(&process, &ours) && first.dli_fbase != ours.dli_fbase && symbol &&
	       symbol->st_shndx != SHN_UNDEF;
}

static __attribute__((constructor)) void start(void)
{
	int saved_errno = errno;
	real_malloc();
	struct thread *thread = thread_enter();
	if (thread) {
		process->image->has_own_malloc = has_own_malloc();
		on_exit(note_exit, NULL);
		thread_leave(thread);
	}
	errno = saved_errno;
}
