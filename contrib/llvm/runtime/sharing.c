/*
 * Which thread wrote to each cache line last. A write that takes a line from another thread is
 * false sharing if the two have written no byte in common, and true sharing otherwise.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "contrib/llvm/runtime/clock.h"
#include "contrib/llvm/runtime/index.h"

enum {
	LINE_BYTES = 64,
	/** Lines that are a multiple of this apart push each other out. */
	WATCHED_LINES = 1 << 22,
	/** Beyond so many records, a thread names no more lines. */
	MAX_NAMED_LINES = 10000,
	MAX_MAPPINGS = 1024,
};

struct writer {
	uint32_t thread;
	struct tally_spot spot;
	uint64_t bytes; /* a bit for each that it has written */
};

struct line {
	uintptr_t number;
	struct writer last;
	uint32_t thread_before;
	bool is_changing;
	uint64_t bytes_before;
};

struct finding {
	struct indexed indexed;
	struct tally_sharing *record;
};

struct mapping {
	uintptr_t start, end;
};

static struct line *lines;
static struct mapping mappings[MAX_MAPPINGS], all_mappings;
static size_t mapping_count;
static uint32_t writer_count;
/* Unlike a thread_state, which may pass from thread to thread, this is one thread's alone. */
static PER_THREAD uint32_t this_writer;

static __attribute__((noinline)) bool begin_watching(struct module *module)
{
	struct runtime_lock lock;
	register_module(module);
	if (!lock_runtime(&lock))
		return false;
	start_clock();
	if (!lines)
		lines = map_private(WATCHED_LINES * sizeof(*lines));
	if (!this_writer)
		this_writer = ++writer_count;
	unlock_runtime(&lock);
	return true;
}

static inline bool is_watching(struct module *module)
{
	return (LIKELY(this_writer && module->slot) || begin_watching(module)) &&
	       perun_llvm_collecting;
}

static void count(struct tally_sharing_key key, enum sharing_count kind, uint64_t amount)
{
	struct index *index = this_thread->own[PRIMITIVE_SHARING];
	key.context = current_context();
	uint64_t hash = mix_words(mix_words(key.address + key.context,
					    (uint64_t)key.own.module << 32 | key.own.place),
				  (uint64_t)key.other.place << 32 | key.own.function);
	index_for_each(struct finding, finding, index, hash) {
		if (!memcmp(&finding->record->key, &key, sizeof(key))) {
			finding->record->counts[kind] += amount;
			return;
		}
	}
	struct runtime_lock lock;
	if (key.address && index && index->count >= MAX_NAMED_LINES) {
		count((struct tally_sharing_key){ .own = key.own }, kind, amount);
	} else if (lock_runtime(&lock)) {
		struct finding *finding = keep(sizeof(*finding));
		*finding = (struct finding){ { hash },
					     add_record(this_thread, TALLY_SHARING, 0,
							sizeof(*finding->record)) };
		finding->record->key = key;
		finding->record->time = monotonic_time();
		finding->record->counts[kind] = amount;
		index = this_thread->own[PRIMITIVE_SHARING];
		index_add(&index, &finding->indexed);
		this_thread->own[PRIMITIVE_SHARING] = index;
		unlock_runtime(&lock);
	}
}

static __attribute__((noinline)) void take_line(struct line *line, uintptr_t number,
						struct writer writer)
{
	/* To wait could be for ever: the holder may be the code that a signal has interrupted. */
	if (__atomic_test_and_set(&line->is_changing, __ATOMIC_ACQUIRE))
		return;
	struct writer last = line->number == number ? line->last : (struct writer){ 0 };
	if (last.thread == writer.thread) {
		writer.bytes |= last.bytes;
	} else {
		writer.bytes |= last.thread && line->thread_before == writer.thread
					? line->bytes_before
					: 0;
		line->thread_before = last.thread;
		line->bytes_before = last.bytes;
	}
	line->number = number;
	line->last = writer;
	__atomic_clear(&line->is_changing, __ATOMIC_RELEASE);
	if (last.thread && last.thread != writer.thread)
		count((struct tally_sharing_key){ number * LINE_BYTES, writer.spot, last.spot },
		      last.bytes & writer.bytes ? SHARING_TRUE : SHARING_FALSE, 1);
}

