/*
 * The code that finds a thread's counters and adds to them. No other thread has them, so a plain
 * add is exact. A program keeps their address in a thread variable of each module. A library, which
 * may have only a few of those, looks it up in the runtime's table when a function is entered.
 */
#include "contrib/llvm/pass/pass.h"

struct counting_site {
	struct unit *unit;
	struct unit_function *function;
	LLVMValueRef counters; /* NULL to load the module's variable */
	uint64_t first;
};

static bool has_flag(const struct unit *unit, const char *name)
{
	return LLVMGetModuleFlag(unit->ir, name, strlen(name));
}

static bool is_for_library(const struct unit *unit)
{
	return has_flag(unit, "PIC Level") && !has_flag(unit, "PIE Level");
}

static LLVMValueRef load(const struct unit *unit, LLVMTypeRef type, LLVMValueRef address)
{
	return unsanitized(unit, LLVMBuildLoad2(unit->builder, type, address, ""));
}

/*
 * A fiber may go on in a thread that has not attached, so the variable must always point at room.
 * It starts at an odd address in some that all modules share, and that no one reads.
 */
static LLVMValueRef cached_counters(struct unit *unit)
{
	if (unit->cached_counters)
		return unit->cached_counters;
	LLVMTypeRef byte = LLVMInt8TypeInContext(unit->context),
		    type = LLVMArrayType(unit->i64, unit->counter_count + 1);
	LLVMValueRef nowhere = LLVMAddGlobal(unit->ir, type, "perun.nowhere"),
		     one = LLVMConstInt(unit->i64, 1, false);
	LLVMSetInitializer(nowhere, LLVMConstNull(type));
	LLVMSetLinkage(nowhere, LLVMCommonLinkage);
	LLVMSetVisibility(nowhere, LLVMHiddenVisibility);
	LLVMSetAlignment(nowhere, 8);
	LLVMValueRef odd =
		LLVMConstGEP2(byte, LLVMConstBitCast(nowhere, LLVMPointerType(byte, 0)), &one, 1);
	unit->cached_counters = LLVMAddGlobal(unit->ir, unit->pointer, "perun.counters");
	LLVMSetInitializer(unit->cached_counters, LLVMConstBitCast(odd, unit->pointer));
	LLVMSetLinkage(unit->cached_counters, LLVMInternalLinkage);
	LLVMSetThreadLocal(unit->cached_counters, true);
	return unit->cached_counters;
}

static LLVMValueRef is_unattached(const struct unit *unit, LLVMValueRef counters)
{
	if (is_for_library(unit))
		return LLVMBuildIsNull(unit->builder, counters, "");
	return LLVMBuildTrunc(unit->builder,
			      LLVMBuildPtrToInt(unit->builder, counters, unit->i64, ""),
			      LLVMInt1TypeInContext(unit->context), "");
}

static LLVMValueRef find_counters(struct unit *unit)
{
	static const char name[] = "perun_llvm_counters";
	if (!is_for_library(unit))
		return load(unit, unit->pointer, cached_counters(unit));
	LLVMTypeRef table_type = LLVMPointerType(unit->pointer, 0);
	LLVMValueRef table = LLVMGetNamedGlobal(unit->ir, name);
	if (!table) {
		table = LLVMAddGlobal(unit->ir, table_type, name);
		LLVMSetThreadLocalMode(table, LLVMInitialExecTLSModel);
	}
	LLVMValueRef slot =
		LLVMBuildZExt(unit->builder,
			      load(unit, unit->i32,
				   LLVMConstBitCast(unit->module, LLVMPointerType(unit->i32, 0))),
			      unit->i64, "");
	return load(unit, unit->pointer,
		    LLVMBuildInBoundsGEP2(unit->builder, unit->pointer,
					  load(unit, table_type, table), &slot, 1, ""));
}

