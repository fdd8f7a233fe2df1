/* Typed growing arrays. All zeros is an empty one. */
#pragma once

#include "base/error.h"

#define VEC(type)                       \
	struct {                        \
		type *at;               \
		size_t count, capacity; \
	}

/** Put before a local VEC to free it at the end of its scope. */
#define SCOPED_VEC __attribute__((cleanup(vec_release)))

/** Make room for @extra more elements. */
#define vec_reserve(vec, extra)                                    \
	(LIKELY((vec)->capacity - (vec)->count >= (size_t)(extra)) \
		 ? NULL                                            \
		 : vec_grow(vec, extra, sizeof(*(vec)->at)))

#define vec_push(vec, ...)                                        \
	({                                                        \
		__typeof__(*(vec)->at) element_ = (__VA_ARGS__);  \
		struct perun_error *error_ = vec_reserve(vec, 1); \
		if (!error_)                                      \
			(vec)->at[(vec)->count++] = element_;     \
		error_;                                           \
	})

#define vec_append(vec, elements, count) vec_append_bytes(vec, elements, count, sizeof(*(vec)->at))

/** Set the count; elements that this adds are zero. */
#define vec_resize(vec, count) vec_resize_bytes(vec, count, sizeof(*(vec)->at))

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

#define vec_for_each(element, vec)                        \
	for (__typeof__(*(vec)->at) *element = (vec)->at; \
	     element && element < (vec)->at + (vec)->count; element++)

#define vec_sort(vec, compare) \
	((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

/** The number of leading elements whose @field is at most @key, in a vector sorted by it. */
#define vec_upper_bound(vec, field, key)                            \
	({                                                          \
		size_t low_ = 0, high_ = (vec)->count;              \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((vec)->at[middle_].field <= (key))      \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})

/** Zeros on huge pages, for a table that is read at random all the time. NULL without memory. */
void *allocate_cache(size_t size);

/** Free the elements and leave @vec empty. */
void vec_release(void *vec);

struct perun_error *vec_grow(void *vec, size_t extra, size_t size) MUST_CHECK;
struct perun_error *vec_append_bytes(void *vec, const void *elements, size_t count,
				     size_t size) MUST_CHECK;
struct perun_error *vec_resize_bytes(void *vec, size_t count, size_t size) MUST_CHECK;
