#include "contrib/heap/graph/call_graph.h"

void call_graph_release(struct call_graph *graph)
{
	vec_release(&graph->target_types);
	vec_release(&graph->call_types);
	vec_release(&graph->indirect_sites);
	vec_release(&graph->direct_calls);
	vec_release(&graph->functions);
	string_pool_release(&graph->names);
}

struct perun_error *pairs_sort(pair_vec *pairs)
{
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(pair, pairs)
			*pair = (struct keyed){ pair->payload, pair->key };
		TRY(sort_keyed(pairs->at, pairs->count));
	}
	size_t kept = 0;
	vec_for_each(pair, pairs)
		if (!kept || memcmp(pair, &pairs->at[kept - 1], sizeof(*pair)) != 0)
			pairs->at[kept++] = *pair;
	pairs->count = kept;
	return NULL;
}

struct pair_range pairs_with(const pair_vec *pairs, uint64_t key)
{
	if (!pairs->count)
		return (struct pair_range){ 0 };
	return (struct pair_range){ pairs->at + (key ? vec_upper_bound(pairs, key, key - 1) : 0),
				    pairs->at + vec_upper_bound(pairs, key, key) };
}
