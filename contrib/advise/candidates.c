#include "access/open.h"
#include "base/demangle.h"
#include "contrib/advise/advice.h"
#include "contrib/advise/flow.h"
#include "engine/metric_choice.h"
#include "engine/names.h"
#include "model/costs.h"

void advice_release(struct advice *advice)
{
	vec_release(&advice->all);
	string_pool_release(&advice->names);
}

/* The clones and parts that a compiler makes of a function go with it. */
static struct perun_error *find_candidate(struct advice *advice, const char *name, bool may_add,
					  uint32_t *ret)
{
	SCOPED_VEC byte_vec plain = { 0 };
	TRY(name_without_suffixes(name, &plain));
	*ret = NONE;
	if (!plain.count || (!may_add && !string_is_known(&advice->names, span_of_bytes(&plain))))
		return NULL;
	TRY(string_id(&advice->names, span_of_bytes(&plain), ret));
	return *ret < advice->all.count
		       ? NULL
		       : vec_push(&advice->all,
				  (struct candidate){ string_at(&advice->names, *ret) });
}

static struct perun_error *name_routines(struct advice *advice, const struct extraction *extraction,
					 uint32_t *ids)
{
	for (size_t i = 0; i < extraction->routines.count; i++) {
		const struct routine *routine = &extraction->routines.at[i];
		AUTO_FREE char *name = NULL;
		ids[i] = NONE;
		if (routine->is_stub || !routine->size)
			continue;
		if (routine->name) {
			TRY(symbol_display_name(routine->name, &name));
			TRY(find_candidate(advice, name, true, &ids[i]));
		}
		++*(ids[i] == NONE ? &advice->unnamed : &advice->named);
	}
	return NULL;
}

static void count_step(const struct step *step, double *traits)
{
	traits[TRAIT_INSTRUCTIONS]++;
	traits[TRAIT_PASS] += step->chance;
	traits[TRAIT_BRANCHES] += step->is_branch;
	traits[TRAIT_PUSHES] += step->is_push;
	traits[TRAIT_LOOPED] += step->in_loop;
	traits[TRAIT_LOOPED_PASS] += step->in_loop ? step->chance : 0;
	traits[TRAIT_CALLS] += step->is_call;
	traits[TRAIT_LOOPED_CALLS] += step->is_call && step->in_loop;
}

/* Of namesakes, the largest speaks for all; the ways to them add up. */
static void count_routine(struct advice *advice, const struct extraction *extraction,
			  const struct flow *flow, const uint32_t *ids, size_t index)
{
	double traits[TRAITS] = { 0 };
	vec_for_each(step, &flow->steps) {
		if (!step->is_code)
			continue;
		count_step(step, traits);
		const struct routine *callee =
			step->target && step->next[1] == NONE
				? routine_entered_at(extraction, step->target)
				: NULL;
		uint32_t id = callee ? ids[callee - extraction->routines.at] : NONE;
		if (id == NONE || (id == ids[index] && !step->is_call))
			continue;
		advice->all.at[id].traits[TRAIT_SITES]++;
		advice->all.at[id].traits[TRAIT_LOOPED_SITES] += step->in_loop;
	}
	if (ids[index] == NONE)
		return;
	struct candidate *own = &advice->all.at[ids[index]];
	own->has_code = true;
	if (traits[TRAIT_INSTRUCTIONS] > own->traits[TRAIT_INSTRUCTIONS])
		memcpy(own->traits, traits, TRAIT_SITES * sizeof(*traits));
	if (extraction->routines.at[index].is_address_taken)
		own->traits[TRAIT_ADDRESS_TAKEN] = 1;
}

struct perun_error *advice_read_binary(struct advice *advice, const char *path,
				       const struct symbol_paths *paths)
{
	SCOPED(binary_set) set = { .paths = *paths, .origin.same_machine = true };
	SCOPED(extraction) extraction = { 0 };
	SCOPED(flow) flow = { 0 };
	AUTO_FREE uint32_t *ids = NULL;
	TRY(extraction_open(&extraction, &set, path));
	advice->object = span_basename(span_of(path)).at;
	TRY(ALLOCATE(ids, extraction.routines.count));
	TRY(name_routines(advice, &extraction, ids));
	for (size_t i = 0; i < extraction.routines.count; i++) {
		TRY(flow_trace(&flow, &extraction, &extraction.routines.at[i]));
		count_routine(advice, &extraction, &flow, ids, i);
	}
	return NULL;
}

/* Times that come with counts include the probes' own, so instructions come first. */
static struct perun_error *choose_cost(const struct perun_profile *profile, const char *name,
				       uint32_t calls, uint32_t *ret)
{
	*ret = name || calls == NONE ? NONE : profile_find_metric(profile, "instructions");
	if (*ret == NONE)
		TRY(choose_metric(profile, name, ret));
	if (*ret == calls && !name && profile->metrics.count > 1)
		*ret = !calls;
	return *ret == calls
		       ? fail("calls are no cost; give a profile that has times or instructions too")
		       : NULL;
}

static bool has_object(const struct perun_profile *profile, const char *object)
{
	vec_for_each(function, &profile->functions)
		if (object && !strcmp(function->object, object))
			return true;
	return false;
}

static double per_run(const struct function_cost *cost, const struct metric *metric)
{
	return (double)MAX(cost->self, 0) / (double)metric_divisor(metric);
}

struct perun_error *advice_read_profile(struct advice *advice, const struct perun_profile *profile,
					const char *metric)
{
	AUTO_FREE struct function_cost *costs = NULL;
	AUTO_FREE struct function_cost *counts = NULL;
	uint32_t cost = NONE, calls = profile_find_metric(profile, "calls");
	TRY(choose_cost(profile, metric, calls, &cost));
	advice->metric = &profile->metrics.at[cost];
	TRY(function_costs(profile, advice->metric, &costs));
	if (calls != NONE)
		TRY(function_costs(profile, &profile->metrics.at[calls], &counts));
	/* A build with counters often has another file name. */
	bool by_object = has_object(profile, advice->object), may_add = counts && !advice->named;
	double whole = 0;
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.at[i];
		uint32_t id = NONE;
		if (*function->name != '[' &&
		    (!by_object || !strcmp(function->object, advice->object)))
			TRY(find_candidate(advice, function->name, may_add, &id));
		double own = per_run(&costs[i], advice->metric);
		whole += own;
		if (id == NONE)
			continue;
		double hits = counts ? per_run(&counts[i], &profile->metrics.at[calls]) : 0;
		advice->all.at[id].cost += own;
		advice->all.at[id].calls += hits;
		advice->cost += own;
		advice->calls += hits;
		advice->samples += costs[i].samples;
	}
	if (advice->named && !by_object && whole > 0)
		advice->foreign_share = 1 - advice->cost / whole;
	advice->evidence = advice->cost <= 0   ? EVIDENCE_BINARY
			   : advice->calls > 0 ? EVIDENCE_COUNTS
					       : EVIDENCE_SAMPLES;
	return NULL;
}
