#include "formats/callgrind_graph.h"

void components_release(struct components *components)
{
	free(components->of);
	free(components->first_member);
	free(components->members);
	free(components->first_out);
	free(components->outs);
	free(components->first_in);
	free(components->ins);
}

/* List the numbers below @count by their @keys: those of key k start at (*@first)[k]. */
static struct perun_error *group(const uint32_t *keys, size_t count, size_t groups,
				 uint32_t **first, uint32_t **items)
{
	TRY(ALLOCATE(*first, groups + 2));
	TRY(ALLOCATE(*items, count));
	for (size_t i = 0; i < count; i++)
		(*first)[keys[i] + 2]++;
	for (size_t i = 2; i < groups + 2; i++)
		(*first)[i] += (*first)[i - 1];
	for (uint32_t i = 0; i < count; i++)
		(*items)[(*first)[keys[i] + 1]++] = i;
	return NULL;
}

struct visit {
	uint32_t order, low; /* order is 0 until the vertex is reached */
	uint32_t parent, next_out, below;
};

/* Tarjan's algorithm. Its two stacks are lists through the visits, as chains can be long. */
static void search_from(uint32_t at, const struct call_graph *graph, struct visit *visits,
			struct components *found)
{
	uint32_t order = 1, top = at;
	visits[at] = (struct visit){ order, order, NONE, found->first_out[at], NONE };
	while (at != NONE) {
		struct visit *visit = &visits[at];
		if (visit->next_out < found->first_out[at + 1]) {
			uint32_t to = graph->arcs.at[found->outs[visit->next_out++]].to;
			if (!visits[to].order) {
				order++;
				visits[to] = (struct visit){ order, order, at, found->first_out[to],
							     top };
				at = top = to;
			} else if (found->of[to] == NONE) {
				visit->low = MIN(visit->low, visits[to].order);
			}
			continue;
		}
		if (visit->low == visit->order) {
			for (; top != visit->below; top = visits[top].below)
				found->of[top] = found->count;
			found->count++;
		} else {
			visits[visit->parent].low = MIN(visits[visit->parent].low, visit->low);
		}
		at = visit->parent;
	}
}

struct perun_error *components_find(const struct call_graph *graph, struct components *ret)
{
	size_t vertices = graph->vertices.count, arcs = graph->arcs.count;
	AUTO_FREE uint32_t *keys = NULL;
	AUTO_FREE struct visit *visits = NULL;
	TRY(ALLOCATE(keys, arcs));
	TRY(ALLOCATE(visits, vertices));
	TRY(ALLOCATE(ret->of, vertices));
	for (size_t i = 0; i < arcs; i++)
		keys[i] = graph->arcs.at[i].from;
	TRY(group(keys, arcs, vertices, &ret->first_out, &ret->outs));

	for (uint32_t i = 0; i < vertices; i++)
		ret->of[i] = NONE;
	for (uint32_t i = 0; i < vertices; i++)
		if (!visits[i].order)
			search_from(i, graph, visits, ret);

	TRY(group(ret->of, vertices, ret->count, &ret->first_member, &ret->members));
	for (size_t i = 0; i < arcs; i++)
		keys[i] = ret->of[graph->arcs.at[i].to];
	return group(keys, arcs, ret->count, &ret->first_in, &ret->ins);
}
