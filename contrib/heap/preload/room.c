#include <limits.h>
#include <sys/mman.h>

#include "base/shared_file.h"
#include "contrib/heap/preload/preload.h"

enum {
	KEPT_AT_ONCE = 256 << 10,
	LARGEST_USUAL_CHUNK = 256 << 10,
	FIRST_BUCKETS = 512
};

struct ledger_head *ledger;
static char ledger_path[PATH_MAX];

static void *stop_counting(void)
{
	if (process && process->state != PROCESS_STOPPED) {
		process->state = PROCESS_STOPPED;
		__atomic_fetch_add(&ledger->stopped_images, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

void *map_private(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return memory == MAP_FAILED || madvise(memory, size, MADV_WIPEONFORK) ? stop_counting()
									      : memory;
}

void *keep(size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size > process->spare_size) {
		size_t more = MAX(size, KEPT_AT_ONCE);
		char *memory = map_private(more);
		if (!memory)
			return NULL;
		process->spare = memory;
		process->spare_size = more;
	}
	process->spare += size;
	process->spare_size -= size;
	return process->spare - size;
}

static void link_in(struct table *table, struct link *link)
{
	struct link **bucket = table_bucket(table, link->key);
	link->next = *bucket;
	*bucket = link;
}

static __attribute__((noinline)) bool table_grow(struct table *table)
{
	size_t old_size = table->buckets ? table->mask + 1 : 0,
	       size = MAX(4 * old_size, FIRST_BUCKETS);
	struct table grown = { map_private(size * sizeof(void *)), size - 1, table->count };
	if (!grown.buckets)
		return false;
	for (size_t i = 0; i < old_size; i++) {
		for (struct link *link = table->buckets[i], *next; link; link = next) {
			next = link->next;
			link_in(&grown, link);
		}
	}
	if (old_size)
		munmap(table->buckets, old_size * sizeof(void *));
	*table = grown;
	return true;
}

bool table_add(struct table *table, struct link *link)
{
	if (UNLIKELY(2 * table->count >= table->mask) && !table_grow(table))
		return false;
	link_in(table, link);
	table->count++;
	return true;
}

bool ledger_open(const char *path)
{
	if (!memccpy(ledger_path, path, '\0', sizeof(ledger_path)))
		return false;
	ledger = shared_file_map(ledger_path, 0, LEDGER_PAGE);
	return ledger && shared_head_is(&ledger->shared, LEDGER_MAGIC, LEDGER_VERSION);
}

uint64_t ledger_put_launch(uint64_t offset, const struct ledger_launch *launch)
{
	if (!offset)
		offset = __atomic_fetch_add(&ledger->size, LEDGER_PAGE, __ATOMIC_RELAXED);
	struct ledger_chunk *chunk = shared_file_map(ledger_path, offset, LEDGER_PAGE);
	if (!chunk) {
		__atomic_fetch_add(&ledger->stopped_images, 1, __ATOMIC_RELAXED);
		return 0;
	}
	memcpy(chunk + 1, launch, sizeof(*launch));
	chunk->used = sizeof(*chunk) + sizeof(*launch);
	__atomic_store_n(&chunk->size, LEDGER_PAGE, __ATOMIC_RELEASE);
	munmap(chunk, LEDGER_PAGE);
	return offset;
}

/* Chunks start small, as a script may run thousands of short processes. */
static bool add_chunk(size_t needed)
{
	const struct ledger_chunk *last = process->chunk;
	size_t size = MIN(last ? 2 * (size_t)last->size : 4 * LEDGER_PAGE, LARGEST_USUAL_CHUNK);
	size = MAX(size, (sizeof(*last) + needed + LEDGER_PAGE - 1) / LEDGER_PAGE * LEDGER_PAGE);
	uint64_t offset = __atomic_fetch_add(&ledger->size, size, __ATOMIC_RELAXED);
	struct ledger_chunk *chunk = shared_file_map(ledger_path, offset, size);
	if (!chunk)
		return stop_counting();
	chunk->image = last ? last->image : offset;
	chunk->used = sizeof(*chunk);
	__atomic_store_n(&chunk->size, (uint32_t)size, __ATOMIC_RELEASE);
	process->chunk = chunk;
	return true;
}

static struct ledger_record *next_record(void)
{
	return (struct ledger_record *)((char *)process->chunk + process->chunk->used);
}

void *ledger_reserve(enum record_kind kind, uint32_t value, size_t size)
{
	size_t words = (size + 7) / 8, needed = 8 * (words + 1);
	const struct ledger_chunk *chunk = process->chunk;
	if (process->state == PROCESS_STOPPED ||
	    ((!chunk || chunk->size - chunk->used < needed) && !add_chunk(needed)))
		return NULL;
	*next_record() = (struct ledger_record){ kind, words, value };
	return next_record() + 1;
}

void ledger_commit(void)
{
	__atomic_store_n(&process->chunk->used,
			 process->chunk->used + 8 * (next_record()->words + 1U), __ATOMIC_RELEASE);
}
