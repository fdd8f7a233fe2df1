/* The cells that tables of costs share. Each of these fills some, and returns the next. */
#pragma once

#include "engine/verdict.h"
#include "views/table.h"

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
