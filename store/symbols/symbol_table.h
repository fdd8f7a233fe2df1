/* Address ranges with names. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct symbol {
	uint64_t start, end;
	const char *name; /* as in the binary: see symbol_display_name() */
	const char *file; /* of a static function, else NULL */
	/** Of several at one address, the highest is kept; of equals, the one added first. */
	uint32_t preference;
	/** Free for whoever looks it up, to remember what they made of it; at first 0. */
	uint32_t memo;
	/** It has no size: it reaches to the next symbol, and at most to @end. */
	bool open_ended;
	/** For debug_info.c: where the ranges of its inlined calls are, once that is known. */
	bool inlined_known;
	uint32_t first_inlined, inlined_count;
};

struct symbol_table {
	VEC(struct symbol) symbols;
	/** Once it is finished: how many symbols start before each stretch of 2^stretch_bits bytes.
	 */
	VEC(uint32_t) before_stretch;
	int stretch_bits;
	struct arena names; /* for those that no mapped file holds */
};

void symbol_table_release(struct symbol_table *table);

/** Sort the symbols and settle aliases. Call it after adding and before searching. */
struct perun_error *symbol_table_finish(struct symbol_table *table) MUST_CHECK;

/** NULL if no symbol covers @address. */
struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
