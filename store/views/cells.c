#include "views/cells.h"

#include "views/amounts.h"

struct cell *amount_cell(struct cell *cell, const struct metric_pair *metric, enum side side,
			 int64_t value)
{
	cell->number = format_amount(metric_mean(metric, side, value), metric->of[side]->unit);
	cell->style = value ? STYLE_PLAIN : STYLE_DIM;
	return cell + 1;
}

struct cell *cost_cells(struct cell *cell, const struct metric_pair *metric, int64_t value)
{
	cell = amount_cell(cell, metric, BASE, value);
	cell->number = format_share((double)value, (double)metric->of[BASE]->total);
	cell->style = STYLE_DIM;
	return cell + 1;
}

enum style direction_style(const struct metric_pair *metric, const int64_t values[SIDES])
{
	double change = metric_change(metric, values[BASE], values[TARGET]);
	if (change == 0)
		return STYLE_DIM;
	return (change > 0) == metric->of[BASE]->higher_is_better ? STYLE_GOOD : STYLE_BAD;
}

enum style verdict_style(enum verdict verdict)
{
	return verdict == VERDICT_WORSE	   ? STYLE_BAD
	       : verdict == VERDICT_BETTER ? STYLE_GOOD
					   : STYLE_DIM;
}

struct cell *change_cell(struct cell *cell, const struct metric_pair *metric,
			 const int64_t values[SIDES], enum style style)
{
	cell->number = format_change(metric_change(metric, values[BASE], values[TARGET]),
				     metric->of[BASE]->unit);
	cell->style = style;
	return cell + 1;
}

struct cell *growth_cells(struct cell *cell, const struct metric_pair *metric,
			  const int64_t values[SIDES], enum style style)
{
	cell = change_cell(cell, metric, values, style);
	cell->number = format_growth(metric_mean(metric, BASE, values[BASE]),
				     metric_change(metric, values[BASE], values[TARGET]));
	cell->style = style;
	return cell + 1;
}

struct cell *comparison_cells(struct cell *cell, const struct metric_pair *metric,
			      const int64_t values[SIDES], enum style style)
{
	cell = amount_cell(cell, metric, BASE, values[BASE]);
	cell = amount_cell(cell, metric, TARGET, values[TARGET]);
	return growth_cells(cell, metric, values, style);
}

struct cell *word_cell(struct cell *cell, const char *text, enum style style)
{
	*cell = (struct cell){ .text = text, .style = style };
	return cell + 1;
}
