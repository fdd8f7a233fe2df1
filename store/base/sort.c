#include "base/sort.h"

enum {
	DIGIT_BITS = 12,
	BUCKETS = 1 << DIGIT_BITS,
	FEW = 64,
	FEW_RUNS = 16,
	LOOK_AHEAD = 24
};

static void insertion_sort(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed item = items[i];
		size_t at = i;
		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

struct digit {
	int shift;
	uint32_t next[BUCKETS]; /* first a count for each bucket, then where it goes on */
};

static void distribute(const struct keyed *from, struct keyed *to, size_t count,
		       struct digit *digit)
{
	for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; bucket++) {
		uint32_t size = digit->next[bucket];
		digit->next[bucket] = start;
		start += size;
	}
	int shift = digit->shift;
	for (size_t i = 0; i < count; i++)
		to[digit->next[from[i].key >> shift & (BUCKETS - 1)]++] = from[i];
}

static const struct keyed *end_of_run(const struct keyed *item, const struct keyed *end)
{
	while (item < end && ++item < end && item[-1].key <= item->key)
		;
	return item;
}

/* Merge each two ascending runs of @from into one. */
static void merge_runs(const struct keyed *from, struct keyed *to, size_t count)
{
	for (const struct keyed *end = from + count; from < end;) {
		const struct keyed *one = from, *middle = end_of_run(one, end), *other = middle;
		from = end_of_run(other, end);
		while (one < middle && other < from) {
			bool takes_other = other->key < one->key;
			*to++ = *(takes_other ? other : one);
			other += takes_other;
			one += !takes_other;
		}
		to = mempcpy(to, one, (size_t)(middle - one) * sizeof(*to));
		to = mempcpy(to, other, (size_t)(from - other) * sizeof(*to));
	}
}

struct perun_error *sort_keyed(struct keyed *items, size_t count)
{
	if (count <= FEW) {
		insertion_sort(items, count);
		return NULL;
	}
	uint64_t varying = 0;
	size_t runs = 1;
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		runs += items[i - 1].key > items[i].key;
	}
	if (runs == 1)
		return NULL;
	if (count > UINT32_MAX)
		return &out_of_memory;

	AUTO_FREE struct keyed *spare = NULL;
	TRY(ALLOCATE(spare, count));
	/* As when several buffers, each in order of time, were written one after another. */
	if (runs <= FEW_RUNS) {
		for (; runs > 1; runs = (runs + 3) / 4) {
			merge_runs(items, spare, count);
			merge_runs(spare, items, count);
		}
		return NULL;
	}

	AUTO_FREE struct digit *digits = NULL;
	TRY(ALLOCATE(digits, 64 / DIGIT_BITS + 1));
	struct digit *end = digits;
	for (; varying; end++) {
		end->shift = __builtin_ctzll(varying);
		varying &= ~((uint64_t)(BUCKETS - 1) << end->shift);
	}
	for (size_t i = 0; i < count; i++)
		for (struct digit *digit = digits; digit < end; digit++)
			digit->next[items[i].key >> digit->shift & (BUCKETS - 1)]++;

	struct keyed *from = items, *to = spare;
	for (struct digit *digit = digits; digit < end; digit++) {
		distribute(from, to, count, digit);
		struct keyed *filled = to;
		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	return NULL;
}

struct perun_error *sort_by_key(void *array, size_t count, size_t size,
				uint64_t (*key_of)(const void *))
{
	char *elements = array;
	size_t in_order = 1;
	while (in_order < count &&
	       key_of(elements + (in_order - 1) * size) <= key_of(elements + in_order * size))
		in_order++;
	if (in_order >= count)
		return NULL;

	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, count));
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){ key_of(elements + i * size), i };
	TRY(sort_keyed(order, count));
	AUTO_FREE char *sorted = allocate_zeroed(count, size);
	if (!sorted)
		return &out_of_memory;
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(elements + order[MIN(i + LOOK_AHEAD, count - 1)].payload * size);
		memcpy(sorted + i * size, elements + order[i].payload * size, size);
	}
	memcpy(elements, sorted, count * size);
	return NULL;
}
