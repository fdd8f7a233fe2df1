/*
 * "valgrind --tool=perun". It runs inside Valgrind's core, without a C library, for x86-64.
 *
 *   instrument.c          adds the counting to each block of code
 *   code.c, elf.c         which function a block is in
 *   stacks.c, contexts.c  shadow stacks, and the tree of calling contexts
 *   heap.c, models.c, survey.c   allocations; cache and branch models; edges for loops
 *   requests.c            client requests and monitor commands
 *   part.c, importer.c    the part file, and the way into the store
 *   main.c, options.c     start, system calls, fork and end
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vkiscnums.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Valgrind ends the run if memory runs out. */
#define NEW(pointer, count) ((pointer) = VG_(calloc)("perun", count, sizeof(*(pointer))))

/** Make room for one more in an array that has @count. */
#define GROW(array, count, capacity)                                                               \
	((count) < (capacity) ? (void)0                                                            \
			      : (void)((array) = VG_(realloc)("perun", array,                      \
							      ((capacity) = 2 * (capacity) + 16) * \
								      sizeof(*(array)))))

/** Zeroed memory that is never freed. */
void *keep(size_t size);

static inline bool starts_with(const char *text, const char *prefix)
{
	return !VG_(strncmp)(text, prefix, VG_(strlen)(prefix));
}

/* map.c: from two words to one. The first of a key is never 0. */

struct map {
	struct map_slot {
		uint64_t a, b;
		void *value;
	} * slots;
	size_t mask, count;
};

/** The value's place, which holds NULL if the key is new. It is valid until the next change. */
void **map_place(struct map *map, uint64_t a, uint64_t b);
/** Remove the key, and give its value or NULL. */
void *map_take(struct map *map, uint64_t a, uint64_t b);
void map_clear(struct map *map);

/* options.c */

struct cache_shape {
	uint64_t size, ways, line;
};

struct options {
	const char *name, *store, *part, *importer, *directory;
	const char *labels[32], *collect_in[32];
	size_t label_count, collect_in_count;
	Bool imports, starts_paused, caches, branches, flops, loops;
	Int root_pid; /* the process that imports at its end; 0 in the first one until it starts */
	Int checkpoint_seconds;
	struct cache_shape i1, d1, ll;
};
extern struct options options;

Bool parse_option(const HChar *word);
void print_usage(void);

/* code.c, elf.c */

struct range {
	uint64_t start, end; /* offsets in a file */
};

struct object {
	struct object *next;
	uint64_t device, inode;
	const char *path;
	char build_id[41];
	uint32_t id, written;
	bool is_loader;
	struct range stubs[3];
	struct range *functions; /* by its unwind table, sorted */
	size_t function_count;
};

void read_elf(struct object *object);

/** Whether Valgrind could run this file under the tool. */
bool is_traceable(const char *path);

enum allocator {
	NO_ALLOCATOR,
	ALLOCATE,	  /* (size) */
	ALLOCATE_ARRAY,	  /* (count, size) */
	ALLOCATE_ALIGNED, /* (alignment, size) */
	ALLOCATE_INTO,	  /* (&block, alignment, size) */
	RESIZE,		  /* (block, size) */
	RESIZE_ARRAY,	  /* (block, count, size) */
	RELEASE,	  /* (block) */
};

/** Where code is. Without an object it is a JIT's: the offset is its address at that time. */
struct location {
	struct object *object;
	uint64_t offset, time;
};

struct function {
	struct location start;
	const char *region; /* the name, if it stands for a region */
	uint32_t id, written;
	enum allocator allocator;
	bool is_stub, starts_collecting;
};

enum metric {
	INSTRUCTIONS,
	CALLS,
	ALLOC_BYTES,
	ALLOC_COUNT,
	HEAP_PEAK,
	LEAKED_BYTES,
	LEAKED_COUNT,
	DATA_ACCESSES,
	I1_MISSES,
	D1_MISSES,
	LL_MISSES,
	BRANCHES,
	BRANCH_MISSES,
	METRICS,
};

/** Instructions that run as one. A block has several only if it can be left midway. */
struct run {
	uint64_t count;
	struct run *next;
	struct location start;
	uint8_t length_count, lengths[];
};

/** What the models find at one instruction. */
struct probe {
	uint64_t misses[2]; /* at the first level, or of a branch; then at the last level */
	Addr address;
	uint32_t size;
	enum metric metric; /* of the first of those */
	struct location place;
	struct probe *next;
};

/** Straight code as Valgrind translates it. */
struct block {
	/** NULL where nothing says where functions start. There, each target of a call does. */
	struct function *function;
	struct function *called_here;
	bool is_entry;
	/* The last call of it. */
	struct context *caller, *callee;
	struct location start;
	/* For the survey. */
	const uint8_t *code;
	struct visit *last_visit;
	uint32_t size, id, written;
};

struct block *block_at(Addr address);
struct function *function_called_at(struct block *block);
struct function *region_named(const char *name);
void notice_mapping(Addr address, SizeT length, Bool readable, Bool writable, Bool executable,
		    ULong handle);
