/*
 * Estimates a call tree from a call graph, one metric at a time.
 *
 * Cost flows from callers to callees. What enters a component through each of its contexts (the
 * inlets) has to leave as self cost or through calls (the outlets). It is split in proportion, but
 * shares too small to matter are handed out whole, so that the tree stays small while each inlet
 * and each outlet keeps its exact sum. Thus self costs are exact, and so are the inclusive costs
 * outside of cycles. Within a cycle, a stack follows the heaviest arcs from where it entered.
 */
#include "base/sort.h"
#include "formats/callgrind_graph.h"

enum {
	FINEST_SHARE = 10000, /* one part in this many of the total is still split */
	/* Past these, a component keeps only its heaviest context. */
	MAX_NODES = 2000000,
	MAX_STEPS = 20000000 /* for each metric */
};

__extension__ typedef __int128 wide;

struct inlet {
	int64_t value;
	uint32_t vertex, node; /* the node is NONE for a root that is not made yet */
};
typedef VEC(struct inlet) inlet_vec;

struct outlet {
	int64_t value;
	uint32_t vertex, arc; /* the arc is NONE for self cost */
};

struct share {
	int64_t value;
	uint32_t entry; /* the inlet's vertex, or 0 for that of the first; else plus 1 */
	uint32_t inlet, outlet;
};

struct vertex_state {
	int64_t self;
	uint32_t home;		/* its first node, or 0 */
	uint32_t parent, route; /* the way from the entry, if the route is the current one */
	uint32_t node, context; /* likewise, its node below the current inlet */
};

struct arc_state {
	int64_t weight; /* in the first metric that has costs */
	int64_t flow, flow_left, count_left;
};

struct estimator {
	struct call_graph *graph;
	struct perun_builder *builder;
	struct components components;
	struct vertex_state *vertices;
	struct arc_state *arcs;
	inlet_vec *inlets; /* by component */
	uint32_t *path;
	VEC(struct outlet) outlets;
	VEC(struct share) shares;
	VEC(uint32_t) heap; /* of arcs, the heaviest first */
	uint32_t metric, calls, entry, route, context;
	int64_t finest;
	uint64_t steps, merged;
};

static void estimator_release(struct estimator *estimator)
{
	for (size_t i = 0; estimator->inlets && i < estimator->components.count; i++)
		vec_release(&estimator->inlets[i]);
	components_release(&estimator->components);
	free(estimator->vertices);
	free(estimator->arcs);
	free(estimator->inlets);
	free(estimator->path);
	vec_release(&estimator->outlets);
	vec_release(&estimator->shares);
	vec_release(&estimator->heap);
}

#define for_each_in(item, components, first, items, key)                          \
	for (const uint32_t *item = (components).items + (components).first[key]; \
	     item < (components).items + (components).first[(key) + 1]; item++)
#define for_each_member(member, estimator, component) \
	for_each_in(member, (estimator)->components, first_member, members, component)
#define for_each_out(arc, estimator, vertex) \
	for_each_in(arc, (estimator)->components, first_out, outs, vertex)
#define for_each_into(arc, estimator, component) \
	for_each_in(arc, (estimator)->components, first_in, ins, component)

static bool is_internal(const struct estimator *estimator, uint32_t arc)
{
	const struct arc *ends = &estimator->graph->arcs.at[arc];
	return estimator->components.of[ends->from] == estimator->components.of[ends->to];
}

static int64_t portion(int64_t amount, wide part, wide whole)
{
	return whole ? (int64_t)(amount * part / whole) : 0;
}

static struct perun_error *list_outlets(struct estimator *estimator, uint32_t component,
					int64_t *sum)
{
	estimator->outlets.count = 0;
	for_each_member(member, estimator, component) {
		int64_t self = estimator->vertices[*member].self;
		if (self > 0)
			TRY(vec_push(&estimator->outlets, (struct outlet){ self, *member, NONE }));
		for_each_out(arc, estimator, *member) {
			int64_t flow = estimator->arcs[*arc].flow;
			if (flow && !is_internal(estimator, *arc))
				TRY(vec_push(&estimator->outlets,
					     (struct outlet){ flow, *member, *arc }));
		}
	}
	*sum = 0;
	vec_for_each(outlet, &estimator->outlets)
		*sum += outlet->value;
	return NULL;
}

