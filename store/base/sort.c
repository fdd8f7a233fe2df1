#include "base/sort.h"

enum {
	DIGIT_BITS = 11,
	BUCKETS = 1 << DIGIT_BITS,
	FEW = 64,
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

static void distribute(const struct keyed *from, struct keyed *to, size_t count, int shift)
{
	size_t next[BUCKETS] = { 0 };
	for (size_t i = 0; i < count; i++)
		next[from[i].key >> shift & (BUCKETS - 1)]++;
	for (size_t bucket = 0, start = 0; bucket < BUCKETS; bucket++) {
		size_t size = next[bucket];
		next[bucket] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].key >> shift & (BUCKETS - 1)]++] = from[i];
}

struct perun_error *sort_keyed(struct keyed *items, size_t count)
{
	if (count <= FEW) {
		insertion_sort(items, count);
		return NULL;
	}
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return NULL;

	AUTO_FREE struct keyed *spare = NULL;
	TRY(ALLOCATE(spare, count));
	struct keyed *from = items, *to = spare;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		distribute(from, to, count, shift);
		varying &= ~((uint64_t)(BUCKETS - 1) << shift);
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
