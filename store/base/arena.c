#include "base/arena.h"

enum {
	BLOCK_SIZE = 32 << 10
};

struct arena_block {
	struct arena_block *older;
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
		size_t size = MAX(text.length + 1, BLOCK_SIZE);
		struct arena_block *block = malloc(sizeof(*block) + size);
		if (!block)
			return &out_of_memory;
		block->older = arena->newest;
		*arena = (struct arena){ block, block->bytes, size };
	}
	memcpy(arena->free, text.at, text.length);
	arena->free[text.length] = '\0';
	*ret = arena->free;
	arena->free += text.length + 1;
	arena->room -= text.length + 1;
	return NULL;
}
