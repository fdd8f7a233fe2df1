#include <math.h>

#include "engine/explain/growth.h"

#define LEAST_SHARE 0.01 /* of the growth, for a cause */
#define CLEAR 2.0	 /* standard errors */

enum {
	MOST_BLAMED = 10
};

void explanation_release(struct explanation *explanation)
{
	vec_release(&explanation->causes);
	vec_release(&explanation->suspects);
	vec_release(&explanation->effects);
	vec_release(&explanation->notes);
	string_pool_release(&explanation->strings);
}

static int by_cause_and_size(const void *left, const void *right)
{
	const struct effect *a = left, *b = right;
	return a->cause != b->cause	  ? COMPARE(a->cause, b->cause)
	       : a->change != b->change	  ? COMPARE(b->change, a->change)
	       : a->subject != b->subject ? COMPARE(a->subject, b->subject)
					  : COMPARE(a->kind, b->kind);
}

static int by_importance(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;
	return a->change != b->change ? COMPARE(b->change, a->change)
				      : COMPARE(a->function, b->function);
}

static struct perun_error *collect_causes(struct explanation *self)
{
	vec_sort(&self->effects, by_cause_and_size);
	vec_for_each(effect, &self->effects) {
		if (effect == self->effects.at || effect[-1].cause != effect->cause)
			TRY(vec_push(
				&self->causes,
				(struct cause){ effect->cause, .effects = { effect },
						.clue = self->evidence->clues[effect->cause] }));
		struct cause *cause = vec_last(&self->causes);
		cause->effects.count++;
		cause->change += effect->change;
		cause->variance += effect->variance;
	}
	vec_sort(&self->causes, by_importance);
	return NULL;
}

/* The largest cause stays even within the noise, as the best guess; it is marked as unclear. */
static void drop_minor_causes(struct explanation *self)
{
	size_t kept = 0;
	double explained = 0;
	self->growth =
		mean_total(self->metric, TARGET) - self->drift * mean_total(self->metric, BASE);
	vec_for_each(cause, &self->causes) {
		bool stands_out = cause->change > CLEAR * sqrt(cause->variance);
		cause->is_clear = stands_out && self->finding == FOUND_REGRESSION;
		if (cause->change <= LEAST_SHARE * fmax(self->growth, 0) || (kept && !stands_out))
			continue;
		explained += cause->change;
		self->causes.at[kept++] = *cause;
	}
	self->causes.count = kept;
	/* Gains elsewhere would give shares of more than the whole. */
	self->growth = fmax(self->growth, explained);
}

/* Without an edit, the line of the function that costs most now is the best place to look. */
static struct perun_error *place_by_sites(struct explanation *self)
{
	const struct overlay *overlay = self->evidence->overlay;
	const struct perun_profile *profile = overlay->profiles[TARGET];
	AUTO_FREE const struct cost **costliest = NULL;
	TRY(ALLOCATE(costliest, overlay->functions.count));
	vec_for_each(cost, &self->metric->of[TARGET]->site_costs) {
		const struct site *site = &profile->sites.at[cost->place];
		if (!site->line)
			continue;
		const struct cost **best = &costliest[overlay->pair_of[TARGET][site->function]];
		*best = *best && (*best)->value >= cost->value ? *best : cost;
	}
	vec_for_each(cause, &self->causes) {
		if (cause->file || !costliest[cause->function])
			continue;
		const struct site *site = &profile->sites.at[costliest[cause->function]->place];
		cause->file = string_at(&profile->texts, site->file);
		if (cause->effects.at->kind == EFFECT_OWN_CODE)
			cause->first_line = cause->last_line = site->line;
	}
	return NULL;
}

static struct perun_error *place_causes(struct explanation *self)
{
	const struct evidence *evidence = self->evidence;
	size_t blamed = 0;
	vec_for_each(cause, &self->causes) {
		const struct source_edit *edit = cause->clue.edit;
		struct semantic_changes changes =
			diffkemp_find(evidence->diffkemp,
				      overlay_function(evidence->overlay, cause->function)->name);
		if (edit) {
			cause->file = edit->file;
			cause->first_line = edit->first_line;
			cause->last_line = edit->last_line;
		} else if (changes.count && *changes.at->file) {
			cause->file = changes.at->file;
			cause->first_line = cause->last_line = changes.at->line;
		}
		if (edit && blamed++ < MOST_BLAMED)
			TRY(edit_blame(&evidence->edits, edit, &self->strings, &cause->blame));
	}
	return place_by_sites(self);
}

