/* The C library's allocation functions. Each passes the call on to the next definition. */
#include <dlfcn.h>
#include <malloc.h>

#include "contrib/heap/preload/preload.h"

/* malloc is last, as it tells that all are known. */
/* clang-format off */
#define ALLOCATORS(X) \
	X(calloc) X(realloc) X(reallocarray) X(free) X(aligned_alloc) X(memalign) \
	X(posix_memalign) X(valloc) X(pvalloc) X(malloc)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(name) *name;
	ALLOCATORS(DECLARE)
} real;

static volatile bool is_finding; /* dlsym() is declared as one that never calls back */

/* dlsym() allocates only when it fails, but it frees the message of an earlier failure. */
static __attribute__((noinline)) void find_real(void)
{
#define FIND(name) real.name = dlsym(RTLD_NEXT, #name);
	is_finding = true;
	ALLOCATORS(FIND)
	is_finding = false;
}

void *real_malloc(void)
{
	if (UNLIKELY(!real.malloc))
		find_real();
	return real.malloc;
}

static struct thread *enter(void)
{
	real_malloc();
	return thread_enter();
}

/* Within an operator new, the block is that operator's. */
static void *allocated(struct thread *thread, struct call call, void *block, size_t size)
{
	if (!thread)
		return block;
	const struct pending_new *pending = TAKE(thread->pending_new);
	/* The aligned ones round the size up. */
	if (pending && call.function != real.malloc)
		size = MIN(size, pending->size);
	account_allocation(thread, pending ? &pending->call : &call, block, size);
	thread_leave(thread);
	return block;
}

EXPORT void *malloc(size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.malloc), real.malloc(size), size);
}

EXPORT void *calloc(size_t count, size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.calloc), real.calloc(count, size), count * size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.aligned_alloc), real.aligned_alloc(alignment, size),
			 size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.memalign), real.memalign(alignment, size), size);
}

EXPORT int posix_memalign(void **ret, size_t alignment, size_t size)
{
	struct thread *thread = enter();
	int error = real.posix_memalign(ret, alignment, size);
	allocated(thread, THIS_CALL(real.posix_memalign), error ? NULL : *ret, size);
	return error;
}

EXPORT void *valloc(size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.valloc), real.valloc(size), size);
}

EXPORT void *pvalloc(size_t size)
{
	struct thread *thread = enter();
	return allocated(thread, THIS_CALL(real.pvalloc), real.pvalloc(size), size);
}

static void *resized(struct thread *thread, struct call call, struct block *old, void *block,
		     size_t size)
{
	if (thread) {
		account_end_resize(thread, &call, old, block, size);
		thread_leave(thread);
	}
	return block;
}

EXPORT void *realloc(void *block, size_t size)
{
	struct thread *thread = enter();
	struct block *old = thread ? account_begin_resize(block) : NULL;
	return resized(thread, THIS_CALL(real.realloc), old, real.realloc(block, size), size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
	struct thread *thread = enter();
	struct block *old = thread ? account_begin_resize(block) : NULL;
	size_t total;
	if (__builtin_mul_overflow(count, size, &total))
		total = SIZE_MAX;
	return resized(thread, THIS_CALL(real.reallocarray), old,
		       real.reallocarray(block, count, size), total);
}

EXPORT void free(void *block)
{
	if (!block || UNLIKELY(is_finding))
		return;
	struct thread *thread = enter();
	struct call call = THIS_CALL(real.free);
	if (thread && block != thread->being_deleted)
		account_release(thread, &call, block);
	real.free(block);
	if (thread)
		thread_leave(thread);
}
