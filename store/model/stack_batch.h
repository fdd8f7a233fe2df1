/*
 * Adds samples to a builder a few dozen at a time. Finding a stack in a large tree is a chain of
 * cache misses; following many such chains in step lets the misses overlap.
 */
#pragma once

#include "model/builder.h"

enum {
	STACK_BATCH_SIZE = 64
};

struct waiting_stack {
	struct sample sample; /* its node is how far the search has come */
	bool timed;
	size_t first, left; /* the frames not yet found, in the batch's functions */
};

/** All zeros but the builder is an empty one. */
struct stack_batch {
	struct perun_builder *builder;
	VEC(uint32_t) functions;
	struct waiting_stack stacks[STACK_BATCH_SIZE];
	size_t count;
};

void stack_batch_release(struct stack_batch *batch);

/** Like builder_sample(), with the node of @functions, which are given leaf first. */
struct perun_error *stack_batch_add(struct stack_batch *batch, const uint32_t *functions,
				    size_t depth, const struct sample *sample,
				    bool timed) MUST_CHECK;

/** Add the samples that still wait. */
struct perun_error *stack_batch_flush(struct stack_batch *batch) MUST_CHECK;
