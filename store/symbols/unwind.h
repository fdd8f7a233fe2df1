/*
 * Finds a function's caller from its registers and a copy of its stack. libdw interprets the
 * unwind tables; the rule that it gives for an address is compiled once, and is cheap to apply.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary.h"

enum {
	UNWIND_REGISTERS = 33
};

/** Registers go by their DWARF numbers. */
struct unwind_machine {
	uint16_t elf_machine;
	uint8_t word_size, registers;
	uint8_t stack_pointer, frame_pointer, program_counter;
	/** The return address is in a register at first, and may be signed in its upper bits. */
	bool has_link_register;
};

extern const struct unwind_machine unwind_x86_64, unwind_i386, unwind_aarch64;

struct unwind_state {
	const struct unwind_machine *machine;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t known; /* a bit per register */
	/** The program counter is a return address, so the frame's own code is just before it. */
	bool after_call;

	uint64_t stack_address;
	const uint8_t *stack;
	size_t stack_size;
};

static inline uint64_t unwind_address(const struct unwind_state *state)
{
	return state->registers[state->machine->program_counter] - state->after_call;
}

/** How to get one value of the caller. */
struct unwind_recipe {
	enum {
		RECIPE_SUM,
		RECIPE_LOAD,
		RECIPE_EXPRESSION,
		RECIPE_EXPRESSION_LOAD
	} how : 8;
	uint8_t target; /* a register */
	uint8_t base;	/* a register, or UNWIND_FRAME_ADDRESS */
	uint16_t operation_count;
	int32_t offset; /* or the first operation */
};

enum {
	UNWIND_FRAME_ADDRESS = UNWIND_REGISTERS
};

struct unwind_rule {
	uint32_t first_recipe; /* that of the frame address; those of registers follow */
	uint8_t recipe_count, return_register;
	bool is_outermost, is_signal_frame;
};

struct unwind_tables {
	Dwarf_CFI *runtime, *debug; /* .eh_frame and .debug_frame */
	bool runtime_opened, debug_opened;
};

/** All zeros is a new one. Release it before the binaries that it was asked about. */
struct unwinder {
	VEC(struct unwind_rule) rules;
	VEC(struct unwind_recipe) recipes;
	VEC(Dwarf_Op) operations;
	VEC(struct unwind_tables) tables; /* by binary */
};

void unwinder_release(struct unwinder *unwinder);

/** Compile the rule for @address, from binary_find(). NONE if there is none. Keep the result. */
struct perun_error *unwind_compile(struct unwinder *unwinder, struct binary *binary,
				   uint64_t address, uint32_t *ret) MUST_CHECK;

enum unwind_result {
	UNWIND_STEPPED,
	UNWIND_OUTERMOST,
	UNWIND_STACK_ENDED, /* the copy of the stack is too short */
	UNWIND_FAILED,
};

/** Make @state that of the caller. For the rule @id of NONE, follow the frame pointer. */
enum unwind_result unwind_step(const struct unwinder *unwinder, uint32_t id,
			       struct unwind_state *state);

/** Whether main() and most other code of the program at @path keep a frame pointer. */
struct perun_error *program_has_frame_pointers(const char *path, bool *ret) MUST_CHECK;
