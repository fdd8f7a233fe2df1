#include "base/vec.h"

#include <malloc.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* older kernels refuse it, which does no harm */
#endif

/* Any VEC. It is reached through memcpy(), as its real type differs. */
typedef VEC(char) raw_vec;

enum {
	HUGE_PAGE = 2 << 20,
	SMALL_PAGE = 4096
};

static void advise(void *block, int advice)
{
	/* On the whole mapping: a split one could not be grown in place. */
	size_t skew = (uintptr_t)block % SMALL_PAGE;
	madvise((char *)block - skew, malloc_usable_size(block) + skew, advice);
}

/* Faulting in the columns of a large profile 4 KiB at a time costs more than filling them. */
static void *spare_faults(void *block, size_t bytes)
{
	if (block && bytes >= HUGE_PAGE / 2)
		advise(block, bytes >= 2 * (size_t)HUGE_PAGE ? MADV_HUGEPAGE : MADV_POPULATE_WRITE);
	return block;
}

void *allocate_zeroed(size_t count, size_t size)
{
	return spare_faults(calloc(count ? count : 1, size), count * size);
}

void *allocate_cache(size_t size)
{
	void *block = aligned_alloc(HUGE_PAGE, (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE);
	if (!block)
		return NULL;
	advise(block, MADV_HUGEPAGE);
	return memset(block, 0, size);
}

void vec_release(void *vec)
{
	free_auto(vec);
	memset(vec, 0, sizeof(raw_vec));
}

struct perun_error *vec_grow(void *vec, size_t extra, size_t size)
{
	raw_vec raw;
	memcpy(&raw, vec, sizeof(raw));
	size_t needed, bytes;
	if (__builtin_add_overflow(raw.count, extra, &needed))
		return &out_of_memory;
	if (needed <= raw.capacity)
		return NULL;
	raw.capacity = MAX(needed, MAX(raw.capacity * 2, 8));
	if (__builtin_mul_overflow(raw.capacity, size, &bytes))
		return &out_of_memory;
	raw.at = spare_faults(realloc(raw.at, bytes), bytes);
	if (!raw.at)
		return &out_of_memory;
	memcpy(vec, &raw, sizeof(raw));
	return NULL;
}

struct perun_error *vec_append_bytes(void *vec, const void *elements, size_t count, size_t size)
{
	if (!count)
		return NULL;
	TRY(vec_grow(vec, count, size));
	raw_vec raw;
	memcpy(&raw, vec, sizeof(raw));
	memcpy(raw.at + raw.count * size, elements, count * size);
	raw.count += count;
	memcpy(vec, &raw, sizeof(raw));
	return NULL;
}

struct perun_error *vec_resize_bytes(void *vec, size_t count, size_t size)
{
	raw_vec raw;
	memcpy(&raw, vec, sizeof(raw));
	if (count && !raw.at) {
		raw.at = allocate_zeroed(count, size);
		if (!raw.at)
			return &out_of_memory;
		raw.capacity = count;
	} else if (count > raw.count) {
		TRY(vec_grow(vec, count - raw.count, size));
		memcpy(&raw, vec, sizeof(raw));
		memset(raw.at + raw.count * size, 0, (count - raw.count) * size);
	}
	raw.count = count;
	memcpy(vec, &raw, sizeof(raw));
	return NULL;
}
