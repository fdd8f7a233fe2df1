/* Linear-time sorting, for the columns on which qsort() would take most of an import. */
#pragma once

#include "base/error.h"

struct keyed {
	uint64_t key;
	uint64_t payload;
};

/** Sort by key, keeping the order of equal keys. Sorted input costs one pass. */
struct perun_error *sort_keyed(struct keyed *items, size_t count) MUST_CHECK;

/** Sort an array of structs likewise, by the number that @key_of gives for each. */
struct perun_error *sort_by_key(void *array, size_t count, size_t size,
				uint64_t (*key_of)(const void *)) MUST_CHECK;

#define vec_sort_by_key(vec, key_of) \
	sort_by_key((vec)->at, (vec)->count, sizeof(*(vec)->at), key_of)

/** A key that orders real numbers, and the way back. */
static inline uint64_t real_key(double number)
{
	uint64_t bits;
	memcpy(&bits, &number, sizeof(bits));
	return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static inline double real_of_key(uint64_t key)
{
	double number;
	key = key >> 63 ? key ^ UINT64_C(1) << 63 : ~key;
	memcpy(&number, &key, sizeof(number));
	return number;
}

/** A key that orders signed numbers. */
static inline uint64_t signed_key(int64_t number)
{
	return (uint64_t)number ^ (UINT64_C(1) << 63);
}