static bool is_in_shared_mapping(uintptr_t address)
{
	for (size_t i = 0;
	     address >= all_mappings.start && address < all_mappings.end && i < mapping_count; i++)
		if (address >= mappings[i].start && address < mappings[i].end)
			return true;
	return false;
}

static inline void note_write(struct tally_spot spot, uintptr_t address, uint64_t size)
{
	for (uint64_t piece; size; size -= piece, address += piece) {
		uintptr_t number = address / LINE_BYTES, offset = address % LINE_BYTES;
		piece = MIN(size, LINE_BYTES - offset);
		uint64_t bytes = UINT64_MAX >> (LINE_BYTES - piece) << offset;
		struct line *line = &lines[number % WATCHED_LINES];
		if (line->number != number || line->last.thread != this_writer ||
		    bytes & ~line->last.bytes)
			take_line(line, number, (struct writer){ this_writer, spot, bytes });
	}
}

#define HERE ((struct tally_spot){ module->id, function, place })
#define COUNT_HERE(kind, amount) count((struct tally_sharing_key){ .own = HERE }, kind, amount)

SHARING_HOOK(perun_llvm_write, address, size)
{
	if (!is_watching(module))
		return 0;
	note_write(HERE, address, size);
	if (UNLIKELY(is_in_shared_mapping(address)))
		COUNT_HERE(SHARING_MAPPED_WRITES, 1);
	return 0;
}

SHARING_HOOK(perun_llvm_locking, lock, unused)
{
	(void)unused;
	if (!is_watching(module))
		return 0;
	note_write(HERE, lock, sizeof(int));
	COUNT_HERE(SHARING_LOCKS, 1);
	return (uint64_t)quick_time();
}

SHARING_HOOK(perun_llvm_locked, start, unused)
{
	(void)unused;
	if (start && is_watching(module)) {
		int64_t waited = quick_time() - (int64_t)start;
		COUNT_HERE(SHARING_LOCK_TIME, (uint64_t)MAX(waited, 0));
	}
	return 0;
}

static void add_mapping(uintptr_t start, uintptr_t end)
{
	if (mapping_count == MAX_MAPPINGS)
		return;
	mappings[mapping_count++] = (struct mapping){ start, end };
	all_mappings.start = all_mappings.end ? MIN(all_mappings.start, start) : start;
	all_mappings.end = MAX(all_mappings.end, end);
}

/* A private mapping has the size 0. Shared ones are remembered during a pause too. */
SHARING_HOOK(perun_llvm_mapped, address, size)
{
	struct runtime_lock lock;
	if (!size || address == (uintptr_t)MAP_FAILED || !lock_runtime(&lock))
		return 0;
	add_mapping(address, address + size);
	unlock_runtime(&lock);
	if (is_watching(module))
		COUNT_HERE(SHARING_MAPPED_BYTES, size);
	return 0;
}

SHARING_HOOK(perun_llvm_attached, address, segment)
{
	struct shmid_ds status = { 0 };
	int error = errno;
	shmctl((int)segment, IPC_STAT, &status);
	errno = error;
	return perun_llvm_mapped(module, function, place, address, status.shm_segsz);
}

/* With the size 0, it is the whole of the mapping that begins there. */
SHARING_HOOK(perun_llvm_unmapping, address, size)
{
	(void)module, (void)function, (void)place;
	struct runtime_lock lock;
	if (!mapping_count || !lock_runtime(&lock))
		return 0;
	for (size_t i = mapping_count; i-- > 0;) {
		struct mapping old = mappings[i];
		uintptr_t end = size ? address + size : old.start == address ? old.end : 0;
		if (old.start >= end || old.end <= address)
			continue;
		mappings[i] = mappings[--mapping_count];
		if (old.start < address)
			add_mapping(old.start, address);
		if (old.end > end)
			add_mapping(end, old.end);
	}
	unlock_runtime(&lock);
	return 0;
}

/* The child's memory is its own, and no other thread has written there. */
static void forked(struct thread_state *thread)
{
	if (thread)
		thread->own[PRIMITIVE_SHARING] = NULL;
	if (lines)
		syscall(SYS_madvise, lines, WATCHED_LINES * sizeof(*lines), MADV_DONTNEED);
}

const struct runtime_hooks sharing_hooks = { .forked = forked };
