/*
 * The library that "record --with heap" preloads.
 *
 *   hooks.c, operators.c  the C and C++ functions that it stands in for
 *   exports.c             the operators of libraries that were opened
 *   process.c             start, end and threads
 *   launches.c            the programs that it starts
 *   walk.c                from registers to a stack and its hash
 *   sites.c               what is known about each return address
 *   contexts.c            what is kept of a stack
 *   account.c             blocks, the peak and snapshots
 *   room.c                memory, tables and the ledger
 *
 * It never allocates from the program's heap, keeps no descriptor open, and calls nothing at which
 * a thread can be cancelled. It has no thread-local variable, as that would enlarge a block which
 * the loader allocates for each thread.
 */
#pragma once

#include <pthread.h>

#include "contrib/heap/ledger.h"
#include "contrib/heap/preload/eh_frame.h"
#include "contrib/heap/stack_hash.h"

#define EXPORT __attribute__((visibility("default")))

/** The first member of what a table holds. */
struct link {
	struct link *next;
	uint64_t key;
};

struct table {
	struct link **buckets;
	size_t mask, count;
};

/** A call of one of our functions: the one that it stands in for, and the caller's registers. */
struct call {
	const void *function;
	uintptr_t pc, sp, bp;
};

#define THIS_CALL(real)                                                               \
	({                                                                            \
		const uintptr_t *frame_ = __builtin_frame_address(0);                 \
		(struct call){ real, frame_[1], (uintptr_t)(frame_ + 2), frame_[0] }; \
	})

/** An address of code. Threads read these without the lock, so none is ever reused. */
struct code {
	struct code *next;
	uintptr_t address;
	uint64_t weight;
	struct frame_rule rule;
	uint32_t site;
	const void *link_map;
};

struct frame {
	uintptr_t sp, pc, bp;
	const uintptr_t *saved_bp; /* the caller's, or NULL if that is still in the register */
	uint64_t hash;		   /* of it and its callers; at first its weight */
	uint32_t site;
	/** What its caller's place depends on, beside sp and pc. */
	enum {
		NEEDS_NOTHING,
		NEEDS_BP,
		NEEDS_MEMORY
	} needs;
};

/** An operator new that has not come to malloc() yet. */
struct pending_new {
	struct call call;
	size_t size;
};

struct thread {
	struct thread *next;
	pthread_t self;
	clockid_t clock; /* it tells apart threads that get the same stack in turn */
	uint32_t id;
	char *name; /* in the ledger */

	bool is_busy; /* so the calls that it makes are the allocator's own, or ours */
	const struct pending_new *pending_new;
	const void *being_deleted, *newest_block;
	struct context *latest_context;

	/** Its latest stack. frames[0] is no frame, and frames[1] is the outermost. */
	struct frame *frames, *fresh;
	size_t depth;
	size_t reusable, noted; /* how many outer frames the next walk may use; the ledger has */
	uint64_t unloads;
};

struct block {
	struct link link;
	struct context *context; /* NULL if it is only watched as a link map */
	uint64_t size : 63;
	uint64_t is_link_map : 1;
};

struct context {
	struct link link;
	struct ledger_context *counts;
	struct context *older;
	struct context *successor; /* the one that followed it last time */
	uint32_t id, thread, depth;
};

enum {
	THREAD_BUCKETS = 512,
	CODE_BUCKETS = 16384
};

/** The kernel clears this in the child of any fork, which so starts as a new image. */
struct process {
	enum {
		PROCESS_NEW,
		PROCESS_COUNTING,
		PROCESS_STOPPED
	} state;
	uint64_t unloads;
	pthread_mutex_t lock; /* for all that follows */

	struct ledger_image *image;
	pid_t pid;
	struct ledger_chunk *chunk;
	char *spare;
	size_t spare_size;

