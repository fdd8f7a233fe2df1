/* Where noise hides the cause, the best that can be offered is where to look first. */
#include "engine/explain/growth.h"

enum {
	MOST_SUSPECTS = 3
};

static enum code_state weight_of(const struct suspect *suspect)
{
	return suspect->clue.state >= CODE_RECOMPILED ? suspect->clue.state : CODE_UNKNOWN;
}

static int by_likelihood(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	return weight_of(a) != weight_of(b) ? COMPARE(weight_of(b), weight_of(a))
	       : a->change != b->change	    ? COMPARE(b->change, a->change)
					    : COMPARE(a->function, b->function);
}

static bool noise_may_hide_cause(const struct explanation *self)
{
	const struct metric *metric = self->metric->of[BASE];
	vec_for_each(cause, &self->causes)
		if (cause->is_clear)
			return false;
	return metric->noise != PERUN_EXACT && !metric->higher_is_better &&
	       (self->finding != FOUND_NOTHING || self->total.verdict == VERDICT_UNCLEAR);
}

struct perun_error *add_suspects(struct explanation *self, struct evidence *evidence,
				 const function_row_vec *rows)
{
	if (!rows->count || !noise_may_hide_cause(self))
		return NULL;
	TRY(evidence_gather(evidence));
	AUTO_FREE bool *is_cause = NULL;
	TRY(ALLOCATE(is_cause, evidence->overlay->functions.count));
	vec_for_each(cause, &self->causes)
		is_cause[cause->function] = true;
	vec_for_each(row, rows) {
		if (is_cause[row->function])
			continue;
		struct suspect suspect = { row->function, .clue = evidence->clues[row->function] };
		for (enum side side = BASE; side < SIDES; side++)
			suspect.cost[side] =
				metric_mean(self->metric, side, row->cost[SELF_COST][side]);
		suspect.change = change_of(suspect.cost);
		/* Changed code need not cost more itself to make other code do so. */
		if (suspect.change > 0 || weight_of(&suspect) != CODE_UNKNOWN)
			TRY(vec_push(&self->suspects, suspect));
	}
	vec_sort(&self->suspects, by_likelihood);
	self->suspects.count = MIN(self->suspects.count, MOST_SUSPECTS);
	return self->finding == FOUND_NOTHING && self->suspects.count ? add_notes(self) : NULL;
}
