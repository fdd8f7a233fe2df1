/*
 * Blocks. As much flows out of a block as into it, so the edges of a spanning tree need no counter.
 * The tree starts with an edge to the outside from each block that returns, or whose calls may not:
 * that keeps the counts right across exit(), longjmp(), exceptions, fork() and pauses.
 */
#include "contrib/llvm/pass/pass.h"

struct candidate {
	double cost; /* of counting it */
	uint32_t edge;
};

static int dearest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->edge, b->edge);
}

static uint32_t root_of(uint32_t *parents, uint32_t node)
{
	while (parents[node] != node)
		node = parents[node] = parents[parents[node]];
	return node;
}

static double cost_factor(const struct unit_function *function, const struct cfg_edge *edge)
{
	if (!can_count_on(function, edge))
		return 1e6;
	bool needs_block = function->cfg.blocks.at[edge->from].edge_count > 1 &&
			   function->cfg.blocks.at[edge->to].arrival_count > 1;
	return needs_block ? 1.5 : 1;
}

void plan_edges(struct unit_function *function)
{
	struct cfg *cfg = &function->cfg;
	uint32_t outside = (uint32_t)cfg->blocks.count;
	AUTO_FREE double *weights = estimate_edges(function);
	AUTO_FREE uint32_t *parents = NULL;
	SCOPED_VEC VEC(struct candidate) candidates = { 0 };
	must(ALLOCATE(parents, outside + 1));
	parents[outside] = outside;
	for (uint32_t i = 0; i < outside; i++)
		parents[i] = cfg_leads_outside(&cfg->blocks.at[i]) ? outside : i;
	for (uint32_t i = 0; i < cfg->edges.count; i++)
		push(&candidates,
		     (struct candidate){ weights[i] * cost_factor(function, &cfg->edges.at[i]),
					 i });
	vec_sort(&candidates, dearest_first);

	function->described.counting = COUNT_EDGES;
	function->described.counter_count = 2; /* the entry, and the spare one */
	vec_for_each(candidate, &candidates) {
		struct cfg_edge *edge = &cfg->edges.at[candidate->edge];
		uint32_t from = root_of(parents, edge->from), to = root_of(parents, edge->to);
		edge->is_counted = from == to;
		function->described.counter_count += edge->is_counted;
		parents[from] = to;
	}
}

void count_edges(struct unit *unit, struct unit_function *function)
{
	SCOPED_VEC increment_vec increments = { 0 };
	push(&increments, (struct increment){ .edge = NONE });
	for (uint32_t i = 0; i < function->cfg.edges.count; i++)
		if (function->cfg.edges.at[i].is_counted)
			push(&increments,
			     (struct increment){ .edge = i, .offset = increments.count });
	add_increments(unit, function, &increments);
}
