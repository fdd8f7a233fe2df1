/* Between C and C++: the pass itself, and the few things that LLVM-C cannot do. */
#pragma once

#include <llvm-c/Types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

void instrument_module(LLVMModuleRef module);

/** Whether the call has to become a jump. */
bool shim_is_must_tail(LLVMValueRef call);

/** Put a block on the critical edge, and give it. */
LLVMBasicBlockRef shim_split_edge(LLVMBasicBlockRef from, LLVMBasicBlockRef to);

/** Move what follows @instruction to a new block, and give that. */
LLVMBasicBlockRef shim_split_after(LLVMValueRef instruction);

/** Let @block, which jumps to the block of @ret, return by itself. */
void shim_fold_return(LLVMValueRef ret, LLVMBasicBlockRef block);

#ifdef __cplusplus
}
#endif
