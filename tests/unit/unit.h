/* What all unit tests share: cmocka, checks on errors, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Perun has a fail() of its own. */
#undef fail

#include "base/error.h"

#define assert_ok(call)                                                     \
	do {                                                                \
		struct perun_error *outcome_ = (call);                      \
		assert_string_equal(outcome_ ? outcome_->message : "", ""); \
	} while (0)

#define assert_fails(call, words)                                  \
	do {                                                       \
		struct perun_error *outcome_ = (call);             \
		assert_non_null(outcome_);                         \
		assert_non_null(strstr(outcome_->message, words)); \
		perun_error_free(outcome_);                        \
	} while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15;
	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

static inline uint32_t random_below(uint64_t *seed, size_t limit)
{
	return (uint32_t)(random_next(seed) % limit);
}
