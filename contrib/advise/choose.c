#include <math.h>

#include "contrib/advise/advice.h"

/* With less than this share of the calls, a probe is cheap, and may yet show a regression. */
static const double FEW_CALLS = 1e-4;

/* Samples allow a longer list than the model, but what it rejects outright saves few calls. */
static const double LOWEST_SCORE = -1;

static int by_score(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return a->score != b->score ? COMPARE(b->score, a->score) : strcmp(a->name, b->name);
}

static double cost_of_call(const struct candidate *candidate)
{
	return candidate->calls > 0 ? candidate->cost / candidate->calls : INFINITY;
}

static int by_cost_of_call(const void *left, const void *right)
{
	int order = COMPARE(cost_of_call(left), cost_of_call(right));
	return order ? order : by_score(left, right);
}

static int by_importance(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (!a->ground != !b->ground)
		return a->ground ? -1 : 1;
	if (a->calls != b->calls)
		return COMPARE(b->calls, a->calls);
	return a->cost != b->cost ? COMPARE(b->cost, a->cost) : by_score(a, b);
}

void advice_rank(struct advice *advice, const struct linear_model *model)
{
	vec_for_each(candidate, &advice->all) {
		double values[TRAITS];
		candidate_features(candidate, values);
		candidate->score = candidate->has_code ? linear_score(model, values) : -INFINITY;
	}
	vec_sort(&advice->all, by_score);
}

double advice_break_even(struct advice *advice, double keep)
{
	double room = (1 - keep) * advice->cost;
	vec_sort(&advice->all, by_cost_of_call);
	vec_for_each(candidate, &advice->all)
		if ((room -= candidate->cost) < 0)
			return cost_of_call(candidate);
	return INFINITY;
}

static void skip(struct advice *advice, struct candidate *candidate, enum ground ground)
{
	candidate->ground = ground;
	advice->skipped++;
	advice->skipped_calls += candidate->calls;
	advice->skipped_cost += candidate->cost;
}

/* A knapsack, filled greedily: the most calls for the least cost first. */
static void choose_by_counts(struct advice *advice, double room)
{
	vec_sort(&advice->all, by_cost_of_call);
	vec_for_each(candidate, &advice->all)
		if (candidate->calls >= FEW_CALLS * advice->calls &&
		    cost_of_call(candidate) <= advice->cost / advice->calls &&
		    advice->skipped_cost + candidate->cost <= room)
			skip(advice, candidate, SKIPPED_BY_COUNTS);
}

/* Likewise, with the model's order in place of the counts. */
static void choose_by_samples(struct advice *advice, double room)
{
	vec_for_each(candidate, &advice->all)
		if (candidate->cost > 0 && candidate->score > LOWEST_SCORE &&
		    advice->skipped_cost + candidate->cost <= room)
			skip(advice, candidate, SKIPPED_BY_SAMPLES);
}

void advice_choose(struct advice *advice, const struct linear_model *model, double keep)
{
	advice_rank(advice, model);
	if (advice->evidence == EVIDENCE_COUNTS)
		choose_by_counts(advice, (1 - keep) * advice->cost);
	if (advice->evidence == EVIDENCE_SAMPLES)
		choose_by_samples(advice, (1 - keep) * advice->cost);
	vec_for_each(candidate, &advice->all)
		if (candidate->calls <= 0 && candidate->cost <= 0 && candidate->score > 0)
			skip(advice, candidate, SKIPPED_BY_MODEL);
	vec_sort(&advice->all, by_importance);
}