	struct table blocks, contexts, edges, sites;
	struct link *spare_blocks;
	struct context *newest_context;
	struct object *objects;
	uint32_t thread_count;
	struct filter_layer layers[MAX_FILTER_LAYERS];
	size_t layer_count, layer_room;

	uint64_t bytes, peak;
	int64_t bytes_until_clock;
	uint64_t next_snapshot;

	struct thread *threads[THREAD_BUCKETS];
	struct code *codes[CODE_BUCKETS];
};

#pragma GCC visibility push(hidden)

extern struct process *process;
extern struct ledger_head *ledger;

/* hooks.c */

void *real_malloc(void);

/* exports.c */

struct link_map;

/** The definition of @name, other than ours, that @caller would most likely be bound to. */
void *export_for(const struct link_map *caller, const char *name);

/* process.c */

/** Whether there is a ledger. Unlike thread_enter(), this suits a child of vfork. */
bool is_recording(void);

/** The calling thread, made busy; NULL if it was, or if nothing is counted. */
struct thread *thread_enter(void);

static inline void thread_leave(struct thread *thread)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread->is_busy = false;
}

uint64_t clock_now(void);

/* walk.c */

/** Fill the frames of @thread. False if the process has stopped counting. */
bool walk_stack(struct thread *thread, const struct call *call);

/* account.c; these take the lock */

void account_allocation(struct thread *thread, const struct call *call, const void *address,
			size_t size);
void account_release(struct thread *thread, const struct call *call, const void *address);

/** Take a block out of the table, as another thread may be given its address at any time. */
struct block *account_begin_resize(const void *address);
/** @old stays if @address is NULL, unless @size is 0. */
void account_end_resize(struct thread *thread, const struct call *call, struct block *old,
			const void *address, size_t size);

/* sites.c */

/** It takes the lock. */
const struct code *code_learn(uintptr_t address);

static inline struct code **code_bucket(uintptr_t address)
{
	return &process->codes[(address ^ address >> 14) % CODE_BUCKETS];
}

static inline const struct code *code_at(uintptr_t address)
{
	const struct code *code = __atomic_load_n(code_bucket(address), __ATOMIC_ACQUIRE);
	while (code && code->address != address)
		code = __atomic_load_n(&code->next, __ATOMIC_ACQUIRE);
	return LIKELY(code) ? code : code_learn(address);
}

/* All that follows needs the lock. NULL and false mean that the process has stopped counting. */

void codes_forget(const void *link_map);

/* account.c */

/** Have codes_forget() called when the loader frees @link_map, as it does in unloading. */
bool account_watch_link_map(const void *link_map);

/* contexts.c */

/** The context of the stack that @thread has just walked. */
struct context *context_of(struct thread *thread);

/* room.c */

bool ledger_open(const char *path);

/** Write at @offset, or for 0 in a new chunk, and return where. It needs no lock and no image. */
uint64_t ledger_put_launch(uint64_t offset, const struct ledger_launch *launch);

/** Zeros for the payload of a record. It counts once it is committed. */
void *ledger_reserve(enum record_kind kind, uint32_t value, size_t size);
void ledger_commit(void);

/** Zeros that a child of fork does not inherit. */
void *map_private(size_t size);
/** Zeros that are never freed. */
void *keep(size_t size);

bool table_add(struct table *table, struct link *link);

#pragma GCC visibility pop

/** Neighbouring blocks get neighbouring buckets, which saves most cache misses. */
static inline struct link **table_bucket(const struct table *table, uint64_t key)
{
	return &table->buckets[((key >> 4) + ((key >> 16) * STACK_FACTOR >> 32)) & table->mask];
}

/** The first from @link on that has @key, or NULL. */
static inline void *link_with_key(struct link *link, uint64_t key)
{
	while (link && link->key != key)
		link = link->next;
	return link;
}

static inline void *table_find(const struct table *table, uint64_t key)
{
	return table->buckets ? link_with_key(*table_bucket(table, key), key) : NULL;
}
