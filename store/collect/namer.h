/*
 * For collectors that see addresses: turns each distinct one into a function of the profile,
 * once, and keeps account of those that it cannot name.
 */
#pragma once

#include "model/stack_batch.h"
#include "symbols/unwind.h"

/**
 * All that a stack needs to know of an address, in one word, so that caches of it stay small:
 * the function, with the enum symbol_problem above it. With FRAME_INLINED, the place of the
 * function is taken by an index into the namer's links.
 */
typedef uint32_t frame_code;
typedef VEC(frame_code) frame_vec;

enum {
	FRAME_FUNCTION_BITS = 27,
	UNMAPPED_FRAME = 0
};
#define FRAME_INLINED (UINT32_C(1) << 31)
_Static_assert(SYMBOL_PROBLEMS <= 16, "a problem has four bits in a frame_code");

/** An inlined function, and the frame that it is in. */
struct inlined_link {
	uint32_t function;
	frame_code outer;
};

/** An address in a binary. Place 0 is any address that is in none. */
struct place {
	uint64_t offset, address;
	uint32_t binary; /* its index, or NONE */
	frame_code frame;
	uint32_t site; /* 0 until it has been a leaf */

	uint32_t rule; /* 0 until it has been unwound, then 2 plus the rule, wrapping around */
};

enum {
	UNMAPPED_PLACE = 0
};

struct binary_use {
	uint32_t object; /* the builder's string, once it is used */
	bool used;
	uint64_t unnamed_leaves; /* samples that it should have named */
	uint64_t without_rule;	 /* frames in it that its unwind tables do not explain */
};

struct namer {
	struct perun_builder *builder;
	struct binary_set binaries;
	VEC(struct place) places;
	VEC(struct binary_use) uses; /* by binary */
	struct id_table index;
	struct stack_batch batch;
	VEC(struct inlined_link) links;
	frame_vec expanded; /* scratch space for a stack */
	struct unwinder unwinder;
	const char *noun; /* what its warnings count; at first "samples" */
	uint64_t stacks, unmapped_leaves, cut_stacks;
	uint64_t too_deep, short_copies,
		without_rule;		    /* stacks that are marked as truncated, by cause */
	VEC(uint64_t) cut_in;		    /* by function: the stacks that end in it too early */
	uint64_t affected[SYMBOL_PROBLEMS]; /* stacks with each problem */
};

struct perun_error *namer_init(struct namer *namer, struct perun_builder *builder,
			       const struct symbol_paths *paths) MUST_CHECK;
void namer_release(struct namer *namer);

/** Say that namer_place() may soon be called with these. */
void namer_prefetch(const struct namer *namer, const struct binary *binary, uint64_t offset);
struct perun_error *namer_place(struct namer *namer, struct binary *binary, uint64_t offset,
				uint32_t *ret) MUST_CHECK;

/** A place at which a stack ends, with all that a sample needs to know of it. */
struct leaf {
	uint32_t place, site;
	frame_code frame;
};

/** Give @place a site, if it has none. */
struct perun_error *namer_leaf(struct namer *namer, uint32_t place, struct leaf *ret) MUST_CHECK;

/** A stack, leaf first. The first of its frames is that of @leaf. */
struct named_stack {
	struct leaf leaf;
	frame_vec frames;
};

/** Count what @stack lacks, and turn its frames into functions. Call it once, before the next. */
struct perun_error *namer_finish_stack(struct namer *namer, struct named_stack *stack) MUST_CHECK;

/** Add @sample, with the node and site of the finished @stack. */
struct perun_error *namer_add_sample(struct namer *namer, const struct named_stack *stack,
				     struct sample sample, bool timed) MUST_CHECK;

/** The node of the finished @stack. This is slower than adding a sample. */
struct perun_error *namer_node(struct namer *namer, const struct named_stack *stack,
			       uint32_t *ret) MUST_CHECK;

/** End @stack with the frame that says that its callers are not known. */
struct perun_error *namer_truncate(struct namer *namer, struct named_stack *stack) MUST_CHECK;

/** The rule by which to find the caller of code at place @id, or NONE. */
struct perun_error *namer_rule(struct namer *namer, uint32_t id, uint32_t *ret) MUST_CHECK;

/** The function that holds the code of @frame, whatever was inlined there. */
uint32_t namer_function(const struct namer *namer, frame_code frame);

/** Whether no caller is to be expected of the function of @frame. */
bool namer_is_entry_point(const struct namer *namer, frame_code frame);

/** Count the user part of a frame-pointer stack if it seems to end too early. */
struct perun_error *namer_check_chain(struct namer *namer, const frame_code *frames,
				      size_t depth) MUST_CHECK;

/** Give the sites their source lines. Add no sample after this. */
struct perun_error *namer_find_lines(struct namer *namer) MUST_CHECK;

/** Keep the machine code of the functions that have most of the samples. */
struct perun_error *namer_keep_code(struct namer *namer) MUST_CHECK;

/** Add the samples that wait. Put the binaries used, and all that went wrong, into the run. */
struct perun_error *namer_finish(struct namer *namer) MUST_CHECK;
