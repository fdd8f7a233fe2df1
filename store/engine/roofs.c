#include "engine/roofs.h"

#include <math.h>
#include <time.h>

enum {
	CHAINS = 12, /* independent sums, enough to hide the latency of two units */
	STEPS = 200000,
	TRIALS = 5,
	CACHE_BYTES = 24 << 10,
	MEMORY_BYTES = 96 * (2 << 20),
};

/* The sums must be in registers, each in one of its own, and must really be made. */
#if defined(__x86_64__)
#define KEEP(value) __asm__ volatile("" : "+x"(value))
#elif defined(__aarch64__)
#define KEEP(value) __asm__ volatile("" : "+w"(value))
#else
#define KEEP(value) __asm__ volatile("" : "+m"(value))
#endif
#define TWELVE(each)                                                                             \
	each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) \
		each(11)
#define DECLARE(n) __typeof__(factor) sum##n = factor;
#define MULTIPLY_ADD(n)                    \
	sum##n = sum##n * factor + factor; \
	KEEP(sum##n);
#define LOAD(n)         \
	sum##n = at[n]; \
	KEEP(sum##n);

/** Both return how much they have done. */
typedef double kernel(const void *bytes, size_t size);

#define COMPUTING(name, type, attributes)                                    \
	attributes static double name(const void *bytes, size_t size)        \
	{                                                                    \
		(void)bytes, (void)size;                                     \
		type factor = (type){ 0 } + 0.5;                             \
		KEEP(factor);                                                \
		TWELVE(DECLARE)                                              \
		for (int step = 0; step < STEPS; step++) {                   \
			TWELVE(MULTIPLY_ADD)                                 \
		}                                                            \
		return 2.0 * STEPS * CHAINS * sizeof(type) / sizeof(double); \
	}

#define READING(name, type, attributes)                                                      \
	attributes static double name(const void *bytes, size_t size)                        \
	{                                                                                    \
		type factor = { 0 };                                                         \
		TWELVE(DECLARE)                                                              \
		size_t passes = MEMORY_BYTES / size;                                         \
		for (size_t pass = 0; pass < passes; pass++)                                 \
			for (const volatile type *at = bytes;                                \
			     at < (const type *)bytes + size / sizeof(type); at += CHAINS) { \
				TWELVE(LOAD)                                                 \
			}                                                                    \
		return (double)(passes * size);                                              \
	}

typedef double narrow __attribute__((vector_size(16), aligned(16)));
COMPUTING(compute_scalar, double, )
COMPUTING(compute_narrow, narrow, )
READING(read_narrow, narrow, )
#ifdef __x86_64__
typedef double wide __attribute__((vector_size(32), aligned(16)));
COMPUTING(compute_fused, double, __attribute__((target("avx2,fma"))))
COMPUTING(compute_wide, wide, __attribute__((target("avx2,fma"))))
READING(read_wide, wide, __attribute__((target("avx2"))))
#endif

static double thread_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double best_rate(kernel *run, const void *bytes, size_t size)
{
	double best = 0;
	for (int trial = 0; trial < TRIALS; trial++) {
		double start = thread_seconds(), done = run(bytes, size);
		best = fmax(best, done / (thread_seconds() - start));
	}
	return best;
}

struct perun_error *roofs_measure(struct roofs *ret)
{
	kernel *scalar = compute_scalar, *vector = compute_narrow, *reader = read_narrow;
	ret->vector_bits = 128;
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
		scalar = compute_fused;
		vector = compute_wide;
		reader = read_wide;
		ret->vector_bits = 256;
	}
#endif
	AUTO_FREE char *bytes = aligned_alloc(4096, MEMORY_BYTES);
	if (!bytes)
		return &out_of_memory;
	/* Pages that were never written would all be the same one. */
	memset(bytes, 1, MEMORY_BYTES);
	ret->scalar_flop = best_rate(scalar, NULL, 0);
	ret->vector_flop = best_rate(vector, NULL, 0);
	ret->cache_bytes = best_rate(reader, bytes, CACHE_BYTES);
	ret->memory_bytes = best_rate(reader, bytes, MEMORY_BYTES);
	return NULL;
}
