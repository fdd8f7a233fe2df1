/* From what the checks have seen to their verdicts and warnings. */
#include "engine/metric_choice.h"
#include "engine/verify/tree.h"
#include "engine/verify/verification.h"

/* A run with one of these lacks events, or has some that did not happen so. */
static const struct loss *find_lost_events(const struct perun_profile *profile)
{
	static const char *const kinds[] = {
		"lost",
		"unfinished",
		"cut_short",
		"throttled",
		"perf_ended",
		"ring_overflow",
		"long_timeline",
		"missed_calls",
		"missed_returns",
		"deep_stack",
		"full_tree",
		"unfollowed",
		"lost_events",
		"uncounted",
		"switched_stacks",
		"incomplete_events",
		"untimed_markers",
		"itt_cut_short",
		"itt_events",
		"itt_dropped",
		"itt_too_deep",
		"cut_batch",
		"unknown_event",
	};
	vec_for_each(run, &profile->runs)
		vec_for_each(loss, &run->losses)
			for (size_t i = 0; i < COUNT_OF(kinds); i++)
				if (!strcmp(loss->kind, kinds[i]))
					return loss;
	return NULL;
}

/* "always p", where p is about one event: only through a duration does another bear on it. */
static bool is_about_events_alone(const struct property_check *check)
{
	const struct term *terms = check->property->terms.at;
	return check->monitors.automaton.is_invariant &&
	       !(terms[terms[vec_last(&check->property->terms)->right].right].needs & NEEDS_TRACE);
}

static struct perun_error *judge_events(struct property_check *check)
{
	struct property_finding *finding = &check->finding;
	if (!finding->events)
		return finding_give_up(
			finding,
			!check->monitors.is_by_thread ? "the profile has no events with those keys"
			: check->needs_heap
				? "the profile has no snapshots of a heap; record '--with heap'"
				: "the profile has no events; record with 'ktrace --timeline', '--with itt', or 'perun cc --count=events'");
	if (finding->violations)
		finding->outcome = OUTCOME_FAIL;
	else if (finding->open)
		TRY(finding_give_up(finding, "the trace ended with %" PRIu64 " obligation%s open",
				    finding->open, finding->open == 1 ? "" : "s"));
	else if (check->monitors.unopened)
		TRY(finding_give_up(
			finding,
			"it has not failed, but exits with no enter have no duration (%" PRIu64
			" in all)",
			check->monitors.unopened));
	vec_for_each(event, &finding->violated.events)
		if (event->is_culprit && event->duration < 0 && check->monitors.reads_durations &&
		    is_about_events_alone(check))
			TRY(finding_say(
				finding, &finding->notes,
				"this event has no duration, so no comparison with that holds; ask for exit(...)"));
	if (finding->outcome != OUTCOME_PASS && !check->monitors.automaton.is_invariant &&
	    (check->monitors.names_events || !check->needs_heap) && check->property->key_count)
		TRY(finding_say(
			finding, &finding->notes,
			"it must hold for each %s by itself; begin it with 'per run:' to take all events as one trace",
			check->monitors.is_by_thread ? "thread" : "key"));
	return NULL;
}

/* Massif counts time in instructions or bytes, unless it is told otherwise. */
static struct perun_error *mind_heap_clock(struct property_check *check,
					   const struct perun_profile *profile)
{
	bool is_timed = false;
	vec_for_each(term, &check->property->terms)
		is_timed |= term->kind == TERM_TIME || term->low || term->high != UNBOUNDED;
	vec_for_each(run, &profile->runs) {
		const char *unit = run_clock(run);
		if (!strcmp(unit, "ns"))
			continue;
		if (is_timed)
			return finding_give_up(
				&check->finding,
				"Massif counted time in %s; run it with --time-unit=ms", unit);
		if (finding_witness(&check->finding))
			TRY(finding_say(
				&check->finding, &check->finding.notes,
				"Massif counted time in %s, so a second stands for a billion of them",
				unit));
	}
	return NULL;
}

