/*
 * The pass. It runs after the optimiser: it surveys the chosen functions as they are, lets each
 * primitive add its code, and compiles a description of them into the module.
 */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>

#include "base/files.h"
#include "base/id_table.h"
#include "base/span.h"
#include "contrib/llvm/flow.h"
#include "contrib/llvm/pass/shim.h"

typedef VEC(const char *) name_vec;
typedef VEC(LLVMValueRef) value_vec;

struct choices {
	uint32_t primitives;
	name_vec only, skip, opcode_names;
	VEC(LLVMOpcode) opcodes;
	VEC(uint32_t) loops;
	byte_vec bytes;
};

struct unit_block {
	LLVMBasicBlockRef ir;
	uint32_t work_count;
	bool is_marked; /* it is in a loop that was chosen, or none was */
};

struct unit_function {
	LLVMValueRef ir;
	/** Code for its entry goes before this, which follows the allocas. */
	LLVMValueRef start;
	/** The program's own instructions, without what any primitive adds. */
	value_vec instructions;
	struct described_function described;
	struct cfg cfg;
	VEC(struct unit_block) blocks;
	struct id_table block_index;
	VEC(struct described_work) work;
	VEC(struct described_loop) loops;
	bool is_marked; /* one of its blocks is */
	/**
	 * A primitive may point this, before @start, at described.counter_count counters that are
	 * to be used in place of the thread's.
	 */
	LLVMValueRef own_counters;
};

struct unit {
	LLVMModuleRef ir;
	LLVMContextRef context;
	LLVMBuilderRef builder;
	LLVMTypeRef i32, i64, nothing;
	LLVMTypeRef pointer; /* to i64, where pointers have types */
	/** A pointer to its struct module, for calls of the runtime. */
	LLVMValueRef module;
	struct choices choices;
	VEC(struct unit_function) functions; /* the chosen ones, as in the description */
	uint32_t counter_count;
	bool has_own_counters; /* one of its functions has */

	struct id_table function_index, place_index, text_index;
	VEC(struct described_place) places;
	byte_vec texts;
	LLVMValueRef module_variable, cached_counters, attach;
};

/** A compiler cannot go on after an error of ours. */
void must(struct perun_error *error);
#define push(...) must(vec_push(__VA_ARGS__))

#define for_each_instruction(instruction, block)                                     \
	for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction; \
	     instruction = LLVMGetNextInstruction(instruction))

/* ir.c: looking at IR, and adding to it */

struct span name_of(LLVMValueRef value);
bool is_call(LLVMValueRef instruction);
/** The function that @instruction calls by name, or NULL. */
LLVMValueRef callee_of(LLVMValueRef instruction);
/** Its name, or the empty span. */
struct span callee_name(LLVMValueRef instruction);
bool function_has(LLVMValueRef function, const char *attribute);
/** Whether the call or its callee has @attribute. */
bool call_has(LLVMValueRef call, const char *attribute);
void add_attribute(const struct unit *unit, LLVMValueRef function, const char *attribute);
bool is_static(LLVMValueRef function);
/** It is a phi or a note for the compiler, and takes no time. */
bool is_free(LLVMValueRef instruction);
/** The first instruction of @block before which code can go. */
LLVMValueRef top_of(LLVMBasicBlockRef block);
bool is_landing_pad(LLVMBasicBlockRef block);
/** Point the unit's builder, and give it. */
LLVMBuilderRef build_before(const struct unit *unit, LLVMValueRef instruction);
LLVMBuilderRef build_at_end(const struct unit *unit, LLVMBasicBlockRef block);
LLVMValueRef add_phi(const struct unit *unit, LLVMBasicBlockRef block, LLVMTypeRef type);
/** Call the runtime's function @name, which never throws, where the builder points. */
LLVMValueRef call_runtime(const struct unit *unit, const char *name, LLVMTypeRef result,
			  LLVMValueRef *arguments, unsigned count);
/** Hide a load or a store of ours from sanitizers, and give it. */
LLVMValueRef unsanitized(const struct unit *unit, LLVMValueRef access);

/* choose.c */

void read_choices(struct choices *choices);
void choices_release(struct choices *choices);
bool is_chosen(const struct unit *unit, LLVMValueRef function);

/* survey.c */

/** Fill in @function, of which only the IR is set. */
void survey_function(struct unit *unit, struct unit_function *function);
/** The index of a block that the survey has seen, or NONE. */
uint32_t block_id(const struct unit_function *function, LLVMBasicBlockRef block);

/* work.c */

/** Append what @block does to the function's work. */
void tally_work(struct unit *unit, struct unit_function *function, struct unit_block *block);
/** The lanes of what it loads, stores or computes. */
uint32_t lanes_of(LLVMValueRef instruction);

/* loops.c */

void describe_loops(struct unit *unit, struct unit_function *function);

/* describe.c */

uint32_t unit_text(struct unit *unit, struct span text);
/** The index of the place of a DILocation, which may be NULL. */
uint32_t unit_place(struct unit *unit, LLVMMetadataRef location);
/** The same, but what was inlined from a system header goes with the line that used it. */
uint32_t unit_own_place(struct unit *unit, LLVMMetadataRef location);
uint32_t unit_function_place(struct unit *unit, LLVMValueRef function);
/** NULL if it was not chosen. */
struct unit_function *unit_find(const struct unit *unit, LLVMValueRef function);
void declare_module(struct unit *unit);
bool is_instrumented(LLVMModuleRef module);
void define_module(struct unit *unit);

/* counters.c */

/** An increment of the function's counter number @index plus @offset. @index may be NULL. */
struct increment {
	uint32_t edge; /* on which it is; or NONE, for the top of the block */
	uint32_t block;
	LLVMValueRef index;
	uint64_t offset;
};
typedef VEC(struct increment) increment_vec;

/** Its last counter is a spare one, which takes what is not to be counted. */
void add_increments(struct unit *unit, struct unit_function *function,
		    const increment_vec *increments);
/** Whether an increment on @edge costs nothing but itself, or at most a jump. */
bool can_count_on(const struct unit_function *function, const struct cfg_edge *edge);
/** Give a new phi its values, by the block that they come from. */
void fill_phi(const struct unit_function *function, LLVMValueRef phi, LLVMValueRef *by_block,
	      LLVMValueRef otherwise);

/* weights.c */

/** A guess at how often each edge is taken. The caller frees it. */
double *estimate_edges(const struct unit_function *function);

/* The primitives. pass.c has their table. */

void plan_edges(struct unit_function *function);
void count_edges(struct unit *unit, struct unit_function *function);
void plan_paths(struct unit_function *function);
void count_paths(struct unit *unit, struct unit_function *function);
void trace_calls(struct unit *unit, struct unit_function *function);
void watch_sharing(struct unit *unit, struct unit_function *function);
