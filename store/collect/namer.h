/*
 * For collectors that see addresses: turns each distinct one into a function of the profile,
 * once, and keeps account of those that it cannot name.
 */
#pragma once

#include "model/builder.h"
#include "symbols/binary.h"

/** An address in a binary. Place 0 is any address that is in none. */
struct place {
	uint32_t function;
	uint32_t site;	  /* 0 until it has been a leaf */
	uint32_t binary;  /* its index, or NONE */
	uint32_t problem; /* an enum symbol_problem */
	uint64_t offset, address;
};

enum {
	UNMAPPED_PLACE = 0
};

struct binary_use {
	uint32_t object; /* the builder's string, once it is used */
	bool used;
	uint64_t unnamed_leaves; /* samples that it should have named */
	uint64_t cut_stacks;	 /* samples whose stack ends in it too early */
};

struct namer {
	struct perun_builder *builder;
	struct binary_set binaries;
	VEC(struct place) places;
	VEC(struct binary_use) uses; /* by binary */
	struct id_table index;
	VEC(uint32_t) functions; /* scratch space for a stack */

	uint64_t stacks, unmapped_leaves, cut_stacks;
	uint64_t affected[SYMBOL_PROBLEMS]; /* stacks with each problem */
};

struct perun_error *namer_init(struct namer *namer, struct perun_builder *builder,
			       const struct symbol_paths *paths) MUST_CHECK;
void namer_release(struct namer *namer);

struct perun_error *namer_place(struct namer *namer, struct binary *binary, uint64_t offset,
				uint32_t *ret) MUST_CHECK;

/** Set the node and site of @sample from @places, leaf first, of which there is at least one. */
struct perun_error *namer_stack(struct namer *namer, const uint32_t *places, size_t depth,
				struct sample *sample) MUST_CHECK;

/** Count @places, the user part of a frame-pointer stack, if it seems to end too early. */
void namer_check_chain(struct namer *namer, const uint32_t *places, size_t depth);

/** Put the binaries that were used, and all that went wrong, into the run. */
struct perun_error *namer_report(struct namer *namer) MUST_CHECK;
