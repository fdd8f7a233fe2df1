/*
 * A thread's hash table of things that are never removed. It is read without the lock, also by
 * code that a signal has interrupted, so a table that was outgrown stays mapped.
 */
#pragma once

#include "contrib/llvm/runtime/runtime.h"

/** What is indexed begins with this. */
struct indexed {
	uint64_t hash;
};

struct index {
	size_t mask, count;
	struct indexed *slots[];
};

static inline uint64_t mix_words(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a ^ b * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;
	return mixed ^ mixed >> 32;
}

/** Each @type with that hash, among others. @index may be NULL. */
#define index_for_each(type, item, index, key_hash)                                          \
	for (size_t at_ = (key_hash); (index) && (index)->slots[at_ & (index)->mask]; at_++) \
		for (type *item = (type *)(index)->slots[at_ & (index)->mask]; item; item = NULL)

/** With the lock held. */
void index_add(struct index **index, struct indexed *item);
