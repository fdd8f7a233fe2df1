/*
 * Ball-Larus paths. A path's number is a register plus a constant that only the pass keeps. Each
 * block takes both from its hottest edge, so those edges are a spanning tree that has no code. The
 * other edges add the difference, and the constant ends up in the address of the counter.
 */
#include "contrib/llvm/pass/pass.h"

struct number {
	LLVMValueRef variable; /* may be NULL */
	uint64_t constant;
};

/* A path that ends in a block is counted at its top, before a call that may not return. */
static bool ends_at_top(const struct cfg *cfg, const struct cfg_block *block)
{
	return !block->edge_count ||
	       cfg->blocks.at[cfg->edges.at[block->first_edge].to].flags & BLOCK_RESUMES;
}

/* At other heads, the paths that end there tell how many have begun. */
void plan_paths(struct unit_function *function)
{
	struct cfg *cfg = &function->cfg;
	AUTO_FREE bool *may_abandon = NULL;
	must(ALLOCATE(may_abandon, cfg->blocks.count));
	uint64_t counters = cfg->path_count + 1;
	for (size_t i = cfg->order.count; i-- > 0;) {
		uint32_t id = cfg->order.at[i];
		struct cfg_block *block = &cfg->blocks.at[id];
		may_abandon[id] = block->flags & BLOCK_MAY_LEAVE && !ends_at_top(cfg, block);
		for_each_departure(edge, cfg, block)
			may_abandon[id] |= !cfg_ends_path(cfg, edge) && may_abandon[edge->to];
		if (may_abandon[id] && (!id || block->flags & BLOCK_RESUMES)) {
			block->flags |= BLOCK_COUNTED;
			counters++;
		}
	}
	if (counters > INT32_MAX)
		must(fail("%s has too many paths; use --count=blocks, or --skip it",
			  name_of(function->ir).at));
	function->described.counting = COUNT_PATHS;
	function->described.counter_count = (uint32_t)counters;
}

struct numbering {
	struct unit *unit;
	struct unit_function *function;
	double *weights;
	struct number *numbers; /* by block, at its top */
	LLVMValueRef *incoming; /* by block, for one phi */
	uint64_t first_counter; /* that of path 0 */
};

static struct number number_after(const struct numbering *numbering, const struct cfg_edge *edge)
{
	const struct cfg *cfg = &numbering->function->cfg;
	if (cfg_ends_path(cfg, edge))
		return (struct number){ NULL, cfg->blocks.at[edge->to].first_path };
	struct number before = numbering->numbers[edge->from];
	return (struct number){ before.variable, before.constant + edge->value };
}

/* A constant has to be put into the register anyway, so the tree prefers edges with a variable. */
static struct number hottest_arrival(const struct numbering *numbering,
				     const struct cfg_block *block)
{
	const struct cfg *cfg = &numbering->function->cfg;
	struct number best = { 0 };
	double most = -1;
	for (uint32_t i = 0; i < block->arrival_count; i++) {
		const struct cfg_edge *edge = cfg_arrival(cfg, block, i);
		struct number number = number_after(numbering, edge);
		double weight = numbering->weights[edge - cfg->edges.at];
		if (!number.variable != !best.variable ? number.variable != NULL : weight > most) {
			best = number;
			most = weight;
		}
	}
	return best;
}

static struct number number_at(const struct numbering *numbering, uint32_t id)
{
	struct unit *unit = numbering->unit;
	const struct unit_function *function = numbering->function;
	const struct cfg_block *block = &function->cfg.blocks.at[id];
	if (!id || block->is_cut)
		return (struct number){ NULL, block->first_path };
	struct number number = hottest_arrival(numbering, block);
	if (block->arrival_count == 1)
		return number;
	for (uint32_t i = 0; i < block->arrival_count; i++) {
		const struct cfg_edge *edge = cfg_arrival(&function->cfg, block, i);
		struct number own = number_after(numbering, edge);
		LLVMValueRef value = LLVMConstInt(unit->i64, own.constant - number.constant, false);
		build_before(unit, LLVMGetBasicBlockTerminator(function->blocks.at[edge->from].ir));
		if (own.variable)
			value = own.constant == number.constant
					? own.variable
					: LLVMBuildAdd(unit->builder, own.variable, value, "");
		numbering->incoming[edge->from] = value;
	}
	number.variable = add_phi(unit, function->blocks.at[id].ir, unit->i64);
	fill_phi(function, number.variable, numbering->incoming, LLVMConstInt(unit->i64, 0, false));
	return number;
}

void count_paths(struct unit *unit, struct unit_function *function)
{
	const struct cfg *cfg = &function->cfg;
	SCOPED_VEC increment_vec increments = { 0 };
	for (uint32_t id = 0; id < cfg->blocks.count; id++)
		if (cfg->blocks.at[id].flags & BLOCK_COUNTED)
			push(&increments, (struct increment){ NONE, id, NULL, increments.count });
	AUTO_FREE double *weights = estimate_edges(function);
	AUTO_FREE struct number *numbers = NULL;
	AUTO_FREE LLVMValueRef *incoming = NULL;
	must(ALLOCATE(numbers, cfg->blocks.count));
	must(ALLOCATE(incoming, cfg->blocks.count));
	struct numbering numbering = {
		unit, function, weights, numbers, incoming, increments.count
	};
	vec_for_each(id, &cfg->order) {
		const struct cfg_block *block = &cfg->blocks.at[*id];
		numbers[*id] = number_at(&numbering, *id);
		struct increment end = { NONE, *id, numbers[*id].variable,
					 numbering.first_counter + numbers[*id].constant };
		if (ends_at_top(cfg, block)) {
			push(&increments, end);
			continue;
		}
		for_each_departure(edge, cfg, block)
			if (cfg_ends_path(cfg, edge))
				push(&increments,
				     (struct increment){ (uint32_t)(edge - cfg->edges.at), *id,
							 end.index, end.offset + edge->value });
	}
	add_increments(unit, function, &increments);
}
