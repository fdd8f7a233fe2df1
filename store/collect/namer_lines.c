/* Lines are looked up last and in the order of the addresses, which spares most cache misses. */
#include "base/sort.h"
#include "collect/namer.h"
#include "symbols/debug_info.h"

struct perun_error *namer_find_lines(struct namer *namer)
{
	if (namer->binaries.paths.debug_depth == DEBUG_NONE)
		return NULL;
	SCOPED_VEC VEC(struct keyed) leaves = { 0 };
	vec_for_each(place, &namer->places)
		if (place->site)
			TRY(vec_push(&leaves, (struct keyed){ (uint64_t)place->binary << 32 |
								      (uint32_t)place->address,
							      place->site }));
	TRY(sort_keyed(leaves.at, leaves.count));

	struct source_line last = { 0 };
	uint32_t text = 0;
	vec_for_each(leaf, &leaves) {
		struct site *sites = namer->builder->profile->sites.at,
			    *site = &sites[leaf->payload];
		if (leaf + 8 < leaves.at + leaves.count)
			__builtin_prefetch(&sites[leaf[8].payload]);
		struct source_line source;
		TRY(binary_find_line(&namer->binaries, namer->binaries.binaries.at[leaf->key >> 32],
				     site->address, &source));
		if (!source.file)
			continue;
		if (source.file != last.file || source.directory != last.directory ||
		    source.base != last.base) {
			AUTO_FREE char *path = NULL;
			TRY(source_path(&source, &path));
			TRY(builder_text(namer->builder, span_of(path), &text));
			last = source;
		}
		site->file = text;
		site->line = source.line;
	}
	return NULL;
}
