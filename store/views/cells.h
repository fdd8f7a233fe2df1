/* The cells that tables of costs share. Each of these fills some, and returns the next. */
#pragma once

#include "base/files.h"
#include "engine/verdict.h"
#include "views/table.h"

/* The columns for those. */
/* clang-format off */
#define NUMBER(title, spare) { title, FIT_NUMBER, spare }
#define COMPARISON(before) NUMBER(before, 1), NUMBER("After", 1), NUMBER("Change", 0), NUMBER("", 0)
#define FUNCTION { "Function", FIT_KEEP_START, 0 }, { "Object", FIT_KEEP_START, 2 }
/* clang-format on */

struct cell *amount_cell(struct cell *cell, const struct metric_pair *metric, enum side side,
			 int64_t value);

/** The amount and its share of the whole. */
struct cell *cost_cells(struct cell *cell, const struct metric_pair *metric, int64_t value);

enum style direction_style(const struct metric_pair *metric, const int64_t values[SIDES]);

enum style verdict_style(enum verdict verdict);

struct cell *change_cell(struct cell *cell, const struct metric_pair *metric,
			 const int64_t values[SIDES], enum style style);

/** The absolute and the relative change. */
struct cell *growth_cells(struct cell *cell, const struct metric_pair *metric,
			  const int64_t values[SIDES], enum style style);

/** Before, after, and the absolute and relative change. */
struct cell *comparison_cells(struct cell *cell, const struct metric_pair *metric,
			      const int64_t values[SIDES], enum style style);

struct cell *word_cell(struct cell *cell, const char *text, enum style style);

/** The verdict, and for an unclear one the runs that would settle it. */
struct cell *verdict_cell(struct cell *cell, const struct judgement *judgement);

/** The interval of a change, in percent of @base if that is not 0. */
struct cell *interval_cell(struct cell *cell, const struct metric_pair *metric, int64_t base,
			   const struct judgement *judgement);

/** A function's name and its object. The first cell may point into @text. */
struct perun_error *function_cells(struct cell *cell, const struct overlay *overlay, uint32_t pair,
				   size_t depth, byte_vec *text) MUST_CHECK;

/** The words of @text in lines that fit the terminal. The last line is not ended. */
void print_wrapped(const struct terminal *terminal, const char *indent, const char *text);
void print_note(const struct terminal *terminal, const char *note);

/** A table of at most @limit rows after a blank line, and how many more there are. */
struct perun_error *print_limited(const struct terminal *terminal,
				  const struct table_column *columns, size_t column_count,
				  size_t rows, size_t limit, fill_row *fill,
				  void *context) MUST_CHECK;

/** The low end of the interval, for people: a cost of @base cannot fall by more than that. */
double possible_low(const struct judgement *judgement, double base);
