/* All sampled code would be most of a store, so only that of hot functions and JITs is kept. */
#include "base/sort.h"
#include "collect/namer.h"
#include "symbols/jit.h"

enum {
	HOT_ONE_IN = 500,
	LARGEST_KEPT = 1 << 20
};

/* By function. Those that have no time are among the costs, and the others not yet. */
static struct perun_error *count_samples(const struct perun_profile *profile, uint64_t **ret)
{
	AUTO_FREE uint64_t *by_site = NULL;
	TRY(ALLOCATE(by_site, profile->sites.count));
	TRY(ALLOCATE(*ret, profile->functions.count));
	vec_for_each(sample, &profile->samples)
		by_site[sample->site]++;
	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->site_costs)
			by_site[cost->place] += (uint64_t)cost->samples;
	for (size_t i = 1; i < profile->sites.count; i++)
		(*ret)[profile->sites.at[i].function] += by_site[i];
	return NULL;
}

struct perun_error *namer_keep_code(struct namer *namer)
{
	AUTO_FREE uint64_t *leaves = NULL;
	TRY(count_samples(namer->builder->profile, &leaves));

	/* A function may be several symbols: overloads, or a JIT's versions of it. */
	SCOPED_VEC VEC(struct keyed) hot = { 0 };
	for (size_t id = UNMAPPED_PLACE + 1; id < namer->places.count; id++) {
		const struct place *place = &namer->places.at[id];
		const struct binary *binary = namer->binaries.binaries.at[place->binary];
		if (!place->site ||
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
