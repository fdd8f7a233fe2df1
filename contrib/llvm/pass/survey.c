/* A function as the optimiser has left it: its blocks, edges, work and loops. */
#include "contrib/llvm/pass/pass.h"

static bool is_tail_call(LLVMValueRef instruction)
{
	return instruction && LLVMIsACallInst(instruction) && LLVMIsTailCall(instruction);
}

static LLVMValueRef work_before(LLVMValueRef instruction)
{
	do
		instruction = LLVMGetPreviousInstruction(instruction);
	while (instruction && is_free(instruction));
	return instruction;
}

/* The back end would do this to make jumps of tail calls, but not once a counter is in the way. */
static void expose_tail_calls(LLVMValueRef function)
{
	for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
	     block = LLVMGetNextBasicBlock(block)) {
		LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
		if (LLVMGetInstructionOpcode(jump) != LLVMBr || LLVMGetNumSuccessors(jump) != 1 ||
		    !is_tail_call(work_before(jump)))
			continue;
		LLVMValueRef ret = LLVMGetBasicBlockTerminator(LLVMGetSuccessor(jump, 0));
		if (LLVMIsAReturnInst(ret) && !work_before(ret))
			shim_fold_return(ret, block);
	}
}

static bool may_return_twice(LLVMValueRef instruction)
{
	return LLVMIsACallInst(instruction) &&
	       (call_has(instruction, "returns_twice") ||
		span_is(callee_name(instruction), "fork") ||
		span_is(callee_name(instruction), "llvm.eh.sjlj.setjmp"));
}

/* A path's number is stale after the second return, so a new path has to begin there. */
static void split_after_setjmp(LLVMValueRef function)
{
	for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
	     block = LLVMGetNextBasicBlock(block)) {
		for_each_instruction(instruction, block) {
			if (may_return_twice(instruction) &&
			    !LLVMIsAReturnInst(LLVMGetNextInstruction(instruction))) {
				shim_split_after(instruction);
				break;
			}
		}
	}
}

static bool is_fixed_alloca(LLVMValueRef instruction)
{
	return LLVMIsAAllocaInst(instruction) && LLVMIsAConstant(LLVMGetOperand(instruction, 0));
}

static LLVMValueRef hoist_allocas(const struct unit *unit, LLVMValueRef function)
{
	LLVMValueRef start = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
	while (is_fixed_alloca(start))
		start = LLVMGetNextInstruction(start);
	for (LLVMValueRef at = start, next; at; at = next) {
		next = LLVMGetNextInstruction(at);
		if (is_fixed_alloca(at)) {
			LLVMInstructionRemoveFromParent(at);
			LLVMInsertIntoBuilder(build_before(unit, start), at);
		}
	}
	return start;
}

uint32_t block_id(const struct unit_function *function, LLVMBasicBlockRef block)
{
	return id_table_find(&function->block_index, hash_pair((uintptr_t)block, 0), id,
			     function->blocks.at[id].ir == block);
}

static uint32_t reach(struct unit_function *function, LLVMBasicBlockRef block)
{
	uint32_t id = block_id(function, block);
	if (id != NONE)
		return id;
	id = (uint32_t)function->blocks.count;
	must(id_table_add(&function->block_index, hash_pair((uintptr_t)block, 0), id));
	push(&function->blocks, (struct unit_block){ block });
	push(&function->cfg.blocks, (struct cfg_block){ 0 });
	return id;
}

static void add_edges(struct unit_function *function)
{
	struct cfg *cfg = &function->cfg;
	SCOPED_VEC VEC(uint32_t) last_source = { 0 }; /* by block, plus 1 */
	must(vec_resize(&last_source, LLVMCountBasicBlocks(function->ir)));
	reach(function, LLVMGetEntryBasicBlock(function->ir));
	for (uint32_t from = 0; from < function->blocks.count; from++) {
		LLVMValueRef jump = LLVMGetBasicBlockTerminator(function->blocks.at[from].ir);
		cfg->blocks.at[from].first_edge = (uint32_t)cfg->edges.count;
		for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
			uint32_t to = reach(function, LLVMGetSuccessor(jump, i));
			if (last_source.at[to] == from + 1)
				continue;
			last_source.at[to] = from + 1;
			push(&cfg->edges, (struct cfg_edge){ from, to });
			cfg->blocks.at[from].edge_count++;
			LLVMValueRef last = LLVMGetPreviousInstruction(jump);
			if (last && may_return_twice(last))
				cfg->blocks.at[to].flags |= BLOCK_RESUMES;
		}
	}
}

static bool may_leave(LLVMValueRef instruction)
{
	if (!is_call(instruction) || may_return_twice(instruction))
		return is_call(instruction);
	if (LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) ||
	    span_starts(callee_name(instruction), "llvm."))
		return call_has(instruction, "noreturn");
	return !call_has(instruction, "willreturn") || !call_has(instruction, "nounwind");
}

void survey_function(struct unit *unit, struct unit_function *function)
{
	expose_tail_calls(function->ir);
	function->start = hoist_allocas(unit, function->ir);
	split_after_setjmp(function->ir);
	add_edges(function);
	for (size_t i = 0; i < function->blocks.count; i++) {
		for_each_instruction(instruction, function->blocks.at[i].ir) {
			push(&function->instructions, instruction);
			if (may_leave(instruction))
				function->cfg.blocks.at[i].flags |= BLOCK_MAY_LEAVE;
		}
	}
	must(cfg_analyse(&function->cfg));
	describe_loops(unit, function);
	vec_for_each(block, &function->blocks)
		if (function->is_marked)
			tally_work(unit, function, block);

	struct span source;
	source.at = LLVMGetSourceFileName(unit->ir, &source.length);
	function->described.name = unit_text(unit, name_of(function->ir));
	if (is_static(function->ir))
		function->described.file = unit_text(unit, span_basename(source));
	function->described.place = unit_function_place(unit, function->ir);
}
