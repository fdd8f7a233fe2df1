/*
 * The runtime, which "perun cc" links in. It may be entered from a signal handler or from the
 * program's own malloc(), so it allocates with mmap() alone, and it keeps errno.
 */
#pragma once

#include <signal.h>

#include "base/common.h"
#include "contrib/llvm/tally.h"

#define EXPORT __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

enum {
	MAX_MODULES = 1 << 16
};

/** The pass makes one for each translation unit. It goes away with its library. */
struct module {
	uint32_t slot; /* in perun_llvm_counters; 0 until it is registered */
	uint32_t id;   /* in the tally file; likewise */
	uint32_t version;
	uint32_t counter_count;
	uint64_t hash, size; /* of the description */
	const struct description *description;
};

/** A chunk of the tally file, or of private memory if nothing records. */
struct chunk {
	struct chunk *next;
	struct tally_chunk *kept; /* always the file */
	char *gated;		  /* for counters: the same, but scratch memory during a pause */
	size_t size, used;
	bool is_in_file;
};

struct thread_state {
	struct thread_state *next;
	uint32_t id; /* in the tally file */
	int32_t tid;
	bool is_pooled; /* once its thread has ended, another takes it over */
	uint64_t **counters;
	struct chunk *gated_chunks, *plain_chunks;
	void *own[PRIMITIVE_COUNT]; /* for the primitives */
};

/** What a primitive needs to be told, with the lock held. threads.c has their table. */
struct runtime_hooks {
	/**
	 * In the child of a fork, where only @thread, which may be NULL, is left. It has a new id.
	 * Its old records are the parent's, and are unmapped when this returns.
	 */
	void (*forked)(struct thread_state *thread);
	/** perun_llvm_collecting has changed. */
	void (*gated)(void);
};

/* For programs. */

/** Stop or go on counting, in all threads of the process. */
EXPORT void perun_llvm_collect(int on);

/* For instrumented code. */

/** The calling thread's counters for @module. */
EXPORT uint64_t *perun_llvm_attach(struct module *module);
/** The same by slot, or NULL before that call. */
extern EXPORT PER_THREAD uint64_t **perun_llvm_counters;

struct entered {
	uint64_t depth;	    /* of the new frame; 0 if the call was missed */
	uint64_t *counters; /* the function's, in its context */
};

EXPORT struct entered perun_llvm_enter(struct module *module, uint32_t index,
				       uintptr_t return_slot);
EXPORT void perun_llvm_leave(uint64_t depth);
/** The frame goes on after an exception or a longjmp(). */
EXPORT void perun_llvm_resume(uint64_t depth);

#define SHARING_HOOK(name, first, second)                                              \
	EXPORT uint64_t name(struct module *module, uint32_t function, uint32_t place, \
			     uint64_t first, uint64_t second)
SHARING_HOOK(perun_llvm_write, address, size);
SHARING_HOOK(perun_llvm_locking, lock, unused);
SHARING_HOOK(perun_llvm_locked, start, unused);
SHARING_HOOK(perun_llvm_mapped, address, size);
SHARING_HOOK(perun_llvm_attached, address, segment);
SHARING_HOOK(perun_llvm_unmapping, address, size);

/* calls.c and sharing.c */

extern const struct runtime_hooks call_hooks, sharing_hooks;

/** The id of the caller's context, or 0. */
uint32_t current_context(void);

/* threads.c */

/** False during a pause, and if nothing records. Counters need no look at it. */
extern bool perun_llvm_collecting;

/** NULL until the thread has taken the lock. */
extern PER_THREAD struct thread_state *this_thread;

struct runtime_lock {
	sigset_t signals;
	int error;
};

/**
 * Take the one lock, with signals blocked, and set this_thread. False, and no lock, if the thread
 * has it already: the runtime has then called a function that the program replaces.
 */
bool lock_runtime(struct runtime_lock *lock);
void unlock_runtime(const struct runtime_lock *lock);

/* modules.c */

/** Set its slot and id, if they are not set. It takes the lock. */
void register_module(struct module *module);
/** With the lock held. */
uint32_t take_slot(void);

/* room.c; all need the lock. */

/** NULL if nothing records. */
extern struct tally_head *tally;
void open_tally(void);

/** Zeros. The program cannot go on without them. */
void *map_private(size_t size);
/** Likewise, for small things that are never freed. */
void *keep(size_t size);

/** @size zeros in a new record of @thread's. Writes to it always reach the file. */
void *add_record(struct thread_state *thread, enum tally_kind kind, uint32_t module, size_t size);
/** Likewise, but writes are lost during a pause, and after a fork the child has a new record. */
void *add_gated_record(struct thread_state *thread, enum tally_kind kind, uint32_t module,
		       size_t size);

/** Gives the module's id. */
uint32_t write_module(const struct tally_object *object, const struct module *module);
void name_chunks(const struct thread_state *thread);
/** Make its gated records obey perun_llvm_collecting. */
void gate_chunks(const struct thread_state *thread);
void renew_gated_chunks(const struct thread_state *thread);
void unmap_chunks(struct chunk *first);
