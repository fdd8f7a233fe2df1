/* The dialect that every file shares: small macros and scope cleanup. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define MUST_CHECK __attribute__((warn_unused_result))

/* These evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** The id of nothing. */
#define NONE UINT32_MAX

/** Move a pointer out of a variable, so that its cleanup has nothing to free. */
#define TAKE(variable)                                    \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = NULL;                        \
		taken_;                                   \
	})

/** AUTO(t) *p is a struct t that is destroyed when p leaves its scope. */
#define AUTO(type) __attribute__((cleanup(type##_auto))) struct type
#define DEFINE_AUTO(type, destroy)                            \
	static inline void type##_auto(struct type **pointer) \
	{                                                     \
		if (*pointer)                                 \
			destroy(*pointer);                    \
	}

/** SCOPED(t) v is a struct t that is passed to t_release() when v leaves its scope. */
#define SCOPED(type) __attribute__((cleanup(type##_release))) struct type

#define AUTO_FREE __attribute__((cleanup(free_auto)))
static inline void free_auto(void *variable)
{
	void *pointer;
	memcpy(&pointer, variable, sizeof(pointer));
	free(pointer);
}

#define AUTO_CLOSE __attribute__((cleanup(close_auto)))
static inline void close_auto(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline uint64_t magnitude_of(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static inline uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}
