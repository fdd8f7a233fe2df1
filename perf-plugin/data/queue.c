#include "perf-plugin/data/queue.h"

enum {
	BLOCK_BYTES = 256 << 10,
	LOOK_AHEAD = 4
};

/* Stands before each body in a block. */
struct queued {
	uint64_t offset;
	int32_t file;
	uint32_t type;
	uint16_t misc, size;
};

void record_queue_release(struct record_queue *queue)
{
	vec_for_each(block, &queue->blocks)
		free(block->bytes);
	vec_release(&queue->blocks);
	vec_release(&queue->spare_blocks);
	vec_release(&queue->entries);
}

static struct perun_error *start_block(struct record_queue *queue)
{
	if (queue->spare_blocks.count) {
		queue->current = queue->spare_blocks.at[--queue->spare_blocks.count];
		return NULL;
	}
	/* So that popping never has to allocate. */
	TRY(vec_reserve(&queue->spare_blocks, queue->blocks.count + 1));
	TRY(vec_resize(&queue->blocks, queue->blocks.count + 1));
	queue->current = queue->blocks.count - 1;
	return (vec_last(&queue->blocks)->bytes = malloc(BLOCK_BYTES)) ? NULL : &out_of_memory;
}

struct perun_error *record_queue_push(struct record_queue *queue, uint64_t time,
				      const struct record *record)
{
	struct queued header = { record->offset, record->file, record->type, record->misc,
				 (uint16_t)cursor_left(&record->body) };
	size_t size = sizeof(header) + header.size;
	if (!queue->blocks.count || queue->blocks.at[queue->current].used + size > BLOCK_BYTES)
		TRY(start_block(queue));
	struct queue_block *block = &queue->blocks.at[queue->current];
	TRY(vec_push(&queue->entries,
		     (struct keyed){ time, (uint64_t)queue->current << 32 | block->used }));
	memcpy(block->bytes + block->used, &header, sizeof(header));
	memcpy(block->bytes + block->used + sizeof(header), record->body.at, header.size);
	block->used += size;
	block->waiting++;
	return NULL;
}

struct perun_error *record_queue_sort(struct record_queue *queue)
{
	queue->entries.count -= queue->taken;
	if (queue->taken)
		memmove(queue->entries.at, queue->entries.at + queue->taken,
			queue->entries.count * sizeof(*queue->entries.at));
	queue->taken = 0;
	return sort_keyed(queue->entries.at, queue->entries.count);
}

static void prefetch_record(const struct record_queue *queue, size_t index)
{
	enum {
		LINE = 64,
		USUAL_BYTES = 320
	};
	uint64_t position = queue->entries.at[MIN(index, queue->entries.count - 1)].payload;
	const char *block = queue->blocks.at[position >> 32].bytes;
	for (size_t offset = 0; offset < USUAL_BYTES; offset += LINE)
		__builtin_prefetch(block + ((uint32_t)position + offset) % BLOCK_BYTES);
}

bool record_queue_pop(struct record_queue *queue, uint64_t limit, struct record *ret)
{
	if (queue->taken == queue->entries.count || queue->entries.at[queue->taken].key > limit)
		return false;
	prefetch_record(queue, queue->taken + LOOK_AHEAD);
	uint64_t position = queue->entries.at[queue->taken++].payload;
	uint32_t number = (uint32_t)(position >> 32);
	struct queue_block *block = &queue->blocks.at[number];
	const char *bytes = block->bytes + (uint32_t)position;
	struct queued header;
	memcpy(&header, bytes, sizeof(header));
	*ret = (struct record){ header.type, header.misc,
				cursor_over(bytes + sizeof(header), header.size), header.file,
				header.offset };
	if (!--block->waiting) {
		block->used = 0;
		if (number != queue->current)
			queue->spare_blocks.at[queue->spare_blocks.count++] = number;
	}
	return true;
}
