/* A loop is a node that a depth-first search comes back to, with all that leads back to it. */
#include "collect/flow_graph.h"

#include "base/sort.h"

struct place {
	uint32_t first_out, first_in; /* the next node's are its ends */
	uint32_t entered, left;	      /* times in the search; 0 if not yet */
	uint32_t next_edge;
	uint32_t in_loop; /* 1 plus the header of the loop that was last found to hold it */
};

struct finder {
	struct flow_graph *graph;
	struct place *places;
	VEC(struct keyed) incoming; /* the node, and an edge to it */
	VEC(uint32_t) work;
};

static void finder_release(struct finder *finder)
{
	free(finder->places);
	vec_release(&finder->incoming);
	vec_release(&finder->work);
}

void flow_graph_release(struct flow_graph *graph)
{
	vec_release(&graph->nodes);
	vec_release(&graph->edges);
	vec_release(&graph->loops);
}

static uint64_t edge_key(const void *element)
{
	const struct flow_edge *edge = element;
	return (uint64_t)edge->from << 32 | edge->to;
}

static int compare_edges(const void *a, const void *b)
{
	return COMPARE(edge_key(a), edge_key(b));
}

const struct flow_edge *flow_edge(const struct flow_graph *graph, uint32_t from, uint32_t to)
{
	struct flow_edge key = { from, .to = to };
	return graph->edges.count ? bsearch(&key, graph->edges.at, graph->edges.count, sizeof(key),
					    compare_edges)
				  : NULL;
}

static struct perun_error *index_edges(struct finder *finder)
{
	struct flow_graph *graph = finder->graph;
	TRY(ALLOCATE(finder->places, graph->nodes.count + 1));
	TRY(vec_sort_by_key(&graph->edges, edge_key));
	size_t kept = 0;
	vec_for_each(edge, &graph->edges) {
		struct flow_edge *last = kept ? &graph->edges.at[kept - 1] : NULL;
		if (last && edge_key(last) == edge_key(edge)) {
			last->count = capped_sum(last->count, edge->count);
			continue;
		}
		finder->places[edge->from + 1].first_out++;
		finder->places[edge->to + 1].first_in++;
		TRY(vec_push(&finder->incoming, (struct keyed){ edge->to, kept }));
		graph->edges.at[kept++] = *edge;
	}
	graph->edges.count = kept;
	for (struct place *place = finder->places; place < finder->places + graph->nodes.count;
	     place++) {
		place[1].first_out += place->first_out;
		place[1].first_in += place->first_in;
		place->next_edge = place->first_out;
	}
	return sort_keyed(finder->incoming.at, finder->incoming.count);
}

static struct perun_error *search(struct finder *finder, uint32_t start, uint32_t *clock)
{
	struct place *places = finder->places;
	if (!places[start].entered)
		TRY(vec_push(&finder->work, start));
	while (finder->work.count) {
		struct place *place = &places[*vec_last(&finder->work)];
		place->entered = place->entered ? place->entered : ++*clock;
		if (place->next_edge == place[1].first_out) {
			place->left = ++*clock;
			finder->work.count--;
			continue;
		}
		uint32_t next = finder->graph->edges.at[place->next_edge++].to;
		if (!places[next].entered)
			TRY(vec_push(&finder->work, next));
	}
	return NULL;
}

static bool is_below(const struct finder *finder, uint32_t node, uint32_t header)
{
	const struct place *inner = &finder->places[node], *outer = &finder->places[header];
	return inner->entered >= outer->entered && inner->left <= outer->left;
}

/* Whether @node can leave the loop, and how often it has. */
static int64_t exits_at(const struct finder *finder, uint32_t node, uint32_t header, bool mark)
{
	int64_t count = 0;
	for (uint32_t i = finder->places[node].first_out; i < finder->places[node + 1].first_out;
	     i++) {
		struct flow_edge *edge = &finder->graph->edges.at[i];
		if (finder->places[edge->to].in_loop != header + 1) {
			count = capped_sum(count, edge->count);
			edge->skips_body |= mark;
		}
	}
	return count;
}

/*
 * A loop that tests at its end runs its body whenever it runs its header. One that tests first,
 * as unoptimised code does, runs its header once more.
 */
static void count_iterations(const struct finder *finder, uint32_t header, struct flow_loop *loop)
{
	const struct place *places = finder->places;
	const struct flow_edge *edges = finder->graph->edges.at;
	for (uint32_t i = places[header].first_in; i < places[header + 1].first_in; i++) {
		const struct flow_edge *edge = &edges[finder->incoming.at[i].payload];
		if (places[edge->from].in_loop != header + 1)
			continue;
		loop->entries -= MIN(edge->count, loop->entries);
		if (loop->test == NONE && exits_at(finder, edge->from, header, false))
			loop->test = edge->from;
	}
	if (loop->test != NONE)
		return;
	loop->test = header;
	for (size_t steps = 0; steps < finder->work.count &&
			       places[loop->test + 1].first_out - places[loop->test].first_out == 1;
	     steps++)
		loop->test = edges[places[loop->test].first_out].to;
	loop->iterations -= MIN(exits_at(finder, loop->test, header, true), loop->iterations);
}

static struct perun_error *add_loop(struct finder *finder, uint32_t header)
{
	struct flow_graph *graph = finder->graph;
	struct place *places = finder->places;
	struct flow_loop loop = { NONE, graph->nodes.at[header].count,
				  graph->nodes.at[header].count, 0 };
	bool comes_back = false;
	finder->work.count = 0;
	places[header].in_loop = header + 1;
	TRY(vec_push(&finder->work, header));
	for (size_t at = 0; at < finder->work.count; at++) {
		uint32_t node = finder->work.at[at];
		loop.flop = capped_sum(loop.flop, graph->nodes.at[node].flop);
		for (uint32_t i = places[node].first_in; i < places[node + 1].first_in; i++) {
			uint32_t from = graph->edges.at[finder->incoming.at[i].payload].from;
			if (!is_below(finder, from, header))
				continue;
			comes_back = true;
			if (places[from].in_loop != header + 1)
				TRY(vec_push(&finder->work, from));
			places[from].in_loop = header + 1;
		}
	}
	if (!comes_back)
		return NULL;
	graph->nodes.at[header].is_header = true;
	count_iterations(finder, header, &loop);
	return vec_push(&graph->loops, loop);
}

struct perun_error *find_loops(struct flow_graph *graph)
{
	SCOPED(finder) finder = { .graph = graph };
	TRY(index_edges(&finder));
	uint32_t clock = 0;
	/* Counting may also have been resumed in the middle of a function. */
	for (int only_entries = 1; only_entries >= 0; only_entries--)
		for (uint32_t node = 0; node < graph->nodes.count; node++)
			if (graph->nodes.at[node].is_entry || !only_entries)
				TRY(search(&finder, node, &clock));
	for (uint32_t node = 0; node < graph->nodes.count; node++)
		TRY(add_loop(&finder, node));
	return NULL;
}
