#include "contrib/llvm/runtime/index.h"

static void place(struct index *index, struct indexed *item)
{
	size_t at = item->hash;
	while (index->slots[at & index->mask])
		at++;
	index->slots[at & index->mask] = item;
	index->count++;
}

void index_add(struct index **index, struct indexed *item)
{
	const struct index *old = *index;
	if (!old || old->count > old->mask / 2) {
		size_t size = old ? 4 * (old->mask + 1) : 256;
		struct index *larger = keep(sizeof(*larger) + size * sizeof(void *));
		larger->mask = size - 1;
		for (size_t i = 0; old && i <= old->mask; i++)
			if (old->slots[i])
				place(larger, old->slots[i]);
		*index = larger;
	}
	place(*index, item);
}