/*
 * Find the member with the most cost that no call explains, which is where a root enters. On the
 * way: calls that give a member more than the whole cycle costs must overlap.
 */
static struct perun_error *inspect_cycle(struct estimator *estimator, uint32_t component,
					 int64_t whole, uint32_t *root)
{
	const struct components *components = &estimator->components;
	uint32_t first = components->first_member[component];
	size_t count = components->first_member[component + 1] - first;
	*root = components->members[first];
	if (count == 1)
		return NULL;
	AUTO_FREE wide *called = NULL;
	TRY(ALLOCATE(called, count));
	uint32_t *index = estimator->path;
	for (uint32_t i = 0; i < count; i++)
		index[components->members[first + i]] = i;
	struct arc *arcs = estimator->graph->arcs.at;
	for_each_into(arc, estimator, component)
		called[index[arcs[*arc].to]] += estimator->arcs[*arc].flow;
	for_each_into(arc, estimator, component)
		if (is_internal(estimator, *arc) && arcs[*arc].nesting == CALL_OUTERMOST &&
		    called[index[arcs[*arc].to]] > whole)
			arcs[*arc].nesting = CALL_MIXED;

	wide most = 0;
	for_each_member(member, estimator, component) {
		wide unexplained = estimator->vertices[*member].self - called[index[*member]];
		for_each_out(arc, estimator, *member)
			unexplained += estimator->arcs[*arc].flow;
		if (unexplained > most) {
			most = unexplained;
			*root = *member;
		}
	}
	return NULL;
}

/* Make what enters @component equal what leaves: cut its calls down, or give the rest a root. */
static struct perun_error *balance(struct estimator *estimator, uint32_t component)
{
	int64_t left;
	uint32_t root;
	TRY(list_outlets(estimator, component, &left));
	TRY(inspect_cycle(estimator, component, left, &root));
	wide claimed = 0;
	for_each_into(arc, estimator, component)
		claimed += is_internal(estimator, *arc) ? 0 : estimator->arcs[*arc].flow;
	if (claimed < left)
		return vec_push(&estimator->inlets[component],
				(struct inlet){ left - (int64_t)claimed, root, NONE });
	for_each_into(arc, estimator, component) {
		if (is_internal(estimator, *arc))
			continue;
		int64_t *flow = &estimator->arcs[*arc].flow, claim = *flow;
		*flow = portion(left, claim, claimed);
		left -= *flow;
		claimed -= claim;
	}
	return NULL;
}

static bool is_heavier(const struct estimator *estimator, uint32_t a, uint32_t b)
{
	return estimator->arcs[a].weight > estimator->arcs[b].weight;
}

