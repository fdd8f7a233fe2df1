#include "base/id_table.h"

void id_table_release(struct id_table *table)
{
	free(table->slots);
	*table = (struct id_table){ 0 };
}

static void place(struct id_table *table, struct id_slot slot)
{
	size_t at = slot.hash & table->mask;
	while (table->slots[at].id_plus_one)
		at = (at + 1) & table->mask;
	table->slots[at] = slot;
}

static struct perun_error *grow(struct id_table *table)
{
	size_t old_size = table->slots ? table->mask + 1 : 0;
	struct id_table larger = { .mask = MAX(old_size * 2, 64) - 1, .count = table->count };
	TRY(ALLOCATE(larger.slots, larger.mask + 1));
	for (size_t i = 0; i < old_size; i++)
		if (table->slots[i].id_plus_one)
			place(&larger, table->slots[i]);
	free(table->slots);
	*table = larger;
	return NULL;
}

struct perun_error *id_table_add(struct id_table *table, uint32_t hash, size_t id)
{
	if (id >= INT32_MAX)
		return fail("more than %d distinct entries; split the input", INT32_MAX);
	if (table->count >= table->mask / 2)
		TRY(grow(table));
	place(table, (struct id_slot){ hash, (uint32_t)id + 1 });
	table->count++;
	return NULL;
}
