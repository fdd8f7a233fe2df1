#include "symbols/symbol_table.h"

#include <libiberty/demangle.h>

#include "base/sort.h"

void symbol_table_release(struct symbol_table *table)
{
	vec_release(&table->symbols);
	arena_release(&table->names);
}

static uint64_t start_key(const void *symbol)
{
	return ((const struct symbol *)symbol)->start;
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
	return NULL;
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	/* Assembly can nest one function in another. */
	enum {
		NESTING = 4
	};
	size_t after = vec_upper_bound(&table->symbols, start, address);
	for (size_t i = after; i > 0 && i + NESTING > after; i--)
		if (address < table->symbols.at[i - 1].end)
			return &table->symbols.at[i - 1];
	return NULL;
}

struct perun_error *symbol_display_name(const char *name, char **ret)
{
	const char *at = strchrnul(name, '@');
	AUTO_FREE char *plain = strndup(name, (size_t)(at - name));
	if (!plain)
		return &out_of_memory;
	AUTO_FREE char *readable = NULL;
	if (span_starts(span_of(plain), "_Z") || span_starts(span_of(plain), "_R"))
		readable = cplus_demangle(plain, DMGL_AUTO);
	return format_string(ret, "%s%s", readable ? readable : plain,
			     strcmp(at, "@plt") ? "" : at);
}