static struct perun_error *heap_push(struct estimator *estimator, uint32_t arc)
{
	size_t at = estimator->heap.count;
	TRY(vec_push(&estimator->heap, arc));
	uint32_t *heap = estimator->heap.at;
	for (; at && is_heavier(estimator, arc, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = arc;
	return NULL;
}

static uint32_t heap_pop(struct estimator *estimator)
{
	uint32_t *heap = estimator->heap.at, top = heap[0];
	size_t count = --estimator->heap.count, at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_heavier(estimator, heap[child + 1], heap[child]);
		if (!is_heavier(estimator, heap[child], heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return top;
}

static struct perun_error *reach(struct estimator *estimator, uint32_t vertex, uint32_t parent)
{
	if (estimator->vertices[vertex].route == estimator->route)
		return NULL;
	estimator->vertices[vertex].route = estimator->route;
	estimator->vertices[vertex].parent = parent;
	for_each_out(arc, estimator, vertex) {
		estimator->steps++;
		if (is_internal(estimator, *arc))
			TRY(heap_push(estimator, *arc));
	}
	return NULL;
}

/* Prim's algorithm, which gives each member of the component its widest path from @entry. */
static struct perun_error *find_routes(struct estimator *estimator, uint32_t entry)
{
	estimator->entry = entry;
	estimator->route++;
	TRY(reach(estimator, entry, NONE));
	while (estimator->heap.count) {
		const struct arc *arc = &estimator->graph->arcs.at[heap_pop(estimator)];
		TRY(reach(estimator, arc->to, arc->from));
	}
	return NULL;
}

static struct perun_error *descend(struct estimator *estimator, uint32_t vertex, uint32_t *node)
{
	estimator->steps++;
	TRY(builder_child(estimator->builder, *node, estimator->graph->vertices.at[vertex].function,
			  node));
	if (!estimator->vertices[vertex].home)
		estimator->vertices[vertex].home = *node;
	return NULL;
}

static struct perun_error *enter(struct estimator *estimator, struct inlet inlet)
{
	if (inlet.node == NONE) {
		inlet.node = PERUN_ROOT;
		TRY(descend(estimator, inlet.vertex, &inlet.node));
	}
	estimator->vertices[inlet.vertex].node = inlet.node;
	estimator->vertices[inlet.vertex].context = ++estimator->context;
	return inlet.vertex == estimator->entry ? NULL : find_routes(estimator, inlet.vertex);
}

static struct perun_error *node_of(struct estimator *estimator, uint32_t vertex, uint32_t *ret)
{
	struct vertex_state *states = estimator->vertices;
	size_t depth = 0;
	for (; states[vertex].context != estimator->context; vertex = states[vertex].parent)
		estimator->path[depth++] = vertex;
	*ret = states[vertex].node;
	while (depth--) {
		vertex = estimator->path[depth];
		TRY(descend(estimator, vertex, ret));
		states[vertex].node = *ret;
		states[vertex].context = estimator->context;
	}
	return NULL;
}

static struct perun_error *charge(struct estimator *estimator, uint32_t metric, uint32_t vertex,
				  uint32_t node, int64_t value)
{
	struct cost cost = { node, estimator->graph->vertices.at[vertex].thread, value, 0 };
	return value ? builder_cost(estimator->builder, metric, cost) : NULL;
}

static struct perun_error *pour(struct estimator *estimator, const struct outlet *outlet,
				int64_t value)
{
	uint32_t node;
	TRY(node_of(estimator, outlet->vertex, &node));
	if (outlet->arc == NONE)
		return charge(estimator, estimator->metric, outlet->vertex, node, value);
	uint32_t callee = estimator->graph->arcs.at[outlet->arc].to;
	TRY(descend(estimator, callee, &node));
	struct arc_state *arc = &estimator->arcs[outlet->arc];
	int64_t count = portion(arc->count_left, value, arc->flow_left);
	arc->count_left -= count;
	arc->flow_left -= value;
	TRY(charge(estimator, estimator->calls, callee, node, count));
	return vec_push(&estimator->inlets[estimator->components.of[callee]],
			(struct inlet){ value, callee, node });
}

static bool is_exhausted(const struct estimator *estimator)
{
	return estimator->builder->profile->nodes.count > MAX_NODES || estimator->steps > MAX_STEPS;
}

/* Inlets and outlets both begin with their value. */
static uint64_t largest_first(const void *element)
{
	return ~signed_key(*(const int64_t *)element);
}

static uint64_t inlet_key(const void *element)
{
	const struct inlet *inlet = element;
	return (uint64_t)inlet->vertex << 32 | inlet->node;
}

static uint64_t share_key(const void *element)
{
	const struct share *share = element;
	return (uint64_t)share->entry << 32 | share->inlet;
}

/* Calls from several lines of one caller are one context. */
static struct perun_error *order_inlets(inlet_vec *inlets)
{
	TRY(vec_sort_by_key(inlets, inlet_key));
	struct inlet *kept = inlets->at;
	for (size_t i = 1; i < inlets->count; i++) {
		if (inlet_key(kept) == inlet_key(&inlets->at[i]))
			kept->value += inlets->at[i].value;
		else
			*++kept = inlets->at[i];
	}
	inlets->count = (size_t)(kept - inlets->at) + 1;
	return vec_sort_by_key(inlets, largest_first);
}

static struct perun_error *add_share(struct estimator *estimator, const inlet_vec *inlets,
				     uint32_t inlet, uint32_t outlet, int64_t value)
{
	uint32_t vertex = inlets->at[inlet].vertex;
	struct share share = { value, vertex == inlets->at->vertex ? 0 : vertex + 1, inlet,
			       outlet };
	return value ? vec_push(&estimator->shares, share) : NULL;
}

static struct perun_error *split(struct estimator *estimator, inlet_vec *inlets, int64_t whole)
{
	struct outlet *outlets = estimator->outlets.at;
	size_t count = estimator->outlets.count;
	/* The self cost of a lone function needs no new nodes, so it is always split. */
	uint32_t own = NONE;
	bool is_lone = true;
	for (uint32_t out = 0; out < count; out++) {
		own = outlets[out].arc == NONE ? out : own;
		is_lone &= outlets[out].vertex == inlets->at->vertex;
	}
	own = is_lone ? own : NONE;

	estimator->shares.count = 0;
	for (uint32_t in = 0; in < inlets->count; in++) {
		int64_t entering = inlets->at[in].value;
		for (uint32_t out = 0; out < count; out++) {
			int64_t value = portion(entering, outlets[out].value, whole);
			if (value < estimator->finest)
				break;
			TRY(add_share(estimator, inlets, in, out, out == own ? 0 : value));
		}
		if (own != NONE)
			TRY(add_share(estimator, inlets, in, own,
				      portion(entering, outlets[own].value, whole)));
	}
	vec_for_each(share, &estimator->shares) {
		inlets->at[share->inlet].value -= share->value;
		outlets[share->outlet].value -= share->value;
	}
	for (uint32_t in = 0, out = 0; in < inlets->count && out < count;) {
		int64_t value = MIN(inlets->at[in].value, outlets[out].value);
		TRY(add_share(estimator, inlets, in, out, value));
		inlets->at[in].value -= value;
		outlets[out].value -= value;
		in += !inlets->at[in].value;
		out += !outlets[out].value;
	}
	return vec_sort_by_key(&estimator->shares, share_key);
}

static struct perun_error *distribute(struct estimator *estimator, uint32_t component)
{
	SCOPED_VEC inlet_vec inlets = estimator->inlets[component];
	estimator->inlets[component] = (inlet_vec){ 0 };
	if (!inlets.count)
		return NULL;
	int64_t whole;
	TRY(list_outlets(estimator, component, &whole));
	TRY(vec_sort_by_key(&estimator->outlets, largest_first));
	TRY(order_inlets(&inlets));
	if (is_exhausted(estimator)) {
		estimator->merged += inlets.count - 1;
		inlets.count = 1;
		inlets.at->value = whole;
	}
	TRY(split(estimator, &inlets, whole));
	uint32_t current = NONE;
	vec_for_each(share, &estimator->shares) {
		uint32_t inlet = is_exhausted(estimator) ? 0 : share->inlet;
		estimator->merged += inlet != share->inlet;
		if (inlet != current)
			TRY(enter(estimator, inlets.at[inlet]));
		current = inlet;
		TRY(pour(estimator, &estimator->outlets.at[share->outlet], share->value));
	}
	return NULL;
}

static void load_self_costs(struct estimator *estimator, uint32_t metric)
{
	for (size_t i = 0; i < estimator->graph->vertices.count; i++)
		estimator->vertices[i].self = 0;
	vec_for_each(cost, &estimator->graph->metrics.at[metric].self)
		estimator->vertices[cost->place].self += cost->value;
}

static struct perun_error *estimate_metric(struct estimator *estimator, uint32_t metric,
					   bool is_first)
{
	const struct call_graph *graph = estimator->graph;
	estimator->metric = metric;
	estimator->steps = 0;
	load_self_costs(estimator, metric);
	int64_t total = 0;
	for (size_t i = 0; i < graph->vertices.count; i++)
		total += MAX(estimator->vertices[i].self, 0);
	estimator->finest = MAX(total / FINEST_SHARE, 1);

	for (size_t i = 0; i < graph->arcs.count; i++)
		estimator->arcs[i].flow = 0;
	vec_for_each(cost, &graph->metrics.at[metric].inclusive) {
		int64_t *flow = &estimator->arcs[cost->place].flow;
		if (__builtin_add_overflow(*flow, MAX(cost->value, 0), flow))
			*flow = INT64_MAX;
	}
	for (uint32_t component = 0; component < estimator->components.count; component++)
		TRY(balance(estimator, component));
	for (size_t i = 0; i < graph->arcs.count; i++) {
		struct arc_state *arc = &estimator->arcs[i];
		arc->flow_left = arc->flow;
		arc->weight = is_first ? arc->flow : arc->weight;
	}
	for (uint32_t component = estimator->components.count; component--;)
		TRY(distribute(estimator, component));
	return NULL;
}

/* Give a node to each function that no cost has reached, and place the calls that are left. */
static struct perun_error *place_calls(struct estimator *estimator)
{
	struct vertex_state *states = estimator->vertices;
	for (size_t i = estimator->graph->vertices.count; i--;) {
		uint32_t caller = estimator->components.members[i], node = PERUN_ROOT;
		if (!states[caller].home)
			TRY(descend(estimator, caller, &node));
		for_each_out(arc, estimator, caller) {
			uint32_t callee = estimator->graph->arcs.at[*arc].to;
			int64_t count = estimator->arcs[*arc].count_left;
			node = states[callee].home;
			if (!node || (count && !is_internal(estimator, *arc))) {
				node = states[caller].home;
				TRY(descend(estimator, callee, &node));
			}
			TRY(charge(estimator, estimator->calls, callee, node, count));
		}
	}
	return NULL;
}

/* These cannot flow. Differences of profiles have them, and so does memory that is freed. */
static struct perun_error *place_negative_costs(struct estimator *estimator, uint32_t metric)
{
	load_self_costs(estimator, metric);
	for (uint32_t i = 0; i < estimator->graph->vertices.count; i++)
		TRY(charge(estimator, metric, i, estimator->vertices[i].home,
			   MIN(estimator->vertices[i].self, 0)));
	return NULL;
}

struct perun_error *estimate_tree(struct call_graph *graph, uint32_t calls,
				  struct perun_builder *builder)
{
	SCOPED(estimator) estimator = { graph, builder, .calls = calls, .entry = NONE };
	TRY(components_find(graph, &estimator.components));
	TRY(ALLOCATE(estimator.vertices, graph->vertices.count));
	TRY(ALLOCATE(estimator.path, graph->vertices.count));
	TRY(ALLOCATE(estimator.arcs, graph->arcs.count));
	TRY(ALLOCATE(estimator.inlets, estimator.components.count));
	for (size_t i = 0; calls != NONE && i < graph->arcs.count; i++)
		estimator.arcs[i].count_left = graph->arcs.at[i].count;

	bool is_first = true;
	for (uint32_t metric = 0; metric < graph->metrics.count; metric++) {
		if (!graph->metrics.at[metric].self.count)
			continue;
		TRY(estimate_metric(&estimator, metric, is_first));
		is_first = false;
	}
	TRY(place_calls(&estimator));
	for (uint32_t metric = 0; metric < graph->metrics.count; metric++)
		TRY(place_negative_costs(&estimator, metric));
	return builder_loss(builder, "merged_contexts", estimator.merged,
			    "the call graph has too many paths, so %" PRIu64 " small contexts were "
			    "merged into larger ones; self costs are exact, inclusive ones are not",
			    estimator.merged);
}