struct perun_error *add_notes(struct explanation *self)
{
	const struct evidence *evidence = self->evidence;
	const struct overlay *overlay = evidence->overlay;
	bool lacks_place = false, has_changed_code = false, has_unknown_code = false;
	vec_for_each(cause, &self->causes)
		lacks_place |= !cause->file;
	for (size_t i = 0; i < overlay->functions.count; i++) {
		has_changed_code |= evidence->clues[i].state >= CODE_RECOMPILED;
		has_unknown_code |= evidence->clues[i].state == CODE_UNKNOWN;
	}
	const char *drift = NULL;
	if (self->causes.count && fabs(self->drift - 1) >= 0.02)
		TRY(string_format(&self->strings, &drift,
				  "Most functions cost %.0f%% %s alike. That is put down to the "
				  "machine, and left out.",
				  100 * fabs(self->drift - 1), self->drift > 1 ? "more" : "less"));
	const char *const notes[] = {
		self->total.method == METHOD_NONE
			? "One timed run a side cannot tell a change from noise; try --repeat 5."
			: NULL,
		self->finding == FOUND_SUSPICION && self->total.method != METHOD_NONE
			? "The runs vary too much for a verdict; more of them would tell."
			: NULL,
		drift,
		self->has_counts || !self->causes.count
			? NULL
			: "No call counts: more calls are inferred from how costs grew. "
			  "'record --with valgrind' counts them.",
		metric_is_estimated(overlay->profiles[TARGET], self->metric->of[TARGET])
			? "The stacks are estimated from caller-callee edges."
			: NULL,
		overlay->profiles[TARGET]->depth > 1
			? NULL
			: "No stacks: a change cannot be followed up to a caller.",
		evidence->edits.obstacle || evidence->edits.all.count ? evidence->edits.obstacle
		: !evidence->edits.is_of_work_tree && !strcmp(evidence->edits.commits[BASE].hex,
							      evidence->edits.commits[TARGET].hex)
			? "Git shows no edit, as both are tied to one commit; for builds of others, record with --commit."
			: "Git shows no edit of a C or C++ function between the two.",
		evidence->edits.is_of_work_tree && !evidence->edits.obstacle
			? "The target was not committed, so the files as they are now stand for it."
			: NULL,
		evidence->knows_code
			? NULL
			: "Nothing tells which code has changed, so this rests on costs alone.",
		has_changed_code || has_unknown_code
			? NULL
			: "No code that ran is known to have changed: look at the input, the "
			  "options and the machine.",
		lacks_place && overlay->profiles[TARGET]->sites.count <= 1
			? "No source lines: they need debug information, and a recording that keeps them."
			: NULL,
	};
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i])
			TRY(vec_push(&self->notes, notes[i]));
	return NULL;
}

struct perun_error *explain(struct evidence *evidence, const struct metric_pair *metric,
			    const function_row_vec *rows, struct explanation *ret)
{
	*ret = (struct explanation){ evidence, metric, .drift = 1,
				     .has_counts = counts_in(evidence->overlay) };
	TRY(find_regression(ret, rows));
	if (ret->finding == FOUND_NOTHING)
		return NULL;
	if (!metric_pair_has_stacks(metric) || metric->of[BASE]->higher_is_better)
		return vec_push(&ret->notes,
				"This metric is no cost of functions, so it has no causes among "
				"them; choose another with --metric.");
	SCOPED(growth) growth = { 0 };
	TRY(evidence_gather(evidence));
	/* Following noisy costs up the tree, with nothing else to go by, does worse than suspects.
	 */
	if (ret->finding == FOUND_SUSPICION && !ret->has_counts && !evidence->knows_code)
		return add_notes(ret);
	TRY(growth_build(ret, rows, &growth));
	TRY(attribute(&growth, evidence, &ret->effects));
	TRY(collect_causes(ret));
	drop_minor_causes(ret);
	TRY(place_causes(ret));
	return add_notes(ret);
}
