/* Profiles as the Callgrind format wants them: a row per line or call, and a column per event. */
#pragma once

#include "formats/callgrind.h"

struct sheet_function {
	const char *name;
	uint32_t object, file; /* names of the sheet */
	uint32_t line;	       /* its first, or 0 */
};

struct sheet_row {
	uint32_t function;
	uint32_t callee; /* NONE for self cost */
	uint32_t file, line;
	double count;
};

struct sheet {
	size_t columns;
	bool has_lines, has_counts;
	struct string_pool names;	      /* name 0 is empty */
	VEC(struct sheet_function) functions; /* by pair; the last one is the root */
	VEC(struct sheet_row) rows;
	VEC(long double) values; /* row by row: means per run, so not whole yet */
	struct id_table by_line, by_call;
};

struct perun_error *sheet_init(struct sheet *sheet, size_t pairs) MUST_CHECK;
void sheet_release(struct sheet *sheet);

/** Name the functions of @side, before its costs are added. A later side wins. */
struct perun_error *sheet_add_functions(struct sheet *sheet,
					const struct callgrind_side *side) MUST_CHECK;

/** Fill @column with the metric of @side, in units of 10^-@scale. */
struct perun_error *sheet_add_costs(struct sheet *sheet, const struct callgrind_side *side,
				    size_t column, int scale) MUST_CHECK;

static inline long double *sheet_values(const struct sheet *sheet, size_t row)
{
	return sheet->values.at + row * sheet->columns;
}

static inline uint32_t sheet_root(const struct sheet *sheet)
{
	return (uint32_t)sheet->functions.count - 1;
}
