#include "model/subtrees.h"

struct perun_error *subtree_ends(const node_vec *nodes, uint32_t **ret)
{
	TRY(ALLOCATE(*ret, nodes->count));
	uint32_t *ends = *ret;
	for (uint32_t node = (uint32_t)nodes->count; node--;) {
		uint32_t parent = nodes->at[node].parent;
		ends[node] = MAX(ends[node], node + 1);
		if (node != PERUN_ROOT)
			ends[parent] = MAX(ends[parent], ends[node]);
	}
	return NULL;
}

struct perun_error *costs_by_node(const struct perun_profile *profile, const struct metric *metric,
				  bool is_total, int64_t **ret)
{
	TRY(ALLOCATE(*ret, profile->nodes.count));
	vec_for_each(cost, &metric->costs)
		(*ret)[cost->place] += cost->value;
	for (size_t node = profile->nodes.count; is_total && --node > 0;)
		(*ret)[profile->nodes.at[node].parent] += (*ret)[node];
	return NULL;
}
