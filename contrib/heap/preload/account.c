/* One lock orders all threads' changes, which is what makes the peak exact. */
#include <errno.h>

#include "contrib/heap/preload/preload.h"

enum {
	/* The clock is read once in 256 calls, and at each call for a large block. */
	BYTES_BETWEEN_CLOCKS = 64 << 10,
	BYTES_PER_CALL = 256,
	/* In nanoseconds. The last keeps snapshots to about a fiftieth of the time. */
	SHORTEST_PAUSE = 1000000,
	PAUSE_GROWTH_ONE_IN = 32,
	PAUSE_PER_CONTEXT = 500,
	LISTED_ONE_IN = 1000
};

static void take_snapshot(uint64_t time)
{
	static struct ledger_holding holdings[LISTED_ONE_IN + 1];
	size_t count = 0;
	uint64_t rest = process->bytes;
	for (const struct context *context = process->newest_context;
	     context && count < LISTED_ONE_IN; context = context->older) {
		uint64_t bytes = context->counts->live_bytes;
		if (bytes > process->bytes / LISTED_ONE_IN) {
			holdings[count++] = (struct ledger_holding){ context->id, bytes };
			rest -= bytes;
		}
	}
	holdings[count++] = (struct ledger_holding){ NONE, rest };
	struct ledger_snapshot *snapshot =
		ledger_reserve(RECORD_SNAPSHOT, 0, sizeof(*snapshot) + count * sizeof(*holdings));
	if (!snapshot)
		return;
	snapshot->time = time;
	memcpy(snapshot->holdings, holdings, count * sizeof(*holdings));
	ledger_commit();
}

static __attribute__((noinline)) void read_clock(void)
{
	uint64_t now = process->image->last_time = clock_now();
	process->bytes_until_clock = BYTES_BETWEEN_CLOCKS;
	if (now < process->next_snapshot)
		return;
	take_snapshot(now);
	process->next_snapshot = now + SHORTEST_PAUSE +
				 (now - process->image->start_time) / PAUSE_GROWTH_ONE_IN +
				 process->contexts.count * PAUSE_PER_CONTEXT;
}

static struct ledger_context *before_change(const struct block *block)
{
	process->bytes_until_clock -= (int64_t)block->size + BYTES_PER_CALL;
	if (UNLIKELY(process->bytes_until_clock < 0))
		read_clock();
	struct ledger_context *counts = block->context->counts;
	counts->at_peak = held_at_peak(process->image, counts);
	counts->peaks_seen = process->image->peaks;
	return counts;
}

static struct block *detach(const void *address)
{
	if (!process->blocks.buckets)
		return NULL;
	struct link **place = table_bucket(&process->blocks, (uintptr_t)address);
	while (*place && (*place)->key != (uintptr_t)address)
		place = &(*place)->next;
	struct link *link = *place;
	if (link) {
		*place = link->next;
		process->blocks.count--;
	}
	return (struct block *)link;
}

static struct block *attach(const void *address, struct context *context, size_t size)
{
	struct block *block = (struct block *)process->spare_blocks;
	if (block)
		process->spare_blocks = block->link.next;
	else if (!(block = keep(sizeof(*block))))
		return NULL;
	*block = (struct block){ .link.key = (uintptr_t)address, .context = context, .size = size };
	return table_add(&process->blocks, &block->link) ? block : NULL;
}

/* @freer is NULL if the block was freed unseen. */
static void retire(struct thread *thread, struct block *block, const struct context *freer)
{
	if (UNLIKELY(block->is_link_map))
		codes_forget((const void *)block->link.key);
	if (block->context) {
		struct ledger_context *counts = before_change(block);
		counts->live_bytes -= block->size;
		counts->live_count--;
		process->bytes -= block->size;
		if (freer) {
			counts->short_lived_count +=
				block->link.key == (uintptr_t)thread->newest_block &&
				block->context->thread == thread->id;
			freer->counts->freed_bytes += block->size;
			freer->counts->freed_count++;
		}
	}
	block->link.next = process->spare_blocks;
	process->spare_blocks = &block->link;
}

static void add(struct thread *thread, struct context *context, const void *address, size_t size)
{
	struct block *block = detach(address);
	if (UNLIKELY(block))
		retire(thread, block, NULL);
	/* As DHAT counts it. */
	if (!(block = attach(address, context, MAX(size, 1))))
		return;
	struct ledger_context *counts = before_change(block);
	counts->alloc_bytes += block->size;
	counts->alloc_count++;
	counts->live_bytes += block->size;
	counts->live_count++;
	thread->newest_block = address;
	process->bytes += block->size;
	if (process->bytes >= process->peak) {
		process->peak = process->bytes;
		process->image->peaks++;
		process->image->peak_time = process->image->last_time;
	}
}

/* In a pause, a block that was counted still stops being live. */
static __attribute__((noinline)) void forget(struct thread *thread, struct block *old,
					     const void *freed)
{
	if (!old && !freed)
		return;
	pthread_mutex_lock(&process->lock);
	old = freed ? detach(freed) : old;
	if (old)
		retire(thread, old, NULL);
	pthread_mutex_unlock(&process->lock);
}

/* Retire @old or the block at @freed, and add one at @address; any of them may be NULL. */
static inline void change(struct thread *thread, const struct call *call, struct block *old,
			  const void *freed, const void *address, size_t size)
{
	int *error = &errno, saved_errno = *error;
	/* The walk hides these cache misses. Without the lock they are at worst wrong guesses. */
	if (process->blocks.buckets)
		__builtin_prefetch(
			table_bucket(&process->blocks, (uintptr_t)(freed ? freed : address)));
	if (thread->latest_context && thread->latest_context->successor)
		__builtin_prefetch(&thread->latest_context->successor->counts->live_bytes);
	if (UNLIKELY(__atomic_load_n(&ledger->is_paused, __ATOMIC_RELAXED))) {
		forget(thread, old, freed);
	} else if (walk_stack(thread, call)) {
		pthread_mutex_lock(&process->lock);
		if (freed)
			old = detach(freed);
		struct context *context = old || address ? context_of(thread) : NULL;
		if (context && old)
			retire(thread, old, context);
		if (context && address)
			add(thread, context, address, size);
		pthread_mutex_unlock(&process->lock);
	}
	*error = saved_errno;
}

void account_allocation(struct thread *thread, const struct call *call, const void *address,
			size_t size)
{
	if (address)
		change(thread, call, NULL, NULL, address, size);
}

void account_release(struct thread *thread, const struct call *call, const void *address)
{
	change(thread, call, NULL, address, NULL, 0);
}

struct block *account_begin_resize(const void *address)
{
	if (!address)
		return NULL;
	pthread_mutex_lock(&process->lock);
	struct block *block = detach(address);
	pthread_mutex_unlock(&process->lock);
	return block;
}

void account_end_resize(struct thread *thread, const struct call *call, struct block *old,
			const void *address, size_t size)
{
	if (address || !size) {
		change(thread, call, old, NULL, address, size);
	} else if (old) {
		pthread_mutex_lock(&process->lock);
		table_add(&process->blocks, &old->link);
		pthread_mutex_unlock(&process->lock);
	}
}

/* This sees the C library's own unloading too, which does not come through dlclose(). */
bool account_watch_link_map(const void *link_map)
{
	struct block *block = table_find(&process->blocks, (uintptr_t)link_map);
	if (!block && !(block = attach(link_map, NULL, 0)))
		return false;
	block->is_link_map = true;
	return true;
}
