/*
 * How "perun cc" tells the pass what to do: in a file, open at the descriptor that the variable
 * names. Each choice is its letter, its value and a NUL. Without the variable, blocks are counted.
 */
#pragma once

#define CHOICES_VARIABLE "PERUN_LLVM_CHOICES"

enum choice {
	CHOICE_PRIMITIVES = 'p', /* their bits, in hex */
	CHOICE_OPCODE = 'o',
	CHOICE_ONLY = '+', /* a glob */
	CHOICE_SKIP = '-',
	CHOICE_LOOP = 'l', /* an id, in hex */
};

/** The instructions of LLVM that --opcodes can name: as in its text, and as in LLVMOpcode. */
/* clang-format off */
#define OPCODES(ROW)                                                                              \
	ROW(ret, Ret) ROW(br, Br) ROW(switch, Switch) ROW(indirectbr, IndirectBr)                  \
	ROW(invoke, Invoke) ROW(callbr, CallBr) ROW(resume, Resume) ROW(unreachable, Unreachable) \
	ROW(fneg, FNeg) ROW(add, Add) ROW(fadd, FAdd) ROW(sub, Sub) ROW(fsub, FSub) ROW(mul, Mul) \
	ROW(fmul, FMul) ROW(udiv, UDiv) ROW(sdiv, SDiv) ROW(fdiv, FDiv) ROW(urem, URem)           \
	ROW(srem, SRem) ROW(frem, FRem) ROW(shl, Shl) ROW(lshr, LShr) ROW(ashr, AShr)             \
	ROW(and, And) ROW(or, Or) ROW(xor, Xor) ROW(alloca, Alloca) ROW(load, Load)               \
	ROW(store, Store) ROW(getelementptr, GetElementPtr) ROW(fence, Fence)                     \
	ROW(cmpxchg, AtomicCmpXchg) ROW(atomicrmw, AtomicRMW) ROW(trunc, Trunc) ROW(zext, ZExt)   \
	ROW(sext, SExt) ROW(fptoui, FPToUI) ROW(fptosi, FPToSI) ROW(uitofp, UIToFP)               \
	ROW(sitofp, SIToFP) ROW(fptrunc, FPTrunc) ROW(fpext, FPExt) ROW(ptrtoint, PtrToInt)       \
	ROW(inttoptr, IntToPtr) ROW(bitcast, BitCast) ROW(addrspacecast, AddrSpaceCast)           \
	ROW(icmp, ICmp) ROW(fcmp, FCmp) ROW(call, Call) ROW(select, Select) ROW(va_arg, VAArg)    \
	ROW(extractelement, ExtractElement) ROW(insertelement, InsertElement)                     \
	ROW(shufflevector, ShuffleVector) ROW(extractvalue, ExtractValue)                         \
	ROW(insertvalue, InsertValue) ROW(freeze, Freeze) ROW(landingpad, LandingPad)
/* clang-format on */
