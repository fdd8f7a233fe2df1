#include "engine/comparison.h"

#include <math.h>

#include "engine/verdict.h"
#include "model/counters.h"

enum {
	SHARE_SCALE = 7
};

struct run_sum {
	long double whole, so_far;
	int64_t given;
};

/* Rounding the running sum makes each run's shares add up to exactly 100. */
static struct perun_error *turn_into_shares(struct perun_profile *profile, struct metric *metric)
{
	AUTO_FREE struct run_sum *sums = NULL;
	TRY(ALLOCATE(sums, profile->runs.count));
	double quantum = metric->samples ? 0 : metric_quantum(metric);
	vec_for_each(cost, &metric->costs)
		sums[profile->threads.at[cost->thread].run].whole +=
			(long double)magnitude_of(cost->value);
	metric->total = 0;
	vec_for_each(cost, &metric->costs) {
		struct run_sum *sum = &sums[profile->threads.at[cost->thread].run];
		if (quantum > 0) {
			cost->samples = (int64_t)(magnitude_of(cost->value) / (uint64_t)quantum);
			metric->samples += cost->samples;
		}
		sum->so_far += (long double)cost->value;
		cost->value = sum->whole > 0
				      ? llroundl(sum->so_far / sum->whole *
						 (long double)power_of_ten(SHARE_SCALE + 2)) -
						sum->given
				      : 0;
		sum->given += cost->value;
		metric->total += cost->value;
	}
	metric->scale = SHARE_SCALE;
	return profile_keep(profile, span_of("%"), &metric->unit);
}

struct perun_error *compare_profiles(struct perun_profile *profiles[SIDES],
				     const struct comparison_options *options,
				     struct overlay *overlay, struct matching *matching)
{
	bool matches = profiles[TARGET] && !options->exact;
	if (matches)
		TRY(match_profiles(profiles, matching));
	for (int side = BASE; side < SIDES && profiles[side] && options->shares; side++)
		vec_for_each(metric, &profiles[side]->metrics)
			if (metric_has_stacks(metric))
				TRY(turn_into_shares(profiles[side], metric));
	TRY(overlay_init(overlay, profiles[BASE], profiles[TARGET], options->metric));
	vec_for_each(pair, &overlay->metrics)
		pair->threshold = options->has_threshold ? options->threshold : pair->threshold;
	return matches ? match_overlay(overlay, profiles, matching) : NULL;
}

/* The newest value of @fact in @profile that no run of @other has; NULL if there is none. */
static const char *fact_apart(const struct perun_profile *profile,
			      const struct perun_profile *other, enum run_fact fact)
{
	const char *checked = NULL;
	for (size_t i = profile->runs.count; i--;) {
		const char *value = profile->runs.at[i].facts[fact];
		bool is_shared = !*value || value == checked;
		for (size_t j = 0; !is_shared && j < other->runs.count; j++)
			is_shared = !strcmp(value, other->runs.at[j].facts[fact]);
		if (!is_shared)
			return value;
		checked = value;
	}
	return NULL;
}

static const char *probe_kinds_of(const struct perun_profile *profile)
{
	const char *newest = NULL;
	for (size_t i = profile->runs.count; !newest && i--;)
		newest = run_label(&profile->runs.at[i], PROBE_KINDS_LABEL);
	return newest;
}

struct perun_error *find_differences(const struct overlay *overlay, difference_vec *ret)
{
	static const enum run_fact facts[] = { RUN_MACHINE, RUN_CPU, RUN_ARCHITECTURE, RUN_KERNEL,
					       RUN_COMMAND };
	const struct perun_profile *const *profiles = overlay->profiles;
	for (size_t i = 0; profiles[TARGET] && i < COUNT_OF(facts); i++) {
		struct difference difference = { .what = run_fact_names[facts[i]] };
		bool differs = false;
		for (int side = BASE; side < SIDES; side++) {
			const char *apart = fact_apart(profiles[side], profiles[!side], facts[i]);
			difference.of[side] =
				apart ? apart : vec_last(&profiles[side]->runs)->facts[facts[i]];
			differs |= apart != NULL;
		}
		if (differs && *difference.of[BASE] && *difference.of[TARGET])
			TRY(vec_push(ret, difference));
	}
	struct difference kinds = { "kind of probes",
				    { probe_kinds_of(profiles[BASE]),
				      profiles[TARGET] ? probe_kinds_of(profiles[TARGET])
						       : NULL } };
	if (kinds.of[BASE] && kinds.of[TARGET] && strcmp(kinds.of[BASE], kinds.of[TARGET]) != 0)
		TRY(vec_push(ret, kinds));
	const struct metric *base = profiles[BASE]->metrics.at,
			    *target = profiles[TARGET] ? profiles[TARGET]->metrics.at : base;
	if (profile_find_metric(profiles[BASE], target->label) == NONE ||
	    (profiles[TARGET] && profile_find_metric(profiles[TARGET], base->label) == NONE))
		TRY(vec_push(ret, (struct difference){ "event", { base->label, target->label } }));
	return NULL;
}

bool were_recorded_in_turns(const struct overlay *overlay)
{
	int sides = 0;
	for (int side = BASE; side < SIDES && overlay->profiles[TARGET]; side++)
		vec_for_each(label, &vec_last(&overlay->profiles[side]->runs)->labels)
			sides += !strcmp(label->key, VERSUS_LABEL) &&
				 span_is(span_of(vec_last(&overlay->profiles[!side]->runs)->name),
					 label->value);
	return sides == SIDES;
}
