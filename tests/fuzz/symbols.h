/* For the targets that fill a symbol table. */
#pragma once

#include "base/demangle.h"
#include "symbols/symbol_table.h"
#include "tests/fuzz/fuzz.h"

static inline void use_symbols(struct symbol_table *table)
{
	must(symbol_table_finish(table));
	vec_for_each(symbol, &table->symbols) {
		const struct symbol *found = symbol_table_find(table, symbol->start);
		if (found && found->start > symbol->start)
			abort();
		AUTO_FREE char *name = NULL;
		must(symbol_display_name(symbol->name, &name));
	}
}
