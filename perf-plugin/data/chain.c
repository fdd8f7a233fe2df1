/* From the addresses of a call chain to places. This runs once per frame, so it is cached. */
#include "perf-plugin/data/reader.h"

enum {
	CACHE_BITS = 16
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

static struct perun_error *look_up(struct perf_reader *reader, const struct context *context,
				   uint64_t address, struct cached_place *slot)
{
	const struct mapping *mapping = address_space_find(context->space, address);
	uint32_t place = UNMAPPED_PLACE;
	if (mapping)
		TRY(namer_place(&reader->namer, mapping->binary,
				address - mapping->start + mapping->offset, &place));
	else if (context->is_kernel)
		TRY(namer_place(&reader->namer, reader->kernel, address, &place));
	*slot = (struct cached_place){ address, context->version, place };
	return NULL;
}

/* reader->frames has room. */
static inline struct perun_error *add_frame(struct perf_reader *reader,
					    const struct context *context, uint64_t address)
{
	uint64_t mixed = (address ^ (uint64_t)context->version << 20) * 0x9e3779b97f4a7c15U;
	struct cached_place *slot = &reader->place_cache[mixed >> (64 - CACHE_BITS)];
	if (UNLIKELY(slot->address != address || slot->version != context->version))
		TRY(look_up(reader, context, address, slot));
	reader->frames.at[reader->frames.count++] = slot->place;
	return NULL;
}

struct perun_error *resolve_chain(struct perf_reader *reader, const struct address_space *space,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret)
{
	if (!reader->place_cache)
		TRY(ALLOCATE(reader->place_cache, (size_t)1 << CACHE_BITS));
	TRY(vec_reserve(&reader->frames, cursor_left(&chain) / 8 + 1));
	*ret = (struct chain_summary){ .user_start = SIZE_MAX };
	int mode = leaf && leaf->mode ? leaf->mode : PERF_RECORD_MISC_USER;
	struct context context = context_of(reader, space, mode);
	if (mode == PERF_RECORD_MISC_USER)
		ret->user_start = reader->frames.count;
	if (leaf)
		TRY(add_frame(reader, &context, leaf->ip));

	/* The chain repeats the sample's address, or with a precise event one close to it. */
	bool repeats_leaf = leaf, interrupted = true;
	while (cursor_left(&chain)) {
		uint64_t address = cursor_u64(&chain);
		if (LIKELY(address < (uint64_t)PERF_CONTEXT_MAX)) {
			/* A return address may lie past the end of a function that never returns.
			 */
			if (!repeats_leaf)
				TRY(add_frame(reader, &context, address - !interrupted));
			repeats_leaf = interrupted = false;
		} else if (address == CONTEXT_USER_DEFERRED) {
			ret->deferred = true;
			ret->cookie = cursor_u64(&chain);
			break;
		} else {
			int next = mode_of_marker(address);
			repeats_leaf &= next == MIN(mode, PERF_RECORD_MISC_HYPERVISOR);
			interrupted = true;
			context = context_of(reader, space, next);
			if (next == PERF_RECORD_MISC_USER)
				ret->user_start = MIN(ret->user_start, reader->frames.count);
		}
	}
	ret->user_start = MIN(ret->user_start, reader->frames.count);
	return NULL;
}
