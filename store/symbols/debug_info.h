/* Source lines and inlined calls, from DWARF. Only the parts that are asked about are read. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary.h"

struct source_line {
	/** Each part of the path is relative to the one before, unless it is absolute or NULL. */
	const char *base, *directory, *file;
	uint32_t line;
};

/** The path of the file of @source, which has one. The caller frees it. */
struct perun_error *source_path(const struct source_line *source, char **ret) MUST_CHECK;

/** Code of one function that was inlined into another. */
struct inlined_call {
	const char *name; /* see symbol_display_name() */
	const char *file; /* of a static function, else NULL */
	uint32_t outer;	  /* the inlined call that this one is in, or NONE */
	uint32_t memo;	  /* as in struct symbol */
};

void debug_info_free(struct debug_info *info);

/** The DWARF of an open binary, or NULL. */
struct perun_error *binary_dwarf(struct binary *binary, Dwarf **ret) MUST_CHECK;

/* These take addresses from binary_find(). They find nothing in a binary that @set rules out. */

struct perun_error *binary_find_line(const struct binary_set *set, struct binary *binary,
				     uint64_t address, struct source_line *ret) MUST_CHECK;

/** The innermost inlined call at @address in @symbol, or NONE. */
struct perun_error *binary_find_inlined(const struct binary_set *set, struct binary *binary,
					struct symbol *symbol, uint64_t address,
					uint32_t *ret) MUST_CHECK;

/** Valid until the next look-up. */
struct inlined_call *binary_inlined_call(const struct binary *binary, uint32_t call);