static struct perun_error *bind_metrics(struct property *property,
					const struct perun_profile *const *profiles)
{
	vec_for_each(term, &property->terms) {
		if (term->kind != TERM_SELF && term->kind != TERM_TOTAL)
			continue;
		const struct perun_profile *profile = profiles[side_of_term(term)];
		const struct metric *metric = metric_of_term(profile, term);
		uint32_t unused;
		if (!metric)
			return property_error(property, term,
					      choose_metric(profile, term->name, &unused));
		if (!term->is_share)
			TRY(string_keep(property->strings, span_of(metric->unit), &term->unit));
		/* So that the baseline's costs are of the same metric. */
		if (!term->name && term->is_of_baseline &&
		    strcmp(metric->name, metric_of_term(profiles[TARGET], term)->name) != 0)
			return property_error(
				property, term,
				fail("the two profiles begin with different metrics; name one, as in total.%s",
				     metric->name));
	}
	return property_check_units(property);
}

static struct perun_error *has_function(const struct perun_profile *profile,
					const struct term *term, bool *ret)
{
	for (size_t i = 0; i < profile->functions.count && !*ret; i++) {
		const struct function *function = &profile->functions.at[i];
		TRY(pattern_test(term->pattern,
				 term->kind == TERM_IN_OBJECT ? function->object : function->name,
				 true, ret));
	}
	return NULL;
}

static struct perun_error *warn_of_names(struct property_check *check,
					 const struct perun_profile *const *profiles)
{
	vec_for_each(term, &check->property->terms) {
		size_t id = (size_t)(term - check->property->terms.at);
		bool is_text = term->kind == TERM_CONSTANT && term->domain == DOMAIN_TEXT;
		bool was_found = check->was_found[id] || check->evaluation.states[id].was_found ||
				 (is_text && string_is_known(&profiles[TARGET]->strings,
							     span_of(term->constant.text)));
		if (term->pattern && term->kind >= TERM_FUNCTION && term->kind <= TERM_TOTAL)
			TRY(has_function(profiles[side_of_term(term)], term, &was_found));
		if (!was_found && (term->pattern || is_text || term->kind == TERM_FIELD))
			TRY(finding_say(
				&check->finding, &check->finding.warnings,
				"%.*s matches nothing%s, and the verdict may rest on that alone",
				SPAN_EXCERPT(term->text),
				term->is_of_baseline ? " in the baseline" : ""));
	}
	return NULL;
}

static struct perun_error *judge(struct verification *verification, struct property_check *check,
				 const struct perun_profile *const *profiles)
{
	struct property *property = check->property;
	struct property_finding *finding = &check->finding;
	if (!profiles[BASE] && property_needs_baseline(property))
		return finding_give_up(finding, "there is no baseline");
	TRY(bind_metrics(property, profiles));
	TRY(evaluation_init(&check->evaluation, property, profiles[TARGET]));
	if (property->kind == PROPERTY_OF_EVENTS)
		TRY(judge_events(check));
	else if (property->kind == PROPERTY_OF_TREE)
		TRY(check_tree(&check->evaluation, finding));
	else
		TRY(check_budget(&check->evaluation, profiles[BASE], check->gathered,
				 verification->extents, finding));
	if (property->kind != PROPERTY_OF_EVENTS || finding->events)
		TRY(warn_of_names(check, profiles));
	if (check->needs_heap)
		TRY(mind_heap_clock(check, profiles[TARGET]));
	if (check->has_lacked_heap && finding->outcome == OUTCOME_PASS &&
	    property_has(property, TERM_EVENT))
		TRY(finding_give_up(finding, "a run that has events has no snapshots of a heap"));
	for (int side = BASE; side < SIDES; side++) {
		const struct loss *loss =
			check->needs_events[side] ? find_lost_events(profiles[side]) : NULL;
		if (loss && !(finding->violations && is_about_events_alone(check) &&
			      !check->monitors.reads_durations))
			TRY(finding_give_up(finding, "it %s, but events were lost: %s",
					    finding->violations ? "fails" : "has not failed",
					    loss->message));
	}
	return TAKE(check->evaluation.error);
}

struct perun_error *verification_judge(struct verification *verification,
				       const struct perun_profile *const profiles[SIDES])
{
	vec_for_each(check, &verification->checks) {
		TRY(judge(verification, check, profiles));
		evaluation_release(&check->evaluation);
		verification->outcome = MAX(verification->outcome, check->finding.outcome);
	}
	return NULL;
}
