/*
 * What the pass tells the reader about a module, which is one translation unit. It is compiled into
 * the program as it stands here, and the runtime copies it into the tally file.
 */
#pragma once

#include <stdint.h>

/** Of the description, the tally file and the runtime's interface. */
#define TALLY_VERSION 1

/** What can be counted, with its name for --count. */
/* clang-format off */
#define PRIMITIVES(ROW)                       \
	ROW(PRIMITIVE_BLOCKS, "blocks")       \
	ROW(PRIMITIVE_PATHS, "paths")         \
	ROW(PRIMITIVE_LOADS, "loads")         \
	ROW(PRIMITIVE_STORES, "stores")       \
	ROW(PRIMITIVE_FP, "fp")               \
	ROW(PRIMITIVE_ATOMICS, "atomics")     \
	ROW(PRIMITIVE_BRANCHES, "branches")   \
	ROW(PRIMITIVE_CALLS, "calls")         \
	ROW(PRIMITIVE_EVENTS, "events")       \
	ROW(PRIMITIVE_SHARING, "sharing")
/* clang-format on */

#define AS_ENUMERATOR(symbol, name) symbol,
enum primitive {
	PRIMITIVES(AS_ENUMERATOR) PRIMITIVE_COUNT
};

#define BIT(number) (UINT32_C(1) << (number))
#define CLASS_PRIMITIVES                                                    \
	(BIT(PRIMITIVE_LOADS) | BIT(PRIMITIVE_STORES) | BIT(PRIMITIVE_FP) | \
	 BIT(PRIMITIVE_ATOMICS) | BIT(PRIMITIVE_BRANCHES))

/** Its arrays follow in the order of their counts. A "text" is an offset into the last one. */
struct description {
	uint32_t primitives; /* a bit for each */
	uint32_t counter_count;
	uint32_t function_count, block_count, edge_count, work_count, place_count, loop_count;
	uint32_t opcode_count; /* texts: the names of WORK_OPCODE and those after it */
	uint32_t text_size;
};

enum counting {
	COUNT_NOTHING,
	COUNT_EDGES, /* the entry, and then each edge that is_counted */
	COUNT_PATHS, /* each block that is BLOCK_COUNTED, and then each path */
};

/** Its blocks, edges, work and loops follow those of the function before it. */
struct described_function {
	uint32_t name; /* a text; mangled */
	uint32_t file; /* a text; empty unless it is static */
	uint32_t place;
	uint32_t counting;
	uint32_t first_counter, counter_count;
	uint32_t block_count, edge_count, work_count, loop_count;
};

enum block_flag {
	/* It has a call that may not return, or may return again. */
	BLOCK_MAY_LEAVE = 1 << 0,
	/* It follows setjmp() or fork(), so it may begin without the block before it. */
	BLOCK_RESUMES = 1 << 1,
	/* Paths begin at it, and are counted there too, to tell how many were abandoned. */
	BLOCK_COUNTED = 1 << 2,
	/* If it leaves its loop, the body has not begun. */
	BLOCK_TESTS_FIRST = 1 << 3,
};

/** Blocks are those that can be reached, and the first is the entry. */
struct described_block {
	uint32_t edge_count, work_count;
	uint32_t flags;
};

/** Several cases of a switch with one target are one edge. */
struct described_edge {
	uint32_t to : 31, is_counted : 1;
};

enum work_kind {
	WORK_INSTRUCTIONS,
	WORK_FLOP,
	WORK_BYTES,
	WORK_LOADS,
	WORK_STORES,
	WORK_ATOMICS,
	WORK_BRANCHES,
	WORK_FP_SCALAR,
	WORK_FP_64,
	WORK_FP_128,
	WORK_FP_256,
	WORK_FP_512,
	WORK_OPCODE,
	MAX_OPCODES = 100,
	WORK_KINDS = WORK_OPCODE + MAX_OPCODES,
	MAX_WORK_AMOUNT = (1 << 25) - 1,
};

/** What one pass through a block does on a line. Each line begins with WORK_INSTRUCTIONS. */
struct described_work {
	uint32_t place;
	uint32_t kind : 7, amount : 25;
};

/** Place 0 is the unknown one. */
struct described_place {
	uint32_t file; /* a text */
	uint32_t line;
};

/** In the order of flow.loops. */
struct described_loop {
	uint32_t id; /* 0 if it is not wanted */
	uint32_t place;
	uint16_t vector_width, marks;
};
