/*
 * A hash of a stack from which the innermost frame can be peeled, and the filter of such hashes.
 *
 *   hash(no frames) = 0,  hash(frame, rest) = weight(frame) + FACTOR * hash(rest)
 *
 * So subtracting the weight and dividing by the factor gives the hash of the rest.
 * The modulus is the prime 2^64 - 59. With 2^64, regular patterns of recursion would collide.
 */
#pragma once

#include "base/common.h"

#define STACK_PRIME (UINT64_MAX - 58)
#define STACK_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define STACK_FACTOR_INVERSE UINT64_C(0x1b31fd932dd6dc65)

static inline uint64_t scramble(uint64_t number)
{
	number = (number ^ number >> 31) * 0xd6e8feb86659fd93U;
	number = (number ^ number >> 32) * 0xd6e8feb86659fd93U;
	return number ^ number >> 32;
}

/** Never 0, and below the prime. */
static inline uint64_t site_weight(uint32_t site)
{
	return scramble(site + STACK_FACTOR) >> 1 | 1;
}

/** @a * @b + @c. Each fold uses that 2^64 leaves a remainder of 59. */
static inline uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
	unsigned __int128 sum = (unsigned __int128)a * b + c;
	sum = (sum >> 64) * 59 + (uint64_t)sum;
	uint64_t rest;
	if (UNLIKELY(__builtin_add_overflow((uint64_t)(sum >> 64) * 59, (uint64_t)sum, &rest) ||
		     rest >= STACK_PRIME))
		rest += 59;
	return rest;
}

static inline uint64_t stack_push(uint64_t rest, uint64_t weight)
{
	return multiply_add(rest, STACK_FACTOR, weight);
}

static inline uint64_t stack_subtract(uint64_t a, uint64_t b)
{
	return a >= b ? a - b : a - b + STACK_PRIME;
}

/*
 * A Bloom filter. A hash sets two bits in each word of one block, so testing a layer takes one
 * cache line and no branch. A full layer wrongly holds about one hash in 750.
 */
enum {
	BLOCK_WORDS = 4,
	FILTER_HASHES_PER_WORD = 4
};

struct filter_layer {
	uint64_t *words;
	size_t count; /* a power of two, and at least a block */
};

static inline uint64_t *filter_block(struct filter_layer layer, uint64_t hash)
{
	return &layer.words[(hash * STACK_FACTOR >> 32) * BLOCK_WORDS & (layer.count - 1)];
}

static inline uint64_t filter_bits(uint64_t hash, int word)
{
	return UINT64_C(1) << (hash >> 12 * word & 63) | UINT64_C(1)
								 << (hash >> (12 * word + 6) & 63);
}

static inline bool filter_holds(const struct filter_layer *layers, size_t count, uint64_t hash)
{
	const uint64_t bits[BLOCK_WORDS] = { filter_bits(hash, 0), filter_bits(hash, 1),
					     filter_bits(hash, 2), filter_bits(hash, 3) };
	while (count--) {
		const uint64_t *block = filter_block(layers[count], hash);
		if (!((bits[0] & ~block[0]) | (bits[1] & ~block[1]) | (bits[2] & ~block[2]) |
		      (bits[3] & ~block[3])))
			return true;
	}
	return false;
}

static inline void filter_add(struct filter_layer layer, uint64_t hash)
{
	for (int word = 0; word < BLOCK_WORDS; word++)
		filter_block(layer, hash)[word] |= filter_bits(hash, word);
}
