/* From the addresses of a call chain to frames. This runs once per frame, so it is cached. */
#include "perf-plugin/data/reader.h"
#include "symbols/jit.h"

enum {
	CACHE_BITS = 15,
	CACHE_SETS = 1 << CACHE_BITS
};

/* Brings the addresses of an x86 kernel, which are its offsets, into 32 bits as well. */
#define OFFSET_BIAS (UINT64_C(1) << 31)

struct chain_cache {
	struct cached_frame {
		uint32_t key; /* its low half */
		frame_code frame;
	} frames[2 * CACHE_SETS];
	struct cached_leaf {
		uint32_t key;
		struct leaf leaf;
	} leaves[2 * CACHE_SETS];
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

/*
 * The cache knows an address by a key: 1 plus the index of its binary, over 32 bits of its offset.
 * Where those would not do, the key is the place. The low half of a key is 0 only if all of it is.
 */
static bool has_short_offsets(const struct mapping *mapping)
{
	uint64_t first = mapping->offset + OFFSET_BIAS, size = mapping->end - mapping->start;
	return mapping->binary && mapping->binary->index < CACHE_SETS - 1 &&
	       mapping->end < (uint64_t)PERF_CONTEXT_MAX && first - 1 < UINT32_MAX &&
	       size - 1 <= UINT32_MAX - first;
}

static struct perun_error *place_of_key(struct perf_reader *reader, uint64_t key, uint32_t *ret)
{
	*ret = (uint32_t)key;
	if (!(key >> 32))
		return NULL;
	return namer_place(&reader->namer, reader->namer.binaries.binaries.at[(key >> 32) - 1],
			   (uint64_t)(uint32_t)key - OFFSET_BIAS, ret);
}

/* The first of a pair of slots, which is the newer. Keys that share it differ in their low halves.
 */
static size_t slots_of(uint64_t key)
{
	return 2 * (((uint32_t)key * 0x9e3779b1U >> (32 - CACHE_BITS)) ^ key >> 32);
}

static struct perun_error *find_key(struct perf_reader *reader, struct locator *locator,
				    uint64_t address, uint64_t *ret)
{
	struct location at = { 0 };
	TRY(locate(reader, locator, address, &at));
	uint32_t place = UNMAPPED_PLACE;
	bool is_short = has_short_offsets(&locator->known);
	if (!is_short)
		TRY(place_at(reader, at, &place));
	*ret = is_short ? ((uint64_t)(at.binary->index + 1) << 32) + at.offset + OFFSET_BIAS
			: place;
	return NULL;
}

/* Leaves are so varied that they would drive the callers out of a common cache. */
static struct perun_error *set_leaf(struct perf_reader *reader, uint64_t key)
{
	struct cached_leaf *slots = &reader->cache->leaves[slots_of(key)];
	const struct cached_leaf *slot = &slots[slots[1].key == (uint32_t)key];
	if (slot->key != (uint32_t)key) {
		uint32_t place = UNMAPPED_PLACE;
		TRY(place_of_key(reader, key, &place));
		slots[1] = slots[0];
		slots[0].key = (uint32_t)key;
		TRY(namer_leaf(&reader->namer, place, &slots[0].leaf));
	}
	reader->stack.leaf = slot->leaf;
	reader->stack.frames.at[0] = slot->leaf.frame;
	return NULL;
}

static struct perun_error *append_frames(struct perf_reader *reader)
{
	struct cached_frame *cache = reader->cache->frames;
	frame_vec *frames = &reader->stack.frames;
	frame_code *next = frames->at + frames->count;
	frames->count += reader->keys.count;
	for (const uint64_t *key = reader->keys.at, *end = key + reader->keys.count; key < end;
	     key++) {
		struct cached_frame *slots = &cache[slots_of(*key)];
		/* Without a branch, which could not be predicted. */
		const struct cached_frame *slot = &slots[slots[1].key == (uint32_t)*key];
		if (UNLIKELY(slot->key != (uint32_t)*key)) {
			uint32_t place = UNMAPPED_PLACE;
			TRY(place_of_key(reader, *key, &place));
			slots[1] = slots[0];
			slots[0] = (struct cached_frame){ (uint32_t)*key,
							  reader->namer.places.at[place].frame };
		}
		*next++ = slot->frame;
	}
	return NULL;
}

/* Add the key of @address, and those of the return addresses in @rest that share its mapping. */
static struct perun_error *add_keys(struct perf_reader *reader, struct locator *locator,
				    uint64_t address, struct cursor *rest)
{
	uint64_t *next = reader->keys.at + reader->keys.count, key = 0;
	TRY(find_key(reader, locator, address, &key));
	uint64_t start = locator->known.start, size = key >> 32 ? locator->known.end - start : 0;
	const struct cached_frame *cache = reader->cache->frames;
	const uint8_t *at = rest->at, *end = rest->end;
	for (uint64_t to_key = key - address;; at += 8) {
		*next = address + to_key;
		__builtin_prefetch(&cache[slots_of(*next++)]);
		if (at == end)
			break;
		address = load_u64(at) - 1;
		if (address - start >= size)
			break;
	}
	rest->at = at;
	reader->keys.count = (size_t)(next - reader->keys.at);
	return NULL;
}

static int mode_of_marker(uint64_t marker)
{
	return marker == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
	       : marker == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
						       : PERF_RECORD_MISC_HYPERVISOR;
}

/*
 * Fill reader->keys, and ask memory for their slots. The chain repeats the sample's own
 * address, or with a precise event one close to it. Return addresses may lie past the end of a
 * function that never returns, so step back into the call.
 */
static struct perun_error *locate_chain(struct perf_reader *reader, struct locator *locator,
					bool repeats_leaf, struct cursor chain,
					struct chain_summary *summary)
{
	size_t skipped = 0;
	bool is_return = false;
	while (cursor_left(&chain)) {
		uint64_t address = cursor_u64(&chain);
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			summary->deferred = address == CONTEXT_USER_DEFERRED && cursor_left(&chain);
			if (summary->deferred) {
				summary->cookie = cursor_u64(&chain);
				break;
			}
			int mode = mode_of_marker(address);
			repeats_leaf &= mode == locator->mode;
			is_return = false;
			locator_enter(locator, mode);
			if (mode == PERF_RECORD_MISC_USER)
				summary->user_start =
					MIN(summary->user_start,
					    reader->stack.frames.count + reader->keys.count);
			continue;
		}
		if (!repeats_leaf)
			TRY(add_keys(reader, locator, address - is_return, &chain));
		skipped += repeats_leaf;
		repeats_leaf = false;
		is_return = true;
	}
	summary->addresses = reader->keys.count + skipped;
	return NULL;
}

