/* A hash index over an array that the caller keeps: it holds ids, and the caller compares keys. */
#pragma once

#include "base/error.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct id_slot {
	uint32_t hash;
	uint32_t id_plus_one; /* 0 in a free slot */
};

struct id_table {
	struct id_slot *slots;
	size_t mask, count;
};

void id_table_release(struct id_table *table);

/** Add @id, whose key is not in the table yet. */
struct perun_error *id_table_add(struct id_table *table, uint32_t hash, size_t id) MUST_CHECK;

/** The id for which the expression @matches holds, or NONE. @id names the candidate in it. */
#define id_table_find(table, key_hash, id, matches)                          \
	({                                                                   \
		const struct id_table *table_ = (table);                     \
		uint32_t hash_ = (key_hash), found_ = NONE;                  \
		for (size_t at_ = hash_ & table_->mask;                      \
		     table_->slots && table_->slots[at_].id_plus_one;        \
		     at_ = (at_ + 1) & table_->mask) {                       \
			uint32_t id = table_->slots[at_].id_plus_one - 1;    \
			if (table_->slots[at_].hash == hash_ && (matches)) { \
				found_ = id;                                 \
				break;                                       \
			}                                                    \
		}                                                            \
		found_;                                                      \
	})

static inline void id_table_prefetch(const struct id_table *table, uint32_t hash)
{
	if (table->slots)
		__builtin_prefetch(&table->slots[hash & table->mask]);
}

static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a ^ (b * 0xc2b2ae3d27d4eb4fU)) * 0x9e3779b97f4a7c15U;
	return (uint32_t)(((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U) >> 32);
}

static inline uint32_t hash_bytes(const void *bytes, size_t length)
{
	return (uint32_t)XXH3_64bits(bytes, length);
}
