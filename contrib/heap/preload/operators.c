/*
 * C++'s new and delete. Most end in malloc() and free(), and all that is done here is to give that
 * call the operator's name. Those of an allocator such as jemalloc do not, and are counted here.
 * An exception may pass through a new, so the thread is not busy while the real one runs.
 */
#include <dlfcn.h>
#include <link.h>

#include "contrib/heap/preload/preload.h"

/* The parameters after the first are numbers or references, so one type serves for all. */
typedef void *new_function(size_t, uintptr_t, uintptr_t);
typedef void delete_function(void *, uintptr_t, uintptr_t);

struct definition {
	void *function;
	bool is_allocators; /* it is in the object that has malloc() */
};

enum {
	REMEMBERED_CALLERS = 256
};

struct cxx_operator {
	const char *symbol;
	bool has_looked;
	struct definition global;
	/** If there is none: what each calling object would have been bound to. */
	struct binding {
		const void *caller;
		uint64_t unloads;
		const struct ledger_image *image; /* a child of fork counts its unloads anew */
		struct definition definition;
	} * bindings;
};

static const struct link_map *object_at(const void *address)
{
	struct dl_find_object found;
	return _dl_find_object((void *)address, &found) ? NULL : found.dlfo_link_map;
}

static struct definition definition_at(void *function)
{
	return (struct definition){ function, object_at(function) == object_at(real_malloc()) };
}

/* What the loader allocates for a failure is not the program's. */
static void find_global(struct cxx_operator *kind)
{
	if (LIKELY(__atomic_load_n(&kind->has_looked, __ATOMIC_ACQUIRE)))
		return;
	struct thread *thread = thread_enter();
	kind->global = definition_at(dlsym(RTLD_NEXT, kind->symbol));
	/* The second call frees the message. */
	while (!kind->global.function && dlerror())
		continue;
	if (thread)
		thread_leave(thread);
	__atomic_store_n(&kind->has_looked, true, __ATOMIC_RELEASE);
}

/* A C program that opens a C++ library has the operators only in that library's own scope. */
static struct definition find_local(struct cxx_operator *kind, uintptr_t pc)
{
	const struct link_map *caller = object_at((const void *)pc);
	struct thread *thread = thread_enter();
	if (!thread)
		return definition_at(export_for(caller, kind->symbol));
	struct binding *shared = &kind->bindings[scramble((uintptr_t)caller) % REMEMBERED_CALLERS];
	pthread_mutex_lock(&process->lock);
	struct binding known = *shared;
	uint64_t unloads = process->unloads;
	pthread_mutex_unlock(&process->lock);
	if (known.caller != caller || known.unloads != unloads || known.image != process->image) {
		known = (struct binding){ caller, unloads, process->image,
					  definition_at(export_for(caller, kind->symbol)) };
		pthread_mutex_lock(&process->lock);
		*shared = known;
		pthread_mutex_unlock(&process->lock);
	}
	thread_leave(thread);
	return known.definition;
}

/* A weak reference can lead here although no library has the operator. */
static struct definition definition_of(struct cxx_operator *kind, uintptr_t pc, void *otherwise)
{
	find_global(kind);
	struct definition found =
		LIKELY(kind->global.function) ? kind->global : find_local(kind, pc);
	return found.function ? found : (struct definition){ otherwise, false };
}

static void *forward_new(struct cxx_operator *kind, struct call call, size_t size, uintptr_t second,
			 uintptr_t third)
{
	struct definition real = definition_of(kind, call.pc, malloc);
	call.function = real.function;
	struct pending_new pending = { call, MAX(size, 1) };
	struct thread *thread = thread_enter();
	if (thread) {
		/* An exception is allocated too, so this is taken before one can pass. */
		if (!thread->pending_new)
			thread->pending_new = &pending;
		thread_leave(thread);
	}
	void *block = ((new_function *)real.function)(size, second, third);
	if (!thread || thread->pending_new != &pending)
		return block;
	thread->pending_new = NULL;
	if (real.is_allocators && (thread = thread_enter())) {
		account_allocation(thread, &call, block, size);
		thread_leave(thread);
	}
	return block;
}

static void forward_delete(struct cxx_operator *kind, struct call call, void *block,
			   uintptr_t second, uintptr_t third)
{
	struct definition real = definition_of(kind, call.pc, free);
	call.function = real.function;
	struct thread *thread = block ? thread_enter() : NULL;
	if (thread) {
		if (thread->being_deleted != block)
			account_release(thread, &call, block);
		thread->being_deleted = block;
		thread_leave(thread);
	}
	((delete_function *)real.function)(block, second, third);
	if (thread)
		thread->being_deleted = NULL;
}

/* Looked up at the start, as a later dlsym() could take away what dlerror() has to say. */
#define OPERATOR(name)                                                                 \
	static struct binding bindings##name[REMEMBERED_CALLERS];                      \
	static struct cxx_operator kind##name = { #name, .bindings = bindings##name }; \
	static __attribute__((constructor)) void find##name(void)                      \
	{                                                                              \
		find_global(&kind##name);                                              \
	}
#define NEW(name)                                                                      \
	OPERATOR(name)                                                                 \
	EXPORT new_function name;                                                      \
	void *name(size_t size, uintptr_t second, uintptr_t third)                     \
	{                                                                              \
		return forward_new(&kind##name, THIS_CALL(NULL), size, second, third); \
	}
#define DELETE(name)                                                                \
	OPERATOR(name)                                                              \
	EXPORT delete_function name;                                                \
	void name(void *block, uintptr_t second, uintptr_t third)                   \
	{                                                                           \
		forward_delete(&kind##name, THIS_CALL(NULL), block, second, third); \
	}

/* Each for an object and for an array, by the mangled types of its further parameters. */
#define NEWS(parameters) NEW(_Znwm##parameters) NEW(_Znam##parameters)
#define DELETES(parameters) DELETE(_ZdlPv##parameters) DELETE(_ZdaPv##parameters)

NEWS()
NEWS(RKSt9nothrow_t)
NEWS(St11align_val_t)
NEWS(St11align_val_tRKSt9nothrow_t)
DELETES()
DELETES(m)
DELETES(RKSt9nothrow_t)
DELETES(St11align_val_t)
DELETES(mSt11align_val_t)
DELETES(St11align_val_tRKSt9nothrow_t)
