/*
 * A function's control flow, with its loops and its Ball-Larus numbering. The pass and the reader
 * both work these out, so a change to the results needs a new TALLY_VERSION.
 */
#pragma once

#include "base/vec.h"
#include "contrib/llvm/description.h"

enum {
	/** A block with more paths from it on is cut off from those before it. */
	MOST_ONWARD_PATHS = 1024
};

struct cfg_block {
	uint32_t first_edge, edge_count;
	uint32_t flags;

	/* Set by cfg_analyse(). */
	uint32_t first_arrival, arrival_count; /* of cfg.arrivals */
	uint32_t loop;			       /* the innermost, or NONE */
	bool is_header;
	bool is_cut;	     /* all paths to it end there */
	bool is_head;	     /* paths begin at it */
	uint64_t paths;	     /* from it on */
	uint64_t first_path; /* of a head */
};

struct cfg_edge {
	uint32_t from, to;
	bool is_counted;

	/* Set by cfg_analyse(). */
	bool is_back;
	uint64_t value; /* what it adds to a path's number */
};

struct cfg_loop {
	uint32_t header;
	uint32_t parent; /* an earlier loop, or NONE */
	uint32_t depth;
};

struct cfg {
	VEC(struct cfg_block) blocks;
	VEC(struct cfg_edge) edges; /* by their source */

	/* Set by cfg_analyse(). */
	VEC(uint32_t) arrivals; /* edges by their target */
	VEC(uint32_t) order;	/* blocks, such that only back edges lead to earlier ones */
	VEC(struct cfg_loop) loops;
	uint64_t path_count;
	VEC(uint32_t) heads; /* by their first path */
};

void cfg_release(struct cfg *cfg);

/** Fails if a block cannot be reached from the first. */
struct perun_error *cfg_analyse(struct cfg *cfg) MUST_CHECK;

#define for_each_departure(edge, cfg, block)                                \
	for (struct cfg_edge *edge = (cfg)->edges.at + (block)->first_edge; \
	     edge < (cfg)->edges.at + (block)->first_edge + (block)->edge_count; edge++)

static inline struct cfg_edge *cfg_arrival(const struct cfg *cfg, const struct cfg_block *block,
					   uint32_t index)
{
	return &cfg->edges.at[cfg->arrivals.at[block->first_arrival + index]];
}

static inline bool cfg_ends_path(const struct cfg *cfg, const struct cfg_edge *edge)
{
	return edge->is_back || cfg->blocks.at[edge->to].is_cut;
}

/** Whether @block is in @loop, at any depth. */
bool cfg_loop_holds(const struct cfg *cfg, uint32_t loop, uint32_t block);

static inline bool cfg_leads_outside(const struct cfg_block *block)
{
	return !block->edge_count || block->flags & BLOCK_MAY_LEAVE;
}