struct perun_error *resolve_chain(struct perf_reader *reader, struct locator *locator,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret)
{
	frame_vec *frames = &reader->stack.frames;
	if (!reader->cache && !(reader->cache = allocate_cache(sizeof(*reader->cache))))
		return &out_of_memory;
	reader->keys.count = 0;
	TRY(vec_reserve(&reader->keys, cursor_left(&chain) / 8 + 1));
	TRY(vec_reserve(frames, cursor_left(&chain) / 8 + 1));
	int mode = leaf && leaf->mode ? MIN(leaf->mode, PERF_RECORD_MISC_HYPERVISOR)
				      : PERF_RECORD_MISC_USER;
	locator_enter(locator, mode);
	*ret = (struct chain_summary){ .user_start = mode != PERF_RECORD_MISC_USER ? SIZE_MAX
						     : leaf			   ? 0
							    : frames->count };

	/* Look the leaf up last, when memory has answered. */
	uint64_t leaf_key = 0;
	if (leaf) {
		frames->count = 1;
		TRY(find_key(reader, locator, leaf->ip, &leaf_key));
		__builtin_prefetch(&reader->cache->leaves[slots_of(leaf_key)]);
		if (leaf_key >> 32)
			namer_prefetch(&reader->namer, locator->known.binary,
				       (uint64_t)(uint32_t)leaf_key - OFFSET_BIAS);
	}
	TRY(locate_chain(reader, locator, leaf, chain, ret));
	TRY(append_frames(reader));
	ret->user_start = MIN(ret->user_start, frames->count);
	return leaf ? set_leaf(reader, leaf_key) : NULL;
}
