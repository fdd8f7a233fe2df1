#include "contrib/llvm/flow.h"

/* A block in the depth-first search. */
struct visit {
	uint32_t first, last; /* the preorder numbers of itself and its last descendant; from 1 */
	uint32_t parent, next_edge;
	uint32_t leader; /* towards the header of the outermost loop so far that holds it */
};

void cfg_release(struct cfg *cfg)
{
	vec_release(&cfg->blocks);
	vec_release(&cfg->edges);
	vec_release(&cfg->arrivals);
	vec_release(&cfg->order);
	vec_release(&cfg->loops);
	vec_release(&cfg->heads);
}

static struct perun_error *index_arrivals(struct cfg *cfg)
{
	TRY(vec_resize(&cfg->arrivals, cfg->edges.count));
	vec_for_each(edge, &cfg->edges)
		cfg->blocks.at[edge->to].arrival_count++;
	uint32_t next = 0;
	vec_for_each(block, &cfg->blocks) {
		block->first_arrival = next;
		next += block->arrival_count;
		block->arrival_count = 0;
		block->loop = NONE;
	}
	for (uint32_t i = 0; i < cfg->edges.count; i++) {
		struct cfg_block *to = &cfg->blocks.at[cfg->edges.at[i].to];
		cfg->arrivals.at[to->first_arrival + to->arrival_count++] = i;
	}
	return NULL;
}

static struct perun_error *search(struct cfg *cfg, struct visit *visits)
{
	size_t unplaced = cfg->blocks.count;
	uint32_t seen = 1;
	TRY(vec_resize(&cfg->order, unplaced));
	visits[0] = (struct visit){ .first = 1, .parent = NONE };
	for (uint32_t at = 0; at != NONE;) {
		const struct cfg_block *block = &cfg->blocks.at[at];
		if (visits[at].next_edge == block->edge_count) {
			visits[at].last = seen;
			cfg->order.at[--unplaced] = at;
			at = visits[at].parent;
			continue;
		}
		struct cfg_edge *edge = &cfg->edges.at[block->first_edge + visits[at].next_edge++];
		if (!visits[edge->to].first) {
			visits[edge->to] =
				(struct visit){ .first = ++seen, .parent = at, .leader = edge->to };
			at = edge->to;
		} else if (!visits[edge->to].last) {
			edge->is_back = cfg->blocks.at[edge->to].is_header = true;
		}
	}
	return unplaced ? fail("a block cannot be reached") : NULL;
}

static uint32_t leader_of(struct visit *visits, uint32_t block)
{
	while (visits[block].leader != block)
		block = visits[block].leader = visits[visits[block].leader].leader;
	return block;
}

/* Its blocks are the header's descendants that lead back to it. Inner loops are known already. */
static struct perun_error *gather_loop(struct cfg *cfg, struct visit *visits, uint32_t loop)
{
	uint32_t header = cfg->loops.at[loop].header;
	SCOPED_VEC VEC(uint32_t) pending = { 0 };
	cfg->blocks.at[header].loop = loop;
	TRY(vec_push(&pending, header));
	while (pending.count) {
		const struct cfg_block *block = &cfg->blocks.at[pending.at[--pending.count]];
		for (uint32_t i = 0; i < block->arrival_count; i++) {
			uint32_t from = leader_of(visits, cfg_arrival(cfg, block, i)->from);
			if (visits[from].first <= visits[header].first ||
			    visits[from].first > visits[header].last)
				continue;
			visits[from].leader = header;
			if (cfg->blocks.at[from].is_header)
				cfg->loops.at[cfg->blocks.at[from].loop].parent = loop;
			else
				cfg->blocks.at[from].loop = loop;
			TRY(vec_push(&pending, from));
		}
	}
	return NULL;
}

static struct perun_error *find_loops(struct cfg *cfg, struct visit *visits)
{
	vec_for_each(block, &cfg->order)
		if (cfg->blocks.at[*block].is_header)
			TRY(vec_push(&cfg->loops, (struct cfg_loop){ *block, NONE, 1 }));
	for (size_t i = cfg->loops.count; i-- > 0;)
		TRY(gather_loop(cfg, visits, (uint32_t)i));
	vec_for_each(loop, &cfg->loops)
		if (loop->parent != NONE)
			loop->depth = cfg->loops.at[loop->parent].depth + 1;
	return NULL;
}

static struct perun_error *number_paths(struct cfg *cfg)
{
	for (size_t i = cfg->order.count; i-- > 0;) {
		struct cfg_block *block = &cfg->blocks.at[cfg->order.at[i]];
		for_each_departure(edge, cfg, block) {
			edge->value = block->paths;
			block->paths +=
				cfg_ends_path(cfg, edge) ? 1 : cfg->blocks.at[edge->to].paths;
		}
		block->paths = MAX(block->paths, 1);
		block->is_cut = block->paths > MOST_ONWARD_PATHS || block->flags & BLOCK_RESUMES;
		block->is_head = !i || block->is_cut || block->is_header;
	}
	vec_for_each(id, &cfg->order) {
		struct cfg_block *block = &cfg->blocks.at[*id];
		if (!block->is_head)
			continue;
		block->first_path = cfg->path_count;
		cfg->path_count += block->paths;
		TRY(vec_push(&cfg->heads, *id));
	}
	return NULL;
}

struct perun_error *cfg_analyse(struct cfg *cfg)
{
	AUTO_FREE struct visit *visits = NULL;
	if (!cfg->blocks.count)
		return fail("a function has no block");
	TRY(ALLOCATE(visits, cfg->blocks.count));
	TRY(index_arrivals(cfg));
	TRY(search(cfg, visits));
	TRY(find_loops(cfg, visits));
	return number_paths(cfg);
}

bool cfg_loop_holds(const struct cfg *cfg, uint32_t loop, uint32_t block)
{
	uint32_t inner = cfg->blocks.at[block].loop;
	while (inner != NONE && inner > loop)
		inner = cfg->loops.at[inner].parent;
	return inner == loop;
}
