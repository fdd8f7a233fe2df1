/*
 * The stored form of the tree. A function has few callees, so a node names its function by its
 * rank among them, most frequent first, which takes a bit or two where an id takes two bytes.
 */
#include "base/sort.h"
#include "db/transfer.h"

struct edge {
	uint32_t caller; /* 1 plus the function, or 0 for the root */
	uint32_t callee;
	uint32_t uses, rank; /* only while packing */
};
typedef VEC(struct edge) edge_vec;

/* Loading turns it into a struct node in place. */
struct stored_node {
	uint32_t rise; /* how many levels to go up from the node before, to reach the parent */
	uint32_t rank;
};
_Static_assert(sizeof(struct stored_node) == sizeof(struct node), "converted in place");

/* Leaves the number of each node's edge in its rank. */
static struct perun_error *find_edges(const node_vec *nodes, struct stored_node *stored,
				      edge_vec *edges)
{
	SCOPED(id_table) index = { 0 };
	for (uint32_t i = 1; i < nodes->count; i++) {
		struct node node = nodes->at[i];
		uint32_t caller = nodes->at[node.parent].function + 1;
		uint32_t hash = hash_pair(caller, node.function);
		uint32_t edge = id_table_find(&index, hash, id,
					      edges->at[id].caller == caller &&
						      edges->at[id].callee == node.function);
		if (edge == NONE) {
			edge = (uint32_t)edges->count;
			TRY(vec_push(edges, (struct edge){ caller, node.function, .rank = edge }));
			TRY(id_table_add(&index, hash, edge));
		}
		edges->at[edge].uses++;
		stored[i].rank = edge;
		for (uint32_t above = i - 1; above != node.parent; above = nodes->at[above].parent)
			stored[i].rise++;
	}
	return NULL;
}

static uint64_t edge_key(const void *element)
{
	const struct edge *edge = element;
	return (uint64_t)edge->caller << 32 | ~edge->uses;
}

static struct perun_error *rank_edges(edge_vec *edges, struct stored_node *stored, size_t count)
{
	AUTO_FREE uint32_t *rank_of = NULL;
	TRY(ALLOCATE(rank_of, edges->count));
	TRY(vec_sort_by_key(edges, edge_key));
	for (uint32_t i = 0, first = 0; i < edges->count; i++) {
		if (edges->at[i].caller != edges->at[first].caller)
			first = i;
		rank_of[edges->at[i].rank] = i - first;
	}
	for (size_t i = 1; i < count; i++)
		stored[i].rank = rank_of[stored[i].rank];
	return NULL;
}

struct open_node {
	uint32_t node, first_edge, edge_count;
};

static struct perun_error *restore_nodes(struct transfer *transfer, struct perun_profile *profile,
					 const edge_vec *edges)
{
	/* The edges of caller c are first_edge[c] up to first_edge[c + 1]. */
	AUTO_FREE uint32_t *first_edge = NULL;
	AUTO_FREE struct open_node *stack = NULL;
	TRY(ALLOCATE(first_edge, profile->functions.count + 2));
	TRY(ALLOCATE(stack, MIN(profile->nodes.count, MAX_DEPTH) + 1));
	/* Each node waits for a look-up here, so keep that small enough for the CPU's cache. */
	AUTO_FREE uint32_t *callees = NULL;
	TRY(ALLOCATE(callees, edges->count));
	for (size_t i = 0; i < edges->count; i++) {
		first_edge[edges->at[i].caller + 1]++;
		callees[i] = edges->at[i].callee;
	}
	for (size_t caller = 0; caller <= profile->functions.count; caller++)
		first_edge[caller + 1] += first_edge[caller];

	struct node *nodes = profile->nodes.at;
	uint32_t depth = 0, deepest = 0, i = 1;
	stack[0] = (struct open_node){ PERUN_ROOT, 0, first_edge[1] };
	for (; i < profile->nodes.count; i++) {
		struct stored_node stored = { nodes[i].parent, nodes[i].function };
		if (stored.rise > depth || depth - stored.rise == MAX_DEPTH)
			break;
		struct open_node parent = stack[depth -= stored.rise];
		if (stored.rank >= parent.edge_count)
			break;
		uint32_t function = callees[parent.first_edge + stored.rank];
		nodes[i] = (struct node){ parent.node, function };
		const uint32_t *range = &first_edge[function + 1];
		stack[++depth] = (struct open_node){ i, range[0], range[1] - range[0] };
		deepest = MAX(deepest, depth);
	}
	if (i != profile->nodes.count || i > INT32_MAX)
		return run_damaged(transfer->store, transfer->run, "node %u is out of place", i);
	nodes[PERUN_ROOT] = (struct node){ NONE, NONE };
	profile->depth = deepest;
	return NULL;
}

struct perun_error *transfer_tree(struct transfer *transfer, struct perun_profile *profile)
{
	SCOPED_VEC edge_vec edges = { 0 };
	SCOPED_VEC VEC(struct stored_node) packed = { 0 };
	if (transfer->packing) {
		TRY(vec_resize(&packed, profile->nodes.count));
		TRY(find_edges(&profile->nodes, packed.at, &edges));
		TRY(rank_edges(&edges, packed.at, packed.count));
	}
	TRY(transfer_stream(transfer, "edge", &edges));
	TRY(transfer_columns(transfer,
			     COLUMN(struct edge, caller, DELTA, profile->functions.count + 1),
			     COLUMN(struct edge, callee, PLAIN, profile->functions.count)));
	TRY(transfer->packing ? transfer_stream(transfer, "node", &packed)
			      : transfer_stream(transfer, "node", &profile->nodes));
	TRY(transfer_columns(transfer, COLUMN(struct stored_node, rise, PLAIN, NO_LIMIT),
			     COLUMN(struct stored_node, rank, PLAIN, NO_LIMIT)));
	return transfer->packing ? NULL : restore_nodes(transfer, profile, &edges);
}
