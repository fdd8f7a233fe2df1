/* All sampled code would be most of a store, so only that of hot functions, and of JITs, is kept.
 */
#include "base/sort.h"
#include "collect/namer.h"
#include "symbols/jit.h"

enum {
	HOT_ONE_IN = 500,
	LARGEST_KEPT = 1 << 20
};

struct perun_error *namer_keep_code(struct namer *namer)
{
	AUTO_FREE uint64_t *leaves = NULL; /* by function */
	TRY(ALLOCATE(leaves, namer->builder->profile->functions.count));
	vec_for_each(place, &namer->places)
		leaves[namer_function(namer, place->frame)] += place->leaves;

	/* A function may be several symbols: overloads, or a JIT's versions of it. */
	SCOPED_VEC VEC(struct keyed) hot = { 0 };
	for (size_t id = UNMAPPED_PLACE + 1; id < namer->places.count; id++) {
		const struct place *place = &namer->places.at[id];
		const struct binary *binary = namer->binaries.binaries.at[place->binary];
		if (!place->leaves ||
		    (!binary->jit &&
		     leaves[namer_function(namer, place->frame)] * HOT_ONE_IN < namer->stacks))
			continue;
		const struct symbol *symbol = symbol_table_find(&binary->table, place->address);
		if (symbol)
			TRY(vec_push(&hot,
				     (struct keyed){
					     (uint64_t)place->binary << 32 |
						     (uint64_t)(symbol - binary->table.symbols.at),
					     id }));
	}
	TRY(sort_keyed(hot.at, hot.count));
	vec_for_each(entry, &hot) {
		const struct place *place = &namer->places.at[entry->payload];
		const struct binary *binary = namer->binaries.binaries.at[place->binary];
		const struct symbol *symbol = &binary->table.symbols.at[(uint32_t)entry->key];
		if ((entry != hot.at && entry[-1].key == entry->key) ||
		    symbol->end - symbol->start > LARGEST_KEPT)
			continue;
		const uint8_t *bytes = binary_code(binary, symbol);
		struct code code = { symbol->start, namer_function(namer, place->frame), 0,
				     (uint32_t)(symbol->end - symbol->start),
				     binary->jit ? binary->jit->machine
						 : binary->code.header.e_machine };
		if (bytes)
			TRY(builder_code(namer->builder, code, bytes));
	}
	return NULL;
}
