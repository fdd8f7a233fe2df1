/* From a function's counters to the count of each block and edge. */
#include "contrib/llvm/read/reader.h"

struct perun_error *flow_counts_init(struct flow_counts *counts, const struct cfg *cfg)
{
	TRY(ALLOCATE(counts->blocks, cfg->blocks.count));
	return ALLOCATE(counts->edges, cfg->edges.count);
}

void flow_counts_release(struct flow_counts *counts)
{
	free(counts->blocks);
	free(counts->edges);
}

/* A block, while the edges that have no counter are worked out. */
struct balance {
	int64_t surplus; /* what is known to come in, less what is known to go out */
	uint32_t unknown_count;
	uint32_t unknown_edges; /* their xor, which is the last one when one is left */
};

static void settle(struct tally_reader *reader, struct balance *balances,
		   const struct cfg_edge *edge, int64_t count)
{
	tally_add(reader, &balances[edge->to].surplus, count);
	tally_add(reader, &balances[edge->from].surplus, tally_times(reader, count, -1));
}

/* Those edges are a tree, so it is worked off from its leaves. Its root is the outside. */
static void solve(struct tally_reader *reader, const struct cfg *cfg, struct balance *balances,
		  int64_t *edges)
{
	for (uint32_t first = 0; first < cfg->blocks.count; first++) {
		for (uint32_t at = first;
		     balances[at].unknown_count == 1 && !cfg_leads_outside(&cfg->blocks.at[at]);) {
			uint32_t id = balances[at].unknown_edges;
			const struct cfg_edge *edge = &cfg->edges.at[id];
			edges[id] = tally_times(reader, balances[at].surplus,
						edge->from == at ? 1 : -1);
			settle(reader, balances, edge, edges[id]);
			balances[at].unknown_count = 0;
			at = edge->from == at ? edge->to : edge->from;
			balances[at].unknown_count--;
			balances[at].unknown_edges ^= id;
		}
	}
}

static struct perun_error *derive_from_edges(struct tally_reader *reader, const struct cfg *cfg,
					     const struct hit *hit, const struct hit *end,
					     struct derived *ret)
{
	AUTO_FREE struct balance *balances = NULL;
	int64_t *edges = ret->counts.edges;
	TRY(ALLOCATE(balances, cfg->blocks.count));
	if (hit < end && !hit->index)
		balances[0].surplus = ret->calls = hit++->count;
	for (uint32_t id = 0, counter = 0; id < cfg->edges.count; id++) {
		const struct cfg_edge *edge = &cfg->edges.at[id];
		if (!edge->is_counted) {
			balances[edge->from].unknown_count++;
			balances[edge->from].unknown_edges ^= id;
			balances[edge->to].unknown_count++;
			balances[edge->to].unknown_edges ^= id;
		} else if (++counter, hit < end && hit->index == counter) {
			settle(reader, balances, edge, edges[id] = hit++->count);
		}
	}
	solve(reader, cfg, balances, edges);
	ret->counts.blocks[0] = ret->calls;
	for (uint32_t id = 0; id < cfg->edges.count; id++) {
		/* A thread that was stopped between two counters leaves a count off by one. */
		edges[id] = MAX(edges[id], 0);
		tally_add(reader, &ret->counts.blocks[cfg->edges.at[id].to], edges[id]);
	}
	return NULL;
}

struct path_walk path_start(const struct cfg *cfg, uint64_t number)
{
	size_t low = 0;
	for (size_t high = cfg->heads.count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;
		if (cfg->blocks.at[cfg->heads.at[middle]].first_path <= number)
			low = middle;
		else
			high = middle;
	}
	uint32_t head = cfg->heads.at[low];
	return (struct path_walk){ head, NULL, number - cfg->blocks.at[head].first_path };
}

void path_step(const struct cfg *cfg, struct path_walk *walk)
{
	const struct cfg_block *block = &cfg->blocks.at[walk->block];
	walk->block = NONE;
	walk->edge = NULL;
	if (!block->edge_count)
		return;
	struct {
		const struct cfg_edge *at;
		size_t count;
	} departures = { &cfg->edges.at[block->first_edge], block->edge_count };
	walk->edge = &departures.at[vec_upper_bound(&departures, value, walk->rest) - 1];
	walk->rest -= walk->edge->value;
	if (!cfg_ends_path(cfg, walk->edge))
		walk->block = walk->edge->to;
}

struct head_counts {
	int64_t begun, finished;
};

static void follow_path(struct tally_reader *reader, const struct cfg *cfg, struct hit path,
			struct head_counts *heads, struct flow_counts *counts)
{
	struct path_walk walk = path_start(cfg, path.index);
	tally_add(reader, &heads[walk.block].finished, path.count);
	while (walk.block != NONE) {
		tally_add(reader, &counts->blocks[walk.block], path.count);
		path_step(cfg, &walk);
		if (walk.edge)
			tally_add(reader, &counts->edges[walk.edge - cfg->edges.at], path.count);
	}
	if (walk.edge)
		tally_add(reader, &heads[walk.edge->to].begun, path.count);
}

static struct perun_error *derive_from_paths(struct tally_reader *reader,
					     struct tally_function *function, const struct hit *hit,
					     const struct hit *end, struct derived *ret)
{
	const struct cfg *cfg = &function->cfg;
	AUTO_FREE struct head_counts *heads = NULL;
	TRY(ALLOCATE(heads, cfg->blocks.count));
	for (const struct hit *at = hit; at < end; at++) {
		struct hit path = { at->index - function->first_path_counter, at->count };
		if (at->index < function->first_path_counter || path.index >= cfg->path_count)
			continue;
		follow_path(reader, cfg, path, heads, &ret->counts);
		TRY(vec_push(&function->paths, path));
	}
	for (uint32_t id = 0, counter = 0; id < cfg->blocks.count && !reader->has_overflowed;
	     id++) {
		uint32_t flags = cfg->blocks.at[id].flags;
		if (flags & BLOCK_COUNTED) {
			heads[id].begun = hit < end && hit->index == counter ? hit++->count : 0;
			counter++;
		} else if (!id || flags & BLOCK_RESUMES) {
			heads[id].begun = heads[id].finished;
		}
		int64_t open = heads[id].begun - heads[id].finished;
		tally_add(reader, open > 0 ? &ret->abandoned : &reader->inherited_paths,
			  open > 0 ? open : -open);
	}
	ret->calls = heads[0].begun;
	return NULL;
}

struct perun_error *derive_counts(struct tally_reader *reader, struct tally_function *function,
				  const struct hit *hits, size_t count, struct derived *ret)
{
	TRY(function_prepare(function));
	TRY(flow_counts_init(&ret->counts, &function->cfg));
	TRY(function->described->counting == COUNT_PATHS
		    ? derive_from_paths(reader, function, hits, hits + count, ret)
		    : derive_from_edges(reader, &function->cfg, hits, hits + count, ret));
	return reader->has_overflowed ? tally_overflow() : NULL;
}
