#include "contrib/llvm/pass/shim.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace
{
struct Perun : PassInfoMixin<Perun> {
	PreservedAnalyses run(Module &module, ModuleAnalysisManager &)
	{
		instrument_module(wrap(&module));
		return PreservedAnalyses::none();
	}
	static bool isRequired()
	{
		return true;
	}
};
} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "perun", PERUN_VERSION, [](PassBuilder &builder) {
			builder.registerOptimizerLastEPCallback(
				[](ModulePassManager &passes, auto...) {
					passes.addPass(Perun());
				});
		} };
}

bool shim_is_must_tail(LLVMValueRef call)
{
	return unwrap<CallInst>(call)->isMustTailCall();
}

LLVMBasicBlockRef shim_split_edge(LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
	return wrap(SplitCriticalEdge(unwrap(from), unwrap(to),
				      CriticalEdgeSplittingOptions().setMergeIdenticalEdges()));
}

LLVMBasicBlockRef shim_split_after(LLVMValueRef instruction)
{
	Instruction *last = unwrap<Instruction>(instruction);
	return wrap(last->getParent()->splitBasicBlock(last->getNextNode()));
}

void shim_fold_return(LLVMValueRef ret, LLVMBasicBlockRef block)
{
	ReturnInst *original = unwrap<ReturnInst>(ret);
	FoldReturnIntoUncondBranch(original, original->getParent(), unwrap(block));
}
