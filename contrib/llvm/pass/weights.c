/* A guess at which edges are hot, so that the work goes onto the others. */
#include "contrib/llvm/pass/pass.h"

#define TRIPS 8.0
#define RARELY 0.001

static bool is_unusual(LLVMBasicBlockRef block)
{
	return is_landing_pad(block) || LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block));
}

static double likelihood(const struct unit_function *function, const struct cfg_edge *edge)
{
	uint32_t loop = function->cfg.blocks.at[edge->from].loop;
	if (is_unusual(function->blocks.at[edge->to].ir))
		return RARELY;
	return loop == NONE || cfg_loop_holds(&function->cfg, loop, edge->to) ? 1 : 1 / TRIPS;
}

double *estimate_edges(const struct unit_function *function)
{
	const struct cfg *cfg = &function->cfg;
	double *weights;
	must(ALLOCATE(weights, cfg->edges.count));
	vec_for_each(id, &cfg->order) {
		const struct cfg_block *block = &cfg->blocks.at[*id];
		double runs = !*id, sum = 0;
		for (uint32_t i = 0; i < block->arrival_count; i++)
			runs += weights[cfg->arrivals.at[block->first_arrival + i]];
		runs = MIN(block->is_header ? runs * TRIPS : runs, 1e30);
		for_each_departure(edge, cfg, block)
			sum += weights[edge - cfg->edges.at] = likelihood(function, edge);
		for_each_departure(edge, cfg, block)
			weights[edge - cfg->edges.at] *= runs / sum;
	}
	return weights;
}
