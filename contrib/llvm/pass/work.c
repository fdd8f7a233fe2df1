/* The classes of instructions. They cost nothing to count, as they follow from the blocks. */
#include "contrib/llvm/pass/pass.h"

static uint32_t lanes_in(LLVMTypeRef type)
{
	LLVMTypeKind kind = LLVMGetTypeKind(type);
	return kind == LLVMVectorTypeKind || kind == LLVMScalableVectorTypeKind
		       ? LLVMGetVectorSize(type)
		       : 1;
}

static bool is_real(LLVMTypeRef type)
{
	if (LLVMGetTypeKind(type) == LLVMVectorTypeKind ||
	    LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind)
		type = LLVMGetElementType(type);
	LLVMTypeKind kind = LLVMGetTypeKind(type);
	return (kind >= LLVMHalfTypeKind && kind <= LLVMPPC_FP128TypeKind) ||
	       kind == LLVMBFloatTypeKind;
}

static bool has_word(struct span name, const char *const *words)
{
	for (; *words; words++)
		if (memmem(name.at, name.length, *words, strlen(*words)))
			return true;
	return false;
}

static bool calls_intrinsic(LLVMValueRef instruction, const char *const *words)
{
	struct span name = callee_name(instruction);
	return span_starts(name, "llvm.") && has_word(name, words);
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The type that it reads from memory, or NULL. */
static LLVMTypeRef loaded_by(LLVMValueRef instruction)
{
	if (LLVMIsAAtomicCmpXchgInst(instruction) || LLVMIsAAtomicRMWInst(instruction))
		return LLVMTypeOf(LLVMGetOperand(instruction, 1));
	return LLVMIsALoadInst(instruction) ||
			       calls_intrinsic(instruction, WORDS(".masked.load", ".masked.gather",
								  ".masked.expandload"))
		       ? LLVMTypeOf(instruction)
		       : NULL;
}

static LLVMTypeRef stored_by(LLVMValueRef instruction)
{
	if (LLVMIsAAtomicCmpXchgInst(instruction) || LLVMIsAAtomicRMWInst(instruction))
		return LLVMTypeOf(LLVMGetOperand(instruction, 1));
	return LLVMIsAStoreInst(instruction) ||
			       calls_intrinsic(instruction,
					       WORDS(".masked.store", ".masked.scatter",
						     ".masked.compressstore"))
		       ? LLVMTypeOf(LLVMGetOperand(instruction, 0))
		       : NULL;
}

uint32_t lanes_of(LLVMValueRef instruction)
{
	LLVMTypeRef stored = stored_by(instruction);
	if (stored)
		return lanes_in(stored);
	return loaded_by(instruction) || LLVMIsABinaryOperator(instruction) || is_call(instruction)
		       ? lanes_in(LLVMTypeOf(instruction))
		       : 1;
}

/* For each lane of *@type. */
static uint32_t flop_of(LLVMValueRef instruction, LLVMTypeRef *type)
{
	*type = LLVMTypeOf(instruction);
	if (!is_real(*type))
		return 0;
	if (LLVMIsABinaryOperator(instruction))
		return 1;
	if (calls_intrinsic(instruction, WORDS(".reduce.fadd", ".reduce.fmul", ".reduce.fm"))) {
		*type = LLVMTypeOf(
			LLVMGetOperand(instruction, LLVMGetNumArgOperands(instruction) - 1));
		return 1;
	}
	if (calls_intrinsic(instruction, WORDS(".fmuladd.", ".fma.", ".vfmadd")))
		return 2;
	/* Unless errno is to be ignored, this stays a call until the back end. */
	return span_is(callee_name(instruction), "sqrt") ||
	       span_is(callee_name(instruction), "sqrtf") ||
	       calls_intrinsic(instruction,
			       WORDS("sqrt", ".min", ".max", ".fadd", ".fsub", ".fmul", ".fdiv",
				     ".frem", ".hadd", ".hsub", ".addsub", ".rcp"));
}

static enum work_kind width_class(const struct unit *unit, LLVMTypeRef type)
{
	uint64_t bits = LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(unit->ir), type);
	return lanes_in(type) == 1 ? WORK_FP_SCALAR
	       : bits <= 64	   ? WORK_FP_64
	       : bits <= 128	   ? WORK_FP_128
	       : bits <= 256	   ? WORK_FP_256
				   : WORK_FP_512;
}