/* It keeps its caller's registers, so that the rare call costs the usual entry nothing. */
static LLVMValueRef attach_function(struct unit *unit)
{
	if (unit->attach)
		return unit->attach;
	unit->attach = LLVMAddFunction(unit->ir, "perun.attach",
				       LLVMFunctionType(unit->nothing, NULL, 0, false));
	LLVMSetLinkage(unit->attach, LLVMInternalLinkage);
	LLVMSetFunctionCallConv(unit->attach, LLVMPreserveMostCallConv);
	add_attribute(unit, unit->attach, "cold");
	add_attribute(unit, unit->attach, "noinline");
	add_attribute(unit, unit->attach, "nounwind");
	LLVMBuilderRef builder =
		build_at_end(unit, LLVMAppendBasicBlockInContext(unit->context, unit->attach, ""));
	LLVMValueRef counters =
		call_runtime(unit, "perun_llvm_attach", unit->pointer, &unit->module, 1);
	if (!is_for_library(unit))
		unsanitized(unit, LLVMBuildStore(builder, counters, cached_counters(unit)));
	LLVMBuildRetVoid(builder);
	return unit->attach;
}

/* Whether only functions that have attached already can call it. */
static bool is_inner(const struct unit *unit, LLVMValueRef function)
{
	for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
		LLVMValueRef user = LLVMGetUser(use);
		if (LLVMIsABlockAddress(user))
			continue;
		if (callee_of(user) != function ||
		    use != LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1))
			return false;
		const struct unit_function *caller =
			unit_find(unit, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
		if (!caller || caller->described.counting == COUNT_NOTHING)
			return false;
	}
	return is_static(function);
}

/* Gives the counters, if they are to be kept at hand. */
static LLVMValueRef add_prologue(struct unit *unit, struct unit_function *function)
{
	if (!is_for_library(unit) && !unit->has_own_counters && is_inner(unit, function->ir))
		return NULL;
	LLVMValueRef attach = attach_function(unit);
	LLVMBasicBlockRef body = function->blocks.at[0].ir;
	LLVMBasicBlockRef blocks[] = {
		LLVMInsertBasicBlockInContext(unit->context, body, ""),
		LLVMAppendBasicBlockInContext(unit->context, function->ir, ""),
	};
	LLVMBuilderRef builder = build_at_end(unit, blocks[0]);
	for (LLVMValueRef alloca; LLVMIsAAllocaInst(alloca = LLVMGetFirstInstruction(body)) &&
				  alloca != function->start;) {
		LLVMInstructionRemoveFromParent(alloca);
		LLVMInsertIntoBuilder(builder, alloca);
	}
	LLVMValueRef counters[2] = { find_counters(unit) };
	LLVMBuildCondBr(builder, is_unattached(unit, counters[0]), blocks[1], body);

	build_at_end(unit, blocks[1]);
	LLVMValueRef call =
		LLVMBuildCall2(builder, LLVMGlobalGetValueType(attach), attach, NULL, 0, "");
	LLVMSetInstructionCallConv(call, LLVMPreserveMostCallConv);
	counters[1] = find_counters(unit);
	LLVMBuildBr(builder, body);
	LLVMValueRef phi = add_phi(unit, body, unit->pointer);
	LLVMAddIncoming(phi, counters, blocks, 2);
	return phi;
}

static void increment_before(const struct counting_site *site, LLVMValueRef instruction,
			     const struct increment *increment)
{
	struct unit *unit = site->unit;
	LLVMBuilderRef builder = build_before(unit, instruction);
	/* To load the address anew is cheaper than to keep a register for it. */
	bool is_at_hand = site->counters && (site->function->own_counters || is_for_library(unit) ||
					     LLVMGetInstructionParent(instruction) ==
						     site->function->blocks.at[0].ir);
	LLVMValueRef address = is_at_hand ? site->counters : find_counters(unit);
	LLVMValueRef index = increment->index,
		     offset = LLVMConstInt(unit->i64, site->first + increment->offset, false);
	if (index)
		address = LLVMBuildGEP2(builder, unit->i64, address, &index, 1, "");
	address = LLVMBuildGEP2(builder, unit->i64, address, &offset, 1, "");
	LLVMValueRef sum = LLVMBuildAdd(builder, load(unit, unit->i64, address),
					LLVMConstInt(unit->i64, 1, false), "");
	unsanitized(unit, LLVMBuildStore(builder, sum, address));
}

bool can_count_on(const struct unit_function *function, const struct cfg_edge *edge)
{
	if (function->cfg.blocks.at[edge->from].edge_count == 1 ||
	    function->cfg.blocks.at[edge->to].arrival_count == 1)
		return true;
	LLVMOpcode jump = LLVMGetInstructionOpcode(
		LLVMGetBasicBlockTerminator(function->blocks.at[edge->from].ir));
	return jump != LLVMIndirectBr && jump != LLVMCallBr &&
	       !is_landing_pad(function->blocks.at[edge->to].ir);
}

