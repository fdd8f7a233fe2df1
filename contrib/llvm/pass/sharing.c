/* The primitive "sharing": writes that another thread could see, locks, and shared mappings. */
#include <sys/mman.h>

#include "contrib/llvm/pass/pass.h"

struct spot {
	struct unit *unit;
	struct unit_function *function;
	LLVMValueRef instruction;
};

static LLVMValueRef as_word(const struct unit *unit, LLVMValueRef value)
{
	return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind
		       ? LLVMBuildPtrToInt(unit->builder, value, unit->i64, "")
		       : LLVMBuildIntCast2(unit->builder, value, unit->i64, false, "");
}

/* Each of the runtime's functions takes the place and two words, and gives a word. */
static LLVMValueRef tell(const struct spot *spot, const char *name, LLVMValueRef first,
			 LLVMValueRef second)
{
	struct unit *unit = spot->unit;
	uint32_t place = unit_own_place(unit, LLVMInstructionGetDebugLoc(spot->instruction));
	LLVMValueRef arguments[] = {
		unit->module,
		LLVMConstInt(unit->i32, (uint64_t)(spot->function - unit->functions.at), false),
		LLVMConstInt(unit->i32, place ? place : spot->function->described.place, false),
		as_word(unit, first),
		as_word(unit, second),
	};
	return call_runtime(unit, name, unit->i64, arguments, COUNT_OF(arguments));
}

static bool is_derived_address(LLVMValueRef value)
{
	LLVMOpcode opcode = LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value)
						       : LLVMGetInstructionOpcode(value);
	return opcode == LLVMGetElementPtr || opcode == LLVMBitCast;
}

/* A function's variable is its own as long as it does nothing but load and store there. */
static bool stays_inside(LLVMValueRef variable)
{
	enum {
		MOST_USES = 1000
	};
	SCOPED_VEC value_vec addresses = { 0 };
	push(&addresses, variable);
	for (size_t i = 0, uses = 0; i < addresses.count; i++) {
		for (LLVMUseRef use = LLVMGetFirstUse(addresses.at[i]); use;
		     use = LLVMGetNextUse(use)) {
			LLVMValueRef user = LLVMGetUser(use);
			bool is_target = LLVMIsAStoreInst(user) &&
					 LLVMGetOperand(user, 0) != addresses.at[i];
			if (++uses > MOST_USES)
				return false;
			if (is_derived_address(user))
				push(&addresses, user);
			else if (!is_target && !LLVMIsALoadInst(user) &&
				 !span_starts(callee_name(user), "llvm."))
				return false;
		}
	}
	return true;
}

static bool may_be_shared(LLVMValueRef address)
{
	if (LLVMGetPointerAddressSpace(LLVMTypeOf(address)))
		return false;
	while (is_derived_address(address))
		address = LLVMGetOperand(address, 0);
	if (LLVMIsAGlobalVariable(address))
		return !LLVMIsThreadLocal(address);
	return LLVMIsAAllocaInst(address)
		       ? !stays_inside(address)
		       : !span_starts(callee_name(address), "llvm.threadlocal.address");
}

static void watch_write(const struct spot *spot)
{
	struct unit *unit = spot->unit;
	LLVMValueRef write = spot->instruction, size = NULL;
	bool is_store = LLVMIsAStoreInst(write);
	if (LLVMIsAMemIntrinsic(write)) {
		size = LLVMGetOperand(write, 2);
	} else if (is_store || LLVMIsAAtomicRMWInst(write) || LLVMIsAAtomicCmpXchgInst(write)) {
		LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(write, !is_store));
		if (LLVMGetTypeKind(type) != LLVMScalableVectorTypeKind)
			size = LLVMConstInt(
				unit->i64,
				LLVMStoreSizeOfType(LLVMGetModuleDataLayout(unit->ir), type),
				false);
	}
	if (!size || !may_be_shared(LLVMGetOperand(write, is_store)))
		return;
	build_before(unit, write);
	tell(spot, "perun_llvm_write", LLVMGetOperand(write, is_store), size);
}

static bool is_word(LLVMValueRef value)
{
	LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
	return kind == LLVMPointerTypeKind || kind == LLVMIntegerTypeKind;
}

/* Whether it calls one of @names, with at least so many arguments, as the C library declares it. */
static bool calls_one_of(LLVMValueRef call, unsigned arguments, const char *const *names)
{
	bool fits = span_is_among(callee_name(call), names) &&
		    LLVMGetNumArgOperands(call) >= arguments && is_word(call);
	for (unsigned i = 0; fits && i < arguments; i++)
		fits = is_word(LLVMGetOperand(call, i));
	return fits;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* False if nothing can go there that would run for this call alone. */
static bool build_after(const struct unit *unit, LLVMValueRef call)
{
	if (LLVMIsACallInst(call))
		return !shim_is_must_tail(call) && build_before(unit, LLVMGetNextInstruction(call));
	LLVMBasicBlockRef next = LLVMGetNormalDest(call);
	return !LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next))) &&
	       build_before(unit, top_of(next));
}

static void watch_call(const struct spot *spot)
{
	struct unit *unit = spot->unit;
	LLVMValueRef call = spot->instruction, zero = LLVMConstInt(unit->i64, 0, false);
	if (calls_one_of(call, 1,
			 NAMES("pthread_mutex_lock", "pthread_mutex_trylock",
			       "pthread_mutex_timedlock", "pthread_mutex_clocklock",
			       "pthread_rwlock_rdlock", "pthread_rwlock_wrlock",
			       "pthread_rwlock_tryrdlock", "pthread_rwlock_trywrlock",
			       "pthread_rwlock_timedrdlock", "pthread_rwlock_timedwrlock",
			       "pthread_rwlock_clockrdlock", "pthread_rwlock_clockwrlock",
			       "pthread_spin_lock", "pthread_spin_trylock", "mtx_lock",
			       "mtx_trylock", "mtx_timedlock"))) {
		build_before(unit, call);
		LLVMValueRef start =
			tell(spot, "perun_llvm_locking", LLVMGetOperand(call, 0), zero);
		if (build_after(unit, call))
			tell(spot, "perun_llvm_locked", start, zero);
	} else if (calls_one_of(call, 4, NAMES("mmap", "mmap64")) && build_after(unit, call)) {
		LLVMValueRef flag =
			LLVMBuildAnd(unit->builder, as_word(unit, LLVMGetOperand(call, 3)),
				     LLVMConstInt(unit->i64, MAP_SHARED, false), "");
		tell(spot, "perun_llvm_mapped", call,
		     LLVMBuildMul(unit->builder, flag, as_word(unit, LLVMGetOperand(call, 1)), ""));
	} else if (calls_one_of(call, 1, NAMES("shmat")) && build_after(unit, call)) {
		tell(spot, "perun_llvm_attached", call, LLVMGetOperand(call, 0));
	} else if (calls_one_of(call, 2, NAMES("munmap")) ||
		   calls_one_of(call, 1, NAMES("shmdt"))) {
		build_before(unit, call);
		tell(spot, "perun_llvm_unmapping", LLVMGetOperand(call, 0),
		     span_is(callee_name(call), "munmap") ? LLVMGetOperand(call, 1) : zero);
	}
}

void watch_sharing(struct unit *unit, struct unit_function *function)
{
	vec_for_each(instruction, &function->instructions) {
		struct spot spot = { unit, function, *instruction };
		watch_write(&spot);
		watch_call(&spot);
	}
}