extern bool has_seen_names;
extern const char *jitdump_path;

/* instrument.c */

extern struct run *all_runs;
extern struct probe *all_probes;
IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word);

/* contexts.c */

struct heap_use {
	uint64_t bytes, blocks; /* that are live */
	uint64_t at_peak, peak_seen;
	struct context *next;
};

struct context {
	uint64_t instructions, calls;	 /* these and the counts are since the last checkpoint */
	const struct function *function; /* NULL for a thread's root */
	struct context *parent;
	bool collects;
	uint32_t id, written;
	struct thread *thread;
	struct heap_use *heap;
	struct context *next;
	struct context *moved, *moved_below; /* the last answer of context_below() */
	uint64_t counts[METRICS];
};

extern struct context *all_contexts;

struct context *root_context(struct thread *thread, bool collects);

/** The child for @function, or the ancestor that a recursive call of it folds into. */
struct context *context_child(struct context *parent, const struct function *function);

/** The same stack as @context, but below @root in place of its own root or regions. */
struct context *context_below(struct context *root, struct context *context);

/* stacks.c */

struct frame {
	Addr pointer; /* the stack pointer on entry */
	struct context *context;
	struct context *before_stub; /* while a PLT stub or the loader looks for the real callee */
	struct block *last_block;    /* for the survey */
};

struct allocation {
	size_t depth; /* of the allocator's frame; 0 outside one */
	enum allocator kind;
	Addr block;
	uint64_t size;
	struct context *context;
};

/** One for each machine stack: a thread's, a coroutine's or a signal handler's. */
struct stack {
	struct frame *frames, *top, *end; /* the first stands for the root */
	struct allocation allocation;
	struct stack *interrupted; /* by the signal that this one handles */
	bool is_held;		   /* a handler's stack refers to it */
	const void *position;	   /* while it does not run */
};

struct thread {
	struct stack *stack;
	struct context *root; /* or its innermost region */
	struct context **outer_roots;
	size_t region_depth, region_capacity;
	Int tid;
	char name[16];
};

/** Its function, or else its file, so that a jump from nameless code to generated code is seen. */
static inline const void *position_of(const struct block *block)
{
	return block->function ? (const void *)block->function : block->start.object;
}

/** What instrumented code reads and writes. */
extern struct running {
	/** position_of() the last block, or one of the marks below; any change calls enter(). */
	const void *position;
	uint64_t instructions; /* not yet given to a context */
	uint64_t collecting;   /* 1 or 0 */
	struct context *context;
	struct stack *stack;
	struct thread *thread;
	ThreadId thread_id;
	uint64_t clock; /* all instructions so far, collected or not */
	bool is_paused;
} running;

enum {
	AFTER_CALL = 1,
	AFTER_RETURN,
	AT_START
};

void enter(struct block *block, Addr pointer);
/** Give the instructions so far to the current context. */
void settle(void);
void set_paused(bool paused);
void begin_region(const struct function *region);
void end_region(void);

void switch_thread(ThreadId id);
void create_thread(ThreadId parent, ThreadId child);
void end_thread(ThreadId id);
void begin_signal(ThreadId id, Int number, Bool on_other_stack);
void end_signal(ThreadId id, Int number);

/* heap.c */

extern struct heap {
	uint64_t bytes, blocks, peak;
	struct context *users;
} heap;

void begin_allocation(struct stack *stack, enum allocator kind);
/** The allocator has returned, or was left in some other way. */
void end_allocation(struct stack *stack, bool has_returned);
void heap_add(struct context *context, Addr address, uint64_t size);
void heap_remove(Addr address);
uint64_t heap_at_peak(const struct heap_use *use);
void heap_forget(void);

/* models.c */

void models_init(void);
void model_fetch(struct probe *probe);
void model_access(struct probe *probe, Addr address);
void model_branch(struct probe *probe, UWord taken);
void model_jump(struct probe *probe, Addr target);

/* survey.c */

/** How often a block followed another in one call of their function. */
struct visit {
	struct context *context;
	struct block *from, *to; /* from NULL, if it came first */
	uint64_t count;
	struct visit *next;
};
extern struct visit *all_visits;
void note_visit(struct block *block);

/* requests.c */

Bool handle_request(ThreadId id, UWord *words, UWord *answer);

/* part.c */

enum ending {
	STILL_RUNNING,
	ENDS_BY_EXEC,
	ENDS_BY_EXIT,
	ENDS_BY_SIGNAL
};

extern uint64_t saved_instructions;

uint64_t monotonic_time(void);
void part_start(void);
/** Begin again as a process of its own, after a fork. */
void part_restart(void);
void part_snapshot(void);
void part_loss(const char *kind, const char *message);
/** Append all that was counted since the last one. False if the file cannot be written. */
bool part_checkpoint(enum ending ending, int status);

/* importer.c */

long system_call(long number, long a, long b, long c, long d);
void importer_prepare(void);
void importer_run(void);
