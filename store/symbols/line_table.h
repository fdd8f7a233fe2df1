/*
 * One unit's table in .debug_line, of DWARF 2 to 5. libdw's reader allocates and sorts row by row,
 * which made a sixth of an import, so this one is our own.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct line_sections {
	struct cursor lines, line_strings, strings;
};

struct line_file {
	const char *directory, *name; /* either may be NULL; the directory may be relative */
};

typedef VEC(struct line_file) line_file_vec;

struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line; /* 0 where code ends, or is of no line */
};

struct line_table {
	line_file_vec files;	   /* by the numbers that DWARF uses */
	VEC(struct line_row) rows; /* by address */
};

void line_table_release(struct line_table *table);

/** Read the table at @offset. Damage only makes it shorter. Names point into @sections. */
struct perun_error *line_table_read(const struct line_sections *sections, uint64_t offset,
				    struct line_table *table) MUST_CHECK;

/** NULL if @address has no line in a named file. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
