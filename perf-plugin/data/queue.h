/* perf writes each CPU's records in turn. This holds them back until they can go in time order. */
#pragma once

#include "base/sort.h"
#include "base/vec.h"
#include "perf-plugin/data/abi.h"

struct queue_block {
	char *bytes;
	size_t used;
	size_t waiting; /* records; a block with none is used again */
};

struct record_queue {
	VEC(struct keyed) entries; /* time, and block and offset */
	VEC(struct queue_block) blocks;
	VEC(uint32_t) spare_blocks;
	size_t current; /* the block being filled */
	size_t taken;	/* entries that were popped since the last sort */
};

void record_queue_release(struct record_queue *queue);

/** Keep a copy of @record. */
struct perun_error *record_queue_push(struct record_queue *queue, uint64_t time,
				      const struct record *record) MUST_CHECK;

/** Call it between pushing and popping. */
struct perun_error *record_queue_sort(struct record_queue *queue) MUST_CHECK;

/** Take the oldest record, if it is from @limit or earlier. It is valid until the next push. */
bool record_queue_pop(struct record_queue *queue, uint64_t limit, struct record *ret);

static inline size_t record_queue_size(const struct record_queue *queue)
{
	return queue->entries.count - queue->taken;
}
