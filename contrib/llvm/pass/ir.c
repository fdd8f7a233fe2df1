#include "contrib/llvm/pass/pass.h"

struct span name_of(LLVMValueRef value)
{
	struct span name;
	name.at = LLVMGetValueName2(value, &name.length);
	/* The mark of a name that was given with asm(). */
	span_drop_prefix(&name, "\1");
	return name;
}

bool is_call(LLVMValueRef instruction)
{
	return LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction);
}

LLVMValueRef callee_of(LLVMValueRef instruction)
{
	return is_call(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}

struct span callee_name(LLVMValueRef instruction)
{
	LLVMValueRef callee = callee_of(instruction);
	return callee ? name_of(callee) : span_of("");
}

static unsigned attribute_kind(const char *name)
{
	return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

bool function_has(LLVMValueRef function, const char *attribute)
{
	return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
					   attribute_kind(attribute));
}

bool call_has(LLVMValueRef call, const char *attribute)
{
	return LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
					    attribute_kind(attribute)) ||
	       (callee_of(call) && function_has(callee_of(call), attribute));
}

void add_attribute(const struct unit *unit, LLVMValueRef function, const char *attribute)
{
	LLVMAddAttributeAtIndex(
		function, LLVMAttributeFunctionIndex,
		LLVMCreateEnumAttribute(unit->context, attribute_kind(attribute), 0));
}

bool is_static(LLVMValueRef function)
{
	return LLVMGetLinkage(function) == LLVMInternalLinkage ||
	       LLVMGetLinkage(function) == LLVMPrivateLinkage;
}

bool is_free(LLVMValueRef instruction)
{
	static const char *const notes[] = {
		"dbg.", "lifetime.", "assume", "invariant.", "sideeffect", "experimental.noalias",
	};
	struct span name = callee_name(instruction);
	if (span_drop_prefix(&name, "llvm."))
		for (size_t i = 0; i < COUNT_OF(notes); i++)
			if (span_starts(name, notes[i]))
				return true;
	return LLVMIsAPHINode(instruction);
}

LLVMValueRef top_of(LLVMBasicBlockRef block)
{
	LLVMValueRef at = LLVMGetFirstInstruction(block);
	while (LLVMIsAPHINode(at) || LLVMIsALandingPadInst(at))
		at = LLVMGetNextInstruction(at);
	return at;
}

bool is_landing_pad(LLVMBasicBlockRef block)
{
	LLVMValueRef last = LLVMGetPreviousInstruction(top_of(block));
	return last && LLVMIsALandingPadInst(last);
}

LLVMBuilderRef build_before(const struct unit *unit, LLVMValueRef instruction)
{
	LLVMPositionBuilderBefore(unit->builder, instruction);
	LLVMSetCurrentDebugLocation2(unit->builder, LLVMInstructionGetDebugLoc(instruction));
	return unit->builder;
}

LLVMBuilderRef build_at_end(const struct unit *unit, LLVMBasicBlockRef block)
{
	LLVMPositionBuilderAtEnd(unit->builder, block);
	LLVMSetCurrentDebugLocation2(unit->builder, NULL);
	return unit->builder;
}

LLVMValueRef add_phi(const struct unit *unit, LLVMBasicBlockRef block, LLVMTypeRef type)
{
#if LLVM_VERSION_MAJOR >= 19
	LLVMPositionBuilderBeforeInstrAndDbgRecords(unit->builder, LLVMGetFirstInstruction(block));
#else
	LLVMPositionBuilderBefore(unit->builder, LLVMGetFirstInstruction(block));
#endif
	LLVMSetCurrentDebugLocation2(unit->builder, NULL);
	return LLVMBuildPhi(unit->builder, type, "");
}

LLVMValueRef call_runtime(const struct unit *unit, const char *name, LLVMTypeRef result,
			  LLVMValueRef *arguments, unsigned count)
{
	SCOPED_VEC VEC(LLVMTypeRef) types = { 0 };
	for (unsigned i = 0; i < count; i++)
		push(&types, LLVMTypeOf(arguments[i]));
	LLVMTypeRef type = LLVMFunctionType(result, types.at, count, false);
	LLVMValueRef function = LLVMGetNamedFunction(unit->ir, name);
	if (!function) {
		function = LLVMAddFunction(unit->ir, name, type);
		add_attribute(unit, function, "nounwind");
		add_attribute(unit, function, "nonlazybind");
	}
	return LLVMBuildCall2(unit->builder, type, function, arguments, count, "");
}

LLVMValueRef unsanitized(const struct unit *unit, LLVMValueRef access)
{
	static const char kind[] = "nosanitize";
	LLVMSetMetadata(
		access, LLVMGetMDKindIDInContext(unit->context, kind, sizeof(kind) - 1),
		LLVMMetadataAsValue(unit->context, LLVMMDNodeInContext2(unit->context, NULL, 0)));
	return access;
}
