/* From the addresses of a call chain to frames. This runs once per frame, so it is cached. */
#include "perf-plugin/data/reader.h"
#include "symbols/jit.h"

enum {
	CACHE_BITS = 15
};

struct perun_error *find_recorded_mapping(struct perf_reader *reader, const struct locator *locator,
					  uint64_t address, struct mapping *ret)
{
	bool in_kernel = locator->mode == PERF_RECORD_MISC_KERNEL;
	const struct mapping *found =
		address_space_find(in_kernel ? reader->tasks.kernel : locator->space, address);
	if (found)
		*ret = *found;
	else if (in_kernel)
		*ret = (struct mapping){ address, address + 1, address, reader->kernel };
	return NULL;
}

static struct perun_error *change_mapping(struct perf_reader *reader, struct locator *locator,
					  uint64_t address)
{
	struct mapping *known = &locator->known;
	*known = (struct mapping){ .start = address, .end = address + 1 };
	if (locator->mode == PERF_RECORD_MISC_KERNEL || locator->mode == PERF_RECORD_MISC_USER)
		TRY(reader->find_mapping(reader, locator, address, known));
	if (!known->binary || !known->binary->jit)
		return NULL;
	known->start = address;
	known->end = address + 1;
	return jit_find(&reader->namer.binaries, known->binary, address, locator->time,
			&known->offset);
}

static inline struct perun_error *locate(struct perf_reader *reader, struct locator *locator,
					 uint64_t address, struct location *ret)
{
	const struct mapping *known = &locator->known;
	if (address - known->start >= known->end - known->start)
		TRY(change_mapping(reader, locator, address));
	*ret = (struct location){ known->binary, address - known->start + known->offset };
	return NULL;
}

static struct perun_error *place_at(struct perf_reader *reader, struct location at, uint32_t *ret)
{
	*ret = UNMAPPED_PLACE;
	return at.binary ? namer_place(&reader->namer, at.binary, at.offset, ret) : NULL;
}

struct perun_error *find_place(struct perf_reader *reader, struct locator *locator,
			       uint64_t address, uint32_t *ret)
{
	struct location at = { 0 };
	TRY(locate(reader, locator, address, &at));
	return place_at(reader, at, ret);
}

/* Each location has a pair of slots, the newer first. */
static struct cached_frame *slots_of(const struct perf_reader *reader, struct location at)
{
	uint64_t mixed = (at.offset + ((uintptr_t)at.binary << 16)) * 0x9e3779b97f4a7c15U;
	return &reader->frame_cache[2 * (mixed >> (64 - CACHE_BITS))];
}

/* Without a branch, which could not be predicted. */
static bool holds(const struct cached_frame *slot, uint64_t offset, uint32_t binary)
{
	return !((slot->offset ^ offset) | (slot->binary ^ binary));
}

static inline struct perun_error *frame_at(struct perf_reader *reader, struct location at,
					   frame_code *ret)
{
	uint32_t binary = at.binary ? at.binary->index + 1 : NONE;
	struct cached_frame *slots = slots_of(reader, at);
	const struct cached_frame *slot = &slots[holds(&slots[1], at.offset, binary)];
	if (UNLIKELY(!holds(slot, at.offset, binary))) {
		uint32_t place = UNMAPPED_PLACE;
		TRY(place_at(reader, at, &place));
		slots[1] = slots[0];
		slots[0] = (struct cached_frame){ at.offset, binary,
						  reader->namer.places.at[place].frame };
	}
	*ret = slot->frame;
	return NULL;
}

static int mode_of_marker(uint64_t marker)
{
	return marker == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
	       : marker == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
						       : PERF_RECORD_MISC_HYPERVISOR;
}

/*
 * Fill reader->locations, and ask memory for their slots. The chain repeats the sample's own
 * address, or with a precise event one close to it. Return addresses may lie past the end of a
 * function that never returns, so step back into the call.
 */
static struct perun_error *locate_chain(struct perf_reader *reader, struct locator *locator,
					bool repeats_leaf, struct cursor chain,
					struct chain_summary *summary)
{
	struct location *first = reader->locations.at, *next = first;
	size_t before = reader->stack.frames.count, skipped = 0;
	bool is_return = false;
	for (const uint8_t *at = chain.at; at < chain.end; at += 8) {
		uint64_t address = load_u64(at);
		if (UNLIKELY(address >= (uint64_t)PERF_CONTEXT_MAX)) {
			summary->deferred = address == CONTEXT_USER_DEFERRED && at + 8 < chain.end;
			if (summary->deferred) {
				summary->cookie = load_u64(at + 8);
				break;
			}
			int mode = mode_of_marker(address);
			repeats_leaf &= mode == locator->mode;
			is_return = false;
			locator_enter(locator, mode);
			if (mode == PERF_RECORD_MISC_USER)
				summary->user_start =
					MIN(summary->user_start, before + (size_t)(next - first));
			continue;
		}
		if (LIKELY(!repeats_leaf)) {
			TRY(locate(reader, locator, address - is_return, next));
			__builtin_prefetch(slots_of(reader, *next++));
		}
		skipped += repeats_leaf;
		repeats_leaf = false;
		is_return = true;
	}
	reader->locations.count = (size_t)(next - first);
	summary->addresses = reader->locations.count + skipped;
	return NULL;
}

struct perun_error *resolve_chain(struct perf_reader *reader, struct locator *locator,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret)
{
	frame_vec *frames = &reader->stack.frames;
	if (!reader->frame_cache)
		TRY(ALLOCATE(reader->frame_cache, (size_t)2 << CACHE_BITS));
	reader->locations.count = 0;
	TRY(vec_reserve(&reader->locations, cursor_left(&chain) / 8 + 1));
	TRY(vec_reserve(frames, cursor_left(&chain) / 8 + 1));
	int mode = leaf && leaf->mode ? MIN(leaf->mode, PERF_RECORD_MISC_HYPERVISOR)
				      : PERF_RECORD_MISC_USER;
	locator_enter(locator, mode);
	*ret = (struct chain_summary){ .user_start = mode != PERF_RECORD_MISC_USER ? SIZE_MAX
						     : leaf			   ? 0
							    : frames->count };

	/* Leaves are too varied for the cache. Look this one up last, when memory has answered. */
	struct location leaf_location = { 0 };
	if (leaf) {
		frames->count = 1;
		TRY(locate(reader, locator, leaf->ip, &leaf_location));
		if (leaf_location.binary)
			namer_prefetch_slot(&reader->namer, leaf_location.binary,
					    leaf_location.offset);
	}
	TRY(locate_chain(reader, locator, leaf, chain, ret));
	if (leaf_location.binary)
		namer_prefetch(&reader->namer, leaf_location.binary, leaf_location.offset);
	frame_code *next = frames->at + frames->count;
	vec_for_each(location, &reader->locations)
		TRY(frame_at(reader, *location, next++));
	frames->count = (size_t)(next - frames->at);
	ret->user_start = MIN(ret->user_start, frames->count);
	if (leaf) {
		TRY(place_at(reader, leaf_location, &reader->stack.leaf));
		frames->at[0] = reader->namer.places.at[reader->stack.leaf].frame;
	}
	return NULL;
}
