/*
 * .llvm.callgraph has a record for each function: a version, flags, its entry, its type, and lists
 * of its direct callees and of the types that it calls through pointers. It has no call sites.
 */
#include "base/leb128.h"
#include "contrib/heap/graph/extract.h"

enum {
	MAY_BE_TARGET = 1,
	HAS_CALLEES = 2,
	HAS_CALLED_TYPES = 4
};

static struct cursor take_list(struct cursor *section, size_t item_size)
{
	uint64_t count = cursor_leb128(section, false);
	const uint8_t *list = cursor_take(section, count, item_size);
	return list ? cursor_over(list, count * item_size) : *section;
}

struct perun_error *read_clang_section(struct extraction *extraction, struct cursor section,
				       size_t pointer_size)
{
	for (size_t size = cursor_left(&section); cursor_left(&section);) {
		size_t offset = size - cursor_left(&section);
		uint8_t version = cursor_u8(&section), flags = cursor_u8(&section);
		uint64_t entry = pointer_size == 4 ? cursor_u32(&section) : cursor_u64(&section);
		uint64_t type = cursor_u64(&section);
		if (flags & HAS_CALLEES)
			take_list(&section, pointer_size);
		struct cursor types = flags & HAS_CALLED_TYPES ? take_list(&section, 8)
							       : cursor_over(section.at, 0);
		if (version || section.overrun)
			return fail("offset %zu of .llvm.callgraph: %s; give --no-types", offset,
				    version ? "the version is unknown" : "a record is cut short");
		/* The linker leaves the records of functions that it drops. */
		struct routine *routine = routine_entered_at(extraction, entry);
		if (!routine)
			continue;
		/* Functions that it has folded into one may differ in type. */
		routine->type = routine->is_described && routine->type != type ? 0 : type;
		routine->may_be_target |= flags & MAY_BE_TARGET;
		routine->is_described = true;
		while (cursor_left(&types))
			TRY(vec_push(&extraction->called_types,
				     (struct keyed){ (uint64_t)(routine - extraction->routines.at),
						     cursor_u64(&types) }));
	}
	return NULL;
}
