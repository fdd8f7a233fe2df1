/* Aligned columns that fit the terminal. Cells are untrusted text. */
#pragma once

#include <stdio.h>

#include "base/decimal.h"
#include "base/error.h"

struct terminal {
	FILE *out;
	size_t width; /* 0 if lines may be of any length */
	bool colour;
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_BAD,
	STYLE_GOOD,
};

void print_styled(const struct terminal *terminal, enum style style, const char *text);

enum fit {
	FIT_NUMBER,	/* right-aligned, never cut */
	FIT_WORD,	/* left-aligned, never cut */
	FIT_KEEP_START, /* cut at the end if need be */
	FIT_KEEP_END,
};

struct table_column {
	const char *title;
	enum fit fit;
	/** In a narrow terminal, columns go in descending order of this; those with 0 stay. */
	int spare;
};

struct cell {
	const char *text; /* NULL for the number */
	struct number_text number;
	enum style style;
	size_t depth; /* in a tree: shown by indenting, and as a number where that ends */
};

enum {
	MAX_COLUMNS = 64
};

/** Fills the zeroed @cells of @row. It is called twice per row, so that no row is kept. */
typedef struct perun_error *fill_row(void *context, size_t row, struct cell *cells);

/** A column whose cells are all empty is left out. */
struct perun_error *table_print(const struct terminal *terminal, const struct table_column *columns,
				size_t column_count, size_t rows, fill_row *fill,
				void *context) MUST_CHECK;
