#include "base/arena.h"

enum {
	/* Blocks start small, as an import may hold 100,000 tiny profiles. */
	FIRST_BLOCK = 512,
	LARGEST_BLOCK = 32 << 10
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	char bytes[];
};

void arena_release(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *older = arena->newest->older;
		free(arena->newest);
		arena->newest = older;
	}
	*arena = (struct arena){ 0 };
}

struct perun_error *arena_copy(struct arena *arena, struct span text, const char **ret)
{
	if (text.length >= arena->room) {
		size_t usual =
			arena->newest ? MIN(4 * arena->newest->size, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t size = MAX(text.length + 1, usual);
		struct arena_block *block = malloc(sizeof(*block) + size);
		if (!block)
			return &out_of_memory;
		block->older = arena->newest;
		block->size = size;
		*arena = (struct arena){ block, block->bytes, size };
	}
	memcpy(arena->free, text.at, text.length);
	arena->free[text.length] = '\0';
	*ret = arena->free;
	arena->free += text.length + 1;
	arena->room -= text.length + 1;
	return NULL;
}
