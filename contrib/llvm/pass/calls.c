/* The primitive "calls": a function tells the runtime when it begins, goes on and ends. */
#include "contrib/llvm/pass/pass.h"

enum {
	MOST_FOLLOWED = 64
};

/* The tail call whose result @ret returns, or NULL. */
static LLVMValueRef tail_call_before(LLVMValueRef ret)
{
	LLVMValueRef call = LLVMIsAReturnInst(ret) ? LLVMGetPreviousInstruction(ret) : NULL;
	while (call && (is_free(call) || LLVMIsABitCastInst(call)))
		call = LLVMGetPreviousInstruction(call);
	return call && LLVMIsACallInst(call) && LLVMIsTailCall(call) ? call : NULL;
}

static void follow(value_vec *seen, LLVMValueRef callee)
{
	vec_for_each(known, seen)
		if (*known == callee)
			return;
	if (callee && seen->count < MOST_FOLLOWED)
		push(seen, callee);
}

/* Whether tail calls may lead back to @function, which would then need stack without end. */
static bool may_come_back(LLVMValueRef function, LLVMValueRef call)
{
	if (!callee_of(call))
		return LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function);
	SCOPED_VEC value_vec seen = { 0 };
	follow(&seen, callee_of(call));
	for (size_t i = 0; i < seen.count; i++) {
		if (seen.at[i] == function)
			return true;
		for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(seen.at[i]); block;
		     block = LLVMGetNextBasicBlock(block)) {
			LLVMValueRef next = tail_call_before(LLVMGetBasicBlockTerminator(block));
			follow(&seen, next ? callee_of(next) : NULL);
		}
	}
	return false;
}

/* The same for all calls from one frame, whatever the size of the callee's own. */
static LLVMValueRef return_slot(const struct unit *unit)
{
	static const char name[] = "llvm.addressofreturnaddress";
	LLVMTypeRef bytes = LLVMPointerType(LLVMInt8TypeInContext(unit->context), 0);
	LLVMValueRef intrinsic = LLVMGetIntrinsicDeclaration(
		unit->ir, LLVMLookupIntrinsicID(name, sizeof(name) - 1), &bytes, 1);
	return LLVMBuildCall2(unit->builder, LLVMGlobalGetValueType(intrinsic), intrinsic, NULL, 0,
			      "");
}

/* Gives the depth, by which the function later names its frame. */
static LLVMValueRef add_entry(struct unit *unit, struct unit_function *function)
{
	LLVMBuilderRef builder = build_before(unit, function->start);
	LLVMTypeRef results[] = { unit->i64, unit->pointer };
	LLVMValueRef arguments[] = {
		unit->module,
		LLVMConstInt(unit->i32, (uint64_t)(function - unit->functions.at), false),
		return_slot(unit),
	};
	LLVMValueRef entered = call_runtime(
		unit, "perun_llvm_enter",
		LLVMStructTypeInContext(unit->context, results, COUNT_OF(results), false),
		arguments, COUNT_OF(arguments));
	if (function->described.counting != COUNT_NOTHING)
		function->own_counters = LLVMBuildExtractValue(builder, entered, 1, "");
	return LLVMBuildExtractValue(builder, entered, 0, "");
}

static void tell_before(const struct unit *unit, LLVMValueRef instruction, const char *name,
			LLVMValueRef depth)
{
	build_before(unit, instruction);
	call_runtime(unit, name, unit->nothing, &depth, 1);
}

void trace_calls(struct unit *unit, struct unit_function *function)
{
	LLVMValueRef depth = add_entry(unit, function);
	vec_for_each(at, &function->instructions) {
		LLVMValueRef instruction = *at, call = tail_call_before(instruction);
		if (call && (shim_is_must_tail(call) || may_come_back(function->ir, call)))
			tell_before(unit, call, "perun_llvm_leave", depth);
		else if (LLVMIsAReturnInst(instruction) || LLVMIsAResumeInst(instruction))
			tell_before(unit, instruction, "perun_llvm_leave", depth);
	}
	for (size_t id = 0; id < function->blocks.count; id++) {
		LLVMBasicBlockRef block = function->blocks.at[id].ir;
		if (is_landing_pad(block) || function->cfg.blocks.at[id].flags & BLOCK_RESUMES)
			tell_before(unit, top_of(block), "perun_llvm_resume", depth);
	}
}
