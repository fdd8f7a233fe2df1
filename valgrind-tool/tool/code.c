/* Which function a block is in. The importer gives functions their names; here, few matter. */
#include "tool.h"

#include <pub_tool_seqmatch.h>

bool has_seen_names;
const char *jitdump_path;

static struct object *objects;
static struct map functions; /* by object and offset */
static uint32_t last_id;

static struct object *object_of(const NSegment *segment)
{
	const char *path =
		segment && segment->kind != SkAnonC ? VG_(am_get_filename)(segment) : NULL;
	if (!path || starts_with(path, "/memfd:") || starts_with(path, "/dev/"))
		return NULL;
	for (struct object *known = objects; known; known = known->next)
		if (known->device == segment->dev && known->inode == segment->ino &&
		    !VG_(strcmp)(known->path, path))
			return known;
	struct object *object = keep(sizeof(*object));
	*object = (struct object){
		objects,	 segment->dev,
		segment->ino,	 VG_(strdup)("perun", path),
		.id = ++last_id, .is_loader = starts_with(VG_(basename)(path), "ld-")
	};
	read_elf(object);
	return objects = object;
}

/* This is how a runtime tells perf where its jitdump is. */
void notice_mapping(Addr address, SizeT length, Bool readable, Bool writable, Bool executable,
		    ULong handle)
{
	const NSegment *segment = executable ? VG_(am_find_nsegment)(address) : NULL;
	const char *path = segment ? VG_(am_get_filename)(segment) : NULL;
	if (path && VG_(string_match)("jit-*.dump", VG_(basename)(path)))
		jitdump_path = VG_(strdup)("perun", path);
}

/* Without its version or its parameters. It is valid until the next call. */
static const char *function_name(Addr address)
{
	static char plain[1024];
	const char *name = "";
	VG_(get_fnname)(VG_(current_DiEpoch)(), address, &name);
	VG_(strncpy)(plain, name, sizeof(plain) - 1);
	plain[VG_(strcspn)(plain, "@")] = '\0';
	char *at = VG_(strrchr)(plain, ')');
	if (!at || VG_(strchr)(at, ':'))
		return plain;
	for (int depth = 1; depth && at > plain; depth += (*at == ')') - (*at == '('))
		at--;
	if (at > plain)
		*at = '\0';
	return plain;
}

static enum allocator allocator_named(const char *name)
{
	static const struct {
		const char *name;
		enum allocator kind;
	} known[] = {
		{ "malloc", ALLOCATE },
		{ "valloc", ALLOCATE },
		{ "pvalloc", ALLOCATE },
		{ "operator new", ALLOCATE },
		{ "operator new[]", ALLOCATE },
		{ "calloc", ALLOCATE_ARRAY },
		{ "memalign", ALLOCATE_ALIGNED },
		{ "aligned_alloc", ALLOCATE_ALIGNED },
		{ "posix_memalign", ALLOCATE_INTO },
		{ "realloc", RESIZE },
		{ "reallocarray", RESIZE_ARRAY },
		{ "free", RELEASE },
		{ "cfree", RELEASE },
		{ "operator delete", RELEASE },
		{ "operator delete[]", RELEASE },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!VG_(strcmp)(name, known[i].name))
			return known[i].kind;
	return NO_ALLOCATOR;
}

/* Such forms of new and delete work on memory that the caller has. */
static bool is_placement_form(Addr address)
{
	const char *name = "";
	VG_(get_fnname)(VG_(current_DiEpoch)(), address, &name);
	const char *second = VG_(strchr)(name, ',');
	return second && !starts_with(second, ", std::") && !starts_with(second, ", unsigned long");
}

static struct function *new_function(struct location start)
{
	struct function *function = keep(sizeof(*function));
	*function = (struct function){ start, .id = ++last_id };
	return function;
}

static struct function *function_at(struct object *object, uint64_t offset, Addr address,
				    bool is_stub)
{
	void **place = map_place(&functions, (uintptr_t)object, offset);
	if (*place)
		return *place;
	struct function *function = *place = new_function((struct location){ object, offset, 0 });
	function->is_stub = is_stub;
	const char *name = is_stub ? "" : function_name(address);
	for (size_t i = 0; i < options.collect_in_count && *name; i++)
		function->starts_collecting |= VG_(string_match)(options.collect_in[i], name);
	/* The loader has a malloc of its own, for before the real one is there. */
	function->allocator = object->is_loader ? NO_ALLOCATOR : allocator_named(name);
	if (function->allocator && is_placement_form(address))
		function->allocator = NO_ALLOCATOR;
	has_seen_names |= *name && !starts_with(VG_(basename)(object->path), "perun-");
	return function;
}

/* How far @address is into its function, by the unwind table or else by a symbol; or -1. */
static int64_t depth_in_function(const struct object *object, uint64_t offset, Addr address)
{
	size_t low = 0, high = object->function_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (object->functions[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && offset < object->functions[low - 1].end)
		return (int64_t)(offset - object->functions[low - 1].start);
	const char *name = NULL;
	if (VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &name))
		return 0;
	const char *plus = VG_(get_fnname_w_offset)(VG_(current_DiEpoch)(), address, &name)
				   ? VG_(strrchr)(name, '+')
				   : NULL;
	return plus ? VG_(strtoll10)(plus + 1, NULL) : -1;
}

struct block *block_at(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	struct object *object = object_of(segment);
	struct block *block = keep(sizeof(*block));
	block->id = ++last_id;
	if (!object) {
		block->start = (struct location){ NULL, address, monotonic_time() };
		return block;
	}
	uint64_t offset = (uint64_t)segment->offset + address - segment->start;
	block->start = (struct location){ object, offset, 0 };
	for (const struct range *stubs = object->stubs;
	     stubs < object->stubs + COUNT_OF(object->stubs); stubs++)
		if (offset >= stubs->start && offset < stubs->end)
			block->function = function_at(object, stubs->start, address, true);
	int64_t depth = block->function ? -1 : depth_in_function(object, offset, address);
	if (depth >= 0)
		block->function =
			function_at(object, offset - (uint64_t)depth, address - (Addr)depth, false);
	block->is_entry = !depth || (block->function && block->function->is_stub);
	return block;
}

struct function *function_called_at(struct block *block)
{
	if (!block->called_here)
		block->called_here = new_function(block->start);
	return block->called_here;
}

struct function *region_named(const char *name)
{
	static struct map regions;
	uint64_t hash = 1;
	for (const char *at = name; *at; at++)
		hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
	for (uint64_t tries = 1;; tries++) {
		struct function **place = (struct function **)map_place(&regions, tries, hash);
		if (!*place) {
			*place = new_function((struct location){ 0 });
			(*place)->region = VG_(strdup)("perun", name);
			for (size_t i = 0; i < options.collect_in_count; i++)
				(*place)->starts_collecting |=
					VG_(string_match)(options.collect_in[i], name);
		}
		if (!VG_(strcmp)((*place)->region, name))
			return *place;
	}
}
