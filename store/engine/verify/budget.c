#include "engine/verify/budget.h"

#include <math.h>

#include "engine/query/expression.h"
#include "engine/verify/tree.h"

bool budget_needs_events(const struct property *property, enum side side)
{
	vec_for_each(term, &property->terms)
		if (term->kind >= TERM_DURATIONS && side_of_term(term) == side)
			return true;
	return false;
}

static struct perun_error *add_duration(struct gathered *gathered, const struct term *term,
					int64_t duration)
{
	gathered->least = gathered->count++ ? MIN(gathered->least, duration) : duration;
	gathered->most = MAX(gathered->most, duration);
	gathered->sum += (long double)duration;
	gathered->squares += (long double)duration * (long double)duration;
	return term->variant == AGGREGATE_PERCENTILE
		       ? vec_push(&gathered->durations,
				  (struct keyed){ real_key((double)duration) })
		       : NULL;
}

struct perun_error *budget_take(struct evaluation *evaluation, enum side side,
				struct gathered *gathered)
{
	const struct happening *happening = evaluation->happening;
	for (uint32_t id = 0;
	     id < evaluation->property->terms.count && happening->event.kind != EVENT_SNAPSHOT;
	     id++) {
		const struct term *term = &evaluation->property->terms.at[id];
		if (term->kind < TERM_DURATIONS || side_of_term(term) != side)
			continue;
		if (term->kind != TERM_DURATIONS)
			gathered[id].count += term_holds(evaluation, term->right);
		else if (happening->duration >= 0 &&
			 name_matches(evaluation, id, happening->event.name))
			TRY(add_duration(&gathered[id], term, happening->duration));
	}
	return NULL;
}

void budget_end(struct evaluation *evaluation, enum side side, const struct feed *feed,
		struct gathered *gathered)
{
	for (uint32_t id = 0; id < evaluation->property->terms.count; id++) {
		const struct term *term = &evaluation->property->terms.at[id];
		if (term->kind != TERM_DURATIONS || side_of_term(term) != side)
			continue;
		vec_for_each(open, &feed->open_names)
			if (open->starts.count && name_matches(evaluation, id, open->name))
				gathered[id].unfinished += (int64_t)open->starts.count;
	}
}

static struct perun_error *sum_up_durations(const struct term *term, struct gathered *gathered,
					    size_t runs, struct value *ret)
{
	long double count = (long double)gathered->count;
	TRY(sort_keyed(gathered->durations.at, gathered->durations.count));
	if (!gathered->count)
		*ret = NULL_VALUE;
	else if (term->variant == AGGREGATE_PERCENTILE)
		*ret = percentile_of(gathered->durations.at, gathered->durations.count,
				     value_as_real(term->constant));
	else if (term->variant == AGGREGATE_STDDEV)
		*ret = real_value(sqrt(fmax(0, (double)(gathered->squares -
							gathered->sum * gathered->sum / count)) /
				       (double)(count - 1)));
	else if (term->variant == AGGREGATE_MIN || term->variant == AGGREGATE_MAX)
		*ret = integer_value(term->variant == AGGREGATE_MIN ? gathered->least
								    : gathered->most);
	else
		*ret = real_value(
			(double)(gathered->sum /
				 (term->variant == AGGREGATE_SUM ? (long double)runs : count)));
	return NULL;
}

/* A total counts a stack once, however many of its frames match. */
static struct perun_error *measure_cost(const struct perun_profile *profile,
					const struct term *term, struct value *ret)
{
	const struct metric *metric = metric_of_term(profile, term);
	int64_t sum = metric->total;
	if (term->pattern) {
		AUTO_FREE bool *counts = NULL;
		TRY(ALLOCATE(counts, profile->nodes.count));
		for (size_t i = 1; i < profile->nodes.count; i++) {
			const struct node *node = &profile->nodes.at[i];
			TRY(pattern_test(term->pattern, profile->functions.at[node->function].name,
					 true, &counts[i]));
			counts[i] |= term->kind == TERM_TOTAL && counts[node->parent];
		}
		sum = 0;
		vec_for_each(cost, &metric->costs)
			sum += counts[cost->place] ? cost->value : 0;
	}
	*ret = term->is_share ? real_value(100 * (double)sum / (double)metric->total)
			      : quotient_value(sum, metric_divisor(metric));
	return NULL;
}

static struct perun_error *measure(const struct perun_profile *profile, const struct term *term,
				   struct gathered *gathered, struct extent extent,
				   struct value *ret)
{
	if (term->kind == TERM_DURATIONS)
		return sum_up_durations(term, gathered, extent.runs, ret);
	if (term->kind < TERM_DURATIONS)
		return measure_cost(profile, term, ret);
	*ret = real_value((double)gathered->count /
			  (term->kind == TERM_RATE ? extent.seconds : (double)extent.runs));
	return NULL;
}

struct perun_error *check_budget(struct evaluation *evaluation,
				 const struct perun_profile *baseline, struct gathered *gathered,
				 const struct extent extents[SIDES],
				 struct property_finding *finding)
{
	const struct property *property = evaluation->property;
	const struct term *missing = NULL;
	int64_t unfinished = 0;
	for (uint32_t id = 0; id < property->terms.count; id++) {
		const struct term *term = &property->terms.at[id];
		const struct perun_profile *profile =
			term->is_of_baseline ? baseline : evaluation->profile;
		struct value *value = &evaluation->states[id].measured;
		if (term->kind < TERM_SELF)
			continue;
		TRY(measure(profile, term, &gathered[id], extents[side_of_term(term)], value));
		TRY(keep_value(
			finding, &finding->violated.values, term->text,
			(struct named_value){ NULL, *value, term->unit, term->is_of_baseline }));
		missing = missing || value->type != PERUN_NULL ? missing : term;
		unfinished = MAX(unfinished, gathered[id].unfinished);
		if (term->kind < TERM_DURATIONS &&
		    metric_of_term(profile, term)->noise != PERUN_EXACT)
			TRY(finding_say(
				finding, &finding->notes,
				"costs are means of what was %s, taken as they are; 'check' tests a change against the noise",
				metric_of_term(profile, term)->noise == PERUN_SAMPLED ? "sampled"
										      : "timed"));
	}
	/* Such as a ratio to nothing. Those inside count() are of an event. */
	for (uint32_t id = 0; id < property->terms.count && !missing; id++)
		if (property->terms.at[id].kind == TERM_CALCULATE &&
		    property->terms.at[id].needs == NEEDS_MEASURE &&
		    term_value(evaluation, id).type == PERUN_NULL)
			missing = &property->terms.at[id];
	if (missing)
		return finding_give_up(finding, "%s has nothing to work out %.*s from",
				       missing->is_of_baseline ? "the baseline" : "the profile",
				       SPAN_EXCERPT(missing->text));
	finding->violations = !term_holds(evaluation, property_root(property));
	finding->outcome = finding->violations ? OUTCOME_FAIL : OUTCOME_PASS;
	return unfinished && !finding->violations
		       ? finding_give_up(finding,
					 "it holds for the calls that ended, but %" PRId64
					 " had not when the trace did",
					 unfinished)
		       : NULL;
}
