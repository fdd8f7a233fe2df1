#include "symbols/symbol_table.h"

#include "base/sort.h"

void symbol_table_release(struct symbol_table *table)
{
	vec_release(&table->symbols);
	vec_release(&table->before_stretch);
	arena_release(&table->names);
}

static uint64_t start_key(const void *symbol)
{
	return ((const struct symbol *)symbol)->start;
}

/* About one stretch for each symbol, from the first on. It spares a search most cache misses. */
static struct perun_error *index_stretches(struct symbol_table *table)
{
	const struct symbol *symbols = table->symbols.at;
	size_t count = table->symbols.count;
	table->before_stretch.count = 0;
	if (count < 2)
		return NULL;
	uint64_t span = symbols[count - 1].start - symbols->start;
	for (table->stretch_bits = 0; span >> table->stretch_bits >= count;)
		table->stretch_bits++;
	TRY(vec_resize(&table->before_stretch, (span >> table->stretch_bits) + 2));
	uint32_t *before = table->before_stretch.at;
	for (size_t i = 0; i < count; i++)
		before[((symbols[i].start - symbols->start) >> table->stretch_bits) + 1]++;
	for (size_t i = 1; i < table->before_stretch.count; i++)
		before[i] += before[i - 1];
	return NULL;
}

/* The number of symbols that start at or before @address. */
static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
	uint64_t stretch = table->before_stretch.count
				   ? (address - table->symbols.at->start) >> table->stretch_bits
				   : 0;
	if (!table->before_stretch.count || address < table->symbols.at->start ||
	    stretch >= table->before_stretch.count - 1)
		return vec_upper_bound(&table->symbols, start, address);
	const uint32_t *before = &table->before_stretch.at[stretch];
	VEC(const struct symbol) part = { table->symbols.at + before[0], before[1] - before[0], 0 };
	return before[0] + vec_upper_bound(&part, start, address);
}

struct perun_error *symbol_table_finish(struct symbol_table *table)
{
	TRY(vec_sort_by_key(&table->symbols, start_key));
	struct symbol *symbols = table->symbols.at;
	size_t kept = 0;
	vec_for_each(symbol, &table->symbols) {
		struct symbol *last = kept ? &symbols[kept - 1] : NULL;
		if (last && last->start == symbol->start) {
			if (symbol->preference > last->preference)
				*last = *symbol;
			continue;
		}
		/* A label inside a function is not a function. */
		if (last && symbol->open_ended && !last->open_ended && symbol->start < last->end)
			continue;
		if (last && last->open_ended)
			last->end = MIN(last->end, symbol->start);
		symbols[kept++] = *symbol;
	}
	table->symbols.count = kept;
	return index_stretches(table);
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	/* Assembly can nest one function in another. */
	enum {
		NESTING = 4
	};
	size_t after = count_up_to(table, address);
	for (size_t i = after; i > 0 && i + NESTING > after; i--)
		if (address < table->symbols.at[i - 1].end)
			return &table->symbols.at[i - 1];
	return NULL;
}
