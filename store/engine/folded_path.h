/*
 * A stack with its recursion folded, kept up to date during a walk in preorder: a call of a
 * function that is in it already goes back to that frame. Each step takes constant time.
 */
#pragma once

#include "base/vec.h"

struct path_frame {
	uint32_t function, node;
	uint64_t hash; /* of the path up to here */
};

struct path_step {
	uint32_t node;
	uint32_t length, old_position; /* before it */
	struct path_frame overwritten;
	bool pushed;
	uint32_t slot;
};

struct folded_path {
	VEC(struct path_frame) frames; /* only the first @length are in it */
	uint32_t length;
	uint32_t *position; /* by function; stale unless that frame has the function */
	VEC(struct path_step) steps;
};

#define PATH_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

struct perun_error *folded_path_init(struct folded_path *path, size_t functions) MUST_CHECK;
void folded_path_release(struct folded_path *path);

/** Go back to how it was at the node @parent, and begin the step to its child @node. */
struct perun_error *folded_path_enter(struct folded_path *path, uint32_t parent,
				      uint32_t node) MUST_CHECK;

/** If @function is in it, cut it off after that frame and return true. */
bool folded_path_fold(struct folded_path *path, uint32_t function);

/** At most once in a step: cut it to @length frames, and add one for @function. */
struct perun_error *folded_path_push(struct folded_path *path, uint32_t length,
				     uint32_t function) MUST_CHECK;

static inline uint64_t folded_path_hash(const struct folded_path *path, uint32_t length)
{
	return length ? path->frames.at[length - 1].hash : 0;
}