static bool is_atomic(LLVMValueRef instruction)
{
	if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
		return LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
	return LLVMIsAAtomicCmpXchgInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
	       LLVMIsAFenceInst(instruction);
}

static uint64_t bytes_in(const struct unit *unit, LLVMTypeRef type)
{
	return type && LLVMGetTypeKind(type) != LLVMScalableVectorTypeKind
		       ? LLVMStoreSizeOfType(LLVMGetModuleDataLayout(unit->ir), type)
		       : 0;
}

/* A length that is known only at run time counts as 0. */
static uint64_t bytes_copied(LLVMValueRef instruction)
{
	if (!LLVMIsAMemIntrinsic(instruction) ||
	    !LLVMIsAConstantInt(LLVMGetOperand(instruction, 2)))
		return 0;
	return LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 2)) *
	       (LLVMIsAMemSetInst(instruction) ? 1 : 2);
}

static void classify(const struct unit *unit, LLVMValueRef instruction, uint64_t *amounts)
{
	LLVMTypeRef loaded = loaded_by(instruction), stored = stored_by(instruction), real;
	LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
	uint32_t flop = flop_of(instruction, &real), chosen = unit->choices.primitives;
	amounts[WORK_INSTRUCTIONS]++;
	amounts[WORK_FLOP] += flop * lanes_in(real);
	amounts[WORK_BYTES] +=
		bytes_in(unit, loaded) + bytes_in(unit, stored) + bytes_copied(instruction);
	amounts[WORK_LOADS] += chosen & BIT(PRIMITIVE_LOADS) && loaded;
	amounts[WORK_STORES] += chosen & BIT(PRIMITIVE_STORES) && stored;
	amounts[WORK_ATOMICS] += chosen & BIT(PRIMITIVE_ATOMICS) && is_atomic(instruction);
	amounts[WORK_BRANCHES] += chosen & BIT(PRIMITIVE_BRANCHES) &&
				  (opcode == LLVMSwitch || opcode == LLVMIndirectBr ||
				   (opcode == LLVMBr && LLVMGetNumSuccessors(instruction) > 1));
	if (flop && chosen & BIT(PRIMITIVE_FP))
		amounts[width_class(unit, real)]++;
	for (size_t i = 0; i < unit->choices.opcodes.count; i++)
		amounts[WORK_OPCODE + i] += opcode == unit->choices.opcodes.at[i];
}

static void flush(struct unit_function *function, uint32_t place, uint64_t *amounts)
{
	enum {
		MOST_PIECES = 256
	};
	for (uint32_t kind = 0; kind < WORK_KINDS; kind++) {
		for (int piece = 0; amounts[kind] && piece < MOST_PIECES; piece++) {
			uint32_t amount = (uint32_t)MIN(amounts[kind], MAX_WORK_AMOUNT);
			push(&function->work, (struct described_work){ place, kind, amount });
			amounts[kind] -= amount;
		}
		amounts[kind] = 0;
	}
}

void tally_work(struct unit *unit, struct unit_function *function, struct unit_block *block)
{
	uint64_t amounts[WORK_KINDS] = { 0 };
	size_t first = function->work.count;
	uint32_t place = 0;
	for_each_instruction(instruction, block->ir) {
		if (is_free(instruction))
			continue;
		/* What has no line of its own goes with its neighbours. */
		uint32_t own = unit_place(unit, LLVMInstructionGetDebugLoc(instruction));
		if (own && place && own != place)
			flush(function, place, amounts);
		place = own ? own : place;
		classify(unit, instruction, amounts);
	}
	flush(function, place, amounts);
	block->work_count = (uint32_t)(function->work.count - first);
}