/* Where edges can take no code, their target counts for them, by a phi of their counters. */
static void count_in_target(const struct counting_site *site, uint32_t block,
			    const struct increment *const *by_edge)
{
	struct unit *unit = site->unit;
	const struct unit_function *function = site->function;
	const struct cfg *cfg = &function->cfg;
	LLVMBasicBlockRef target = function->blocks.at[block].ir;
	LLVMValueRef phi = add_phi(unit, target, unit->i64);
	AUTO_FREE LLVMValueRef *indices = NULL;
	must(ALLOCATE(indices, function->blocks.count));
	for (uint32_t i = 0; i < cfg->blocks.at[block].arrival_count; i++) {
		const struct cfg_edge *edge = cfg_arrival(cfg, &cfg->blocks.at[block], i);
		const struct increment *increment = by_edge[edge - cfg->edges.at];
		if (!increment)
			continue;
		LLVMValueRef index = LLVMConstInt(unit->i64, increment->offset, false);
		build_before(unit, LLVMGetBasicBlockTerminator(function->blocks.at[edge->from].ir));
		indices[edge->from] =
			increment->index ? LLVMBuildAdd(unit->builder, increment->index, index, "")
					 : index;
	}
	fill_phi(function, phi, indices,
		 LLVMConstInt(unit->i64, function->described.counter_count - 1, false));
	increment_before(site, top_of(target), &(struct increment){ .index = phi });
}

static LLVMValueRef top_of_block(const struct unit_function *function, uint32_t block)
{
	return block ? top_of(function->blocks.at[block].ir) : function->start;
}

static LLVMValueRef place_on_edge(const struct unit_function *function, const struct cfg_edge *edge)
{
	LLVMBasicBlockRef from = function->blocks.at[edge->from].ir,
			  to = function->blocks.at[edge->to].ir;
	if (function->cfg.blocks.at[edge->from].edge_count == 1)
		return LLVMGetBasicBlockTerminator(from);
	return top_of(function->cfg.blocks.at[edge->to].arrival_count == 1
			      ? to
			      : shim_split_edge(from, to));
}

void add_increments(struct unit *unit, struct unit_function *function,
		    const increment_vec *increments)
{
	const struct cfg *cfg = &function->cfg;
	struct counting_site site = { unit, function, function->own_counters, 0 };
	if (!site.counters) {
		site.counters = add_prologue(unit, function);
		site.first = function->described.first_counter;
	}
	AUTO_FREE const struct increment **by_edge = NULL;
	AUTO_FREE bool *counts_arrivals = NULL;
	must(ALLOCATE(by_edge, cfg->edges.count));
	must(ALLOCATE(counts_arrivals, cfg->blocks.count));
	vec_for_each(increment, increments) {
		if (increment->edge == NONE)
			continue;
		const struct cfg_edge *edge = &cfg->edges.at[increment->edge];
		by_edge[increment->edge] = increment;
		counts_arrivals[edge->to] |= !can_count_on(function, edge);
	}
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		if (counts_arrivals[i])
			count_in_target(&site, i, by_edge);
	vec_for_each(increment, increments) {
		if (increment->edge == NONE)
			increment_before(&site, top_of_block(function, increment->block),
					 increment);
		else if (!counts_arrivals[cfg->edges.at[increment->edge].to])
			increment_before(&site,
					 place_on_edge(function, &cfg->edges.at[increment->edge]),
					 increment);
	}
}

void fill_phi(const struct unit_function *function, LLVMValueRef phi, LLVMValueRef *by_block,
	      LLVMValueRef otherwise)
{
	/* A switch has an entry for each of its cases, and a block that never runs has one too. */
	LLVMValueRef target = LLVMBasicBlockAsValue(LLVMGetInstructionParent(phi));
	for (LLVMUseRef use = LLVMGetFirstUse(target); use; use = LLVMGetNextUse(use)) {
		if (!LLVMIsAInstruction(LLVMGetUser(use)))
			continue;
		LLVMBasicBlockRef source = LLVMGetInstructionParent(LLVMGetUser(use));
		uint32_t id = block_id(function, source);
		LLVMAddIncoming(phi, id != NONE && by_block[id] ? &by_block[id] : &otherwise,
				&source, 1);
	}
}
