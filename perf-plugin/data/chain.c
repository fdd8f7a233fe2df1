/* From the addresses of a call chain to frames. This runs once per frame, so it is cached. */
#include "perf-plugin/data/reader.h"

enum {
	CACHE_BITS = 15
};

/* Address spaces count their versions from 1, and these stand for those that have none. */
#define VERSION_EMPTY NONE
#define VERSION_NO_MODULES (NONE - 1)

struct context {
	const struct address_space *space;
	uint32_t version;
	bool is_kernel;
};

static struct context context_of(const struct perf_reader *reader, const struct address_space *user,
				 int mode)
{
	const struct address_space *kernel = reader->tasks.kernel;
	if (mode == PERF_RECORD_MISC_KERNEL)
		return (struct context){ kernel, kernel ? kernel->version : VERSION_NO_MODULES,
					 true };
	if (mode == PERF_RECORD_MISC_USER && user)
		return (struct context){ user, user->version, false };
	return (struct context){ NULL, VERSION_EMPTY, false };
}

static int mode_of_marker(uint64_t marker)
{
	return marker == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
	       : marker == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
						       : PERF_RECORD_MISC_HYPERVISOR;
}

struct location {
	struct binary *binary; /* NULL if the address is in none */
	uint64_t offset;
};

static struct location locate(const struct perf_reader *reader, const struct context *context,
			      uint64_t address)
{
	const struct mapping *mapping = address_space_find(context->space, address);
	if (mapping)
		return (struct location){ mapping->binary,
					  address - mapping->start + mapping->offset };
	return (struct location){ context->is_kernel ? reader->kernel : NULL, address };
}

static struct perun_error *find_place(struct perf_reader *reader, struct location at, uint32_t *ret)
{
	*ret = UNMAPPED_PLACE;
	return at.binary ? namer_place(&reader->namer, at.binary, at.offset, ret) : NULL;
}

/* Each address has a pair of slots, the newer first. */
static struct perun_error *fill_slot(struct perf_reader *reader, const struct context *context,
				     uint64_t address, struct cached_frame *slots)
{
	uint32_t place = UNMAPPED_PLACE;
	TRY(find_place(reader, locate(reader, context, address), &place));
	slots[1] = slots[0];
	slots[0] = (struct cached_frame){ address, context->version,
					  reader->namer.places.at[place].frame };
	return NULL;
}

static struct cached_frame *slots_of(const struct perf_reader *reader,
				     const struct context *context, uint64_t address)
{
	uint64_t mixed = (address ^ (uint64_t)context->version << 20) * 0x9e3779b97f4a7c15U;
	return &reader->frame_cache[2 * (mixed >> (64 - CACHE_BITS))];
}

/* Without a branch, which could not be predicted. */
static bool holds(const struct cached_frame *slot, uint64_t address, uint32_t version)
{
	return !((slot->address ^ address) | (slot->version ^ version));
}

static bool is_marker(uint64_t address)
{
	return address >= (uint64_t)PERF_CONTEXT_MAX;
}

/*
 * Append the frames up to the next marker; the stack has room. All but the first are return
 * addresses, which may lie past the end of a function that never returns, so step back into it.
 */
static struct perun_error *add_frames(struct perf_reader *reader, struct context context,
				      struct cursor *chain, bool skip_first)
{
	frame_vec *frames = &reader->stack.frames;
	frame_code *next = frames->at + frames->count;
	const uint8_t *first = chain->at, *end = first;
	for (; end < chain->end && !is_marker(load_u64(end)); end += 8)
		__builtin_prefetch(slots_of(reader, &context, load_u64(end) - 1));
	for (const uint8_t *at = first + (skip_first ? 8 : 0); at < end; at += 8) {
		uint64_t address = load_u64(at) - (at != first);
		struct cached_frame *slots = slots_of(reader, &context, address);
		const struct cached_frame *slot =
			&slots[holds(&slots[1], address, context.version)];
		if (UNLIKELY(!holds(slot, address, context.version)))
			TRY(fill_slot(reader, &context, address, slots));
		*next++ = slot->frame;
	}
	chain->at = end;
	frames->count = (size_t)(next - frames->at);
	return NULL;
}

struct perun_error *resolve_chain(struct perf_reader *reader, const struct address_space *space,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret)
{
	frame_vec *frames = &reader->stack.frames;
	if (!reader->frame_cache)
		TRY(ALLOCATE(reader->frame_cache, (size_t)2 << CACHE_BITS));
	TRY(vec_reserve(frames, cursor_left(&chain) / 8 + 1));
	*ret = (struct chain_summary){ .user_start = SIZE_MAX };
	int mode = leaf && leaf->mode ? leaf->mode : PERF_RECORD_MISC_USER;
	struct context context = context_of(reader, space, mode);
	/* Leaves are too varied for the cache. Look this one up last, when memory has answered. */
	struct location leaf_location =
		leaf ? locate(reader, &context, leaf->ip) : (struct location){ 0 };
	if (leaf_location.binary)
		namer_prefetch(&reader->namer, leaf_location.binary, leaf_location.offset);

	if (leaf) {
		frames->count = 1;
		ret->user_start = mode == PERF_RECORD_MISC_USER ? 0 : SIZE_MAX;
	}

	/* The chain repeats the sample's address, or with a precise event one close to it. */
	bool repeats_leaf = leaf;
	while (cursor_left(&chain)) {
		if (!is_marker(load_u64(chain.at))) {
			TRY(add_frames(reader, context, &chain, repeats_leaf));
			repeats_leaf = false;
			continue;
		}
		uint64_t marker = cursor_u64(&chain);
		if (marker == CONTEXT_USER_DEFERRED) {
			ret->deferred = true;
			ret->cookie = cursor_u64(&chain);
			break;
		}
		int next = mode_of_marker(marker);
		repeats_leaf &= next == MIN(mode, PERF_RECORD_MISC_HYPERVISOR);
		context = context_of(reader, space, next);
		if (next == PERF_RECORD_MISC_USER)
			ret->user_start = MIN(ret->user_start, frames->count);
	}
	ret->user_start = MIN(ret->user_start, frames->count);
	if (leaf) {
		TRY(find_place(reader, leaf_location, &reader->stack.leaf));
		frames->at[0] = reader->namer.places.at[reader->stack.leaf].frame;
	}
	return NULL;
}
