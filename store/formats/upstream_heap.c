/*
 * Pairs the memory collector's allocations with its frees. The map form has lost their order within
 * a snapshot, so each address is only counted up and down, a snapshot at a time.
 */
#include "base/sort.h"
#include "formats/upstream_tally.h"

static uint64_t snapshot_key(const void *call)
{
	return ((const struct heap_call *)call)->snapshot;
}

static uint64_t address_key(const void *call)
{
	return signed_key(((const struct heap_call *)call)->address);
}

static uint32_t find_free(const struct id_table *frees, const heap_call_vec *calls,
			  const struct heap_call *like)
{
	return id_table_find(frees, hash_pair(like->node, like->site), id,
			     calls->at[id].node == like->node && calls->at[id].site == like->site);
}

/*
 * Later versions follow each realloc with a free of the old block, from the same stack. Such a
 * realloc is a plain allocation. This counts the others.
 */
static struct perun_error *settle_reallocations(heap_call_vec *calls, uint64_t *unsettled)
{
	SCOPED(id_table) frees = { 0 };
	vec_for_each(call, calls)
		if (call->kind == HEAP_FREE && find_free(&frees, calls, call) == NONE)
			TRY(id_table_add(&frees, hash_pair(call->node, call->site),
					 (size_t)(call - calls->at)));
	vec_for_each(call, calls) {
		if (call->kind == HEAP_REALLOCATE && find_free(&frees, calls, call) != NONE)
			call->kind = HEAP_ALLOCATE;
		*unsettled += call->kind == HEAP_REALLOCATE;
	}
	return NULL;
}

/* Step over the calls with the address of *@next, and give the one whose block stays, or NULL. */
static const struct heap_call *survivor(const struct heap_call **next, const struct heap_call *end)
{
	const struct heap_call *call = *next, *newest = NULL;
	bool is_live = false;
	while (call < end && call->address == (*next)->address) {
		int64_t blocks = is_live, freed = 0;
		bool reallocated = false;
		for (const struct heap_call *first = call;
		     call < end && call->address == first->address &&
		     call->snapshot == first->snapshot;
		     call++) {
			blocks += call->kind == HEAP_ALLOCATE;
			freed += call->kind == HEAP_FREE;
			reallocated |= call->kind == HEAP_REALLOCATE;
			newest = call->kind == HEAP_FREE ? newest : call;
		}
		is_live = MAX(blocks, reallocated) > freed;
	}
	*next = call;
	return is_live ? newest : NULL;
}

struct perun_error *tally_leaks(struct tally *tally, heap_call_vec *calls)
{
	uint64_t unsettled = 0;
	uint32_t metric;
	if (!calls->count)
		return NULL;
	TRY(tally_metric(tally, METRIC_LEAKED_BYTES, &metric));
	TRY(settle_reallocations(calls, &unsettled));
	TRY(vec_sort_by_key(calls, snapshot_key));
	TRY(vec_sort_by_key(calls, address_key));
	for (const struct heap_call *next = calls->at, *end = next + calls->count; next < end;) {
		const struct heap_call *leak = survivor(&next, end);
		if (leak)
			TRY(tally_cost(tally, METRIC_LEAKED_BYTES,
				       (struct place){ leak->node, leak->site, PERUN_NO_THREAD },
				       leak->bytes));
	}
	return builder_loss(tally->builder, "reallocations", unsettled,
			    "leaked_bytes may be too high, as calls of realloc do not say which "
			    "block they freed: %" PRIu64,
			    unsettled);
}
