/* Takes a profile's sums apart into its runs again. Each thread belongs to one run. */
#include <math.h>

#include "engine/verdict.h"
#include "model/counters.h"

void series_release(struct series *series)
{
	for (int side = BASE; side < SIDES; side++) {
		free(series->costs[side]);
		free(series->quantum[side]);
	}
}

uint64_t period_of_weights(uint64_t divisor, uint64_t count)
{
	enum {
		MANY = 20,
		LARGE = 1000
	};
	return divisor >= LARGE && count >= MANY ? divisor : 1;
}

double metric_quantum(const struct metric *metric)
{
	if (metric->noise != PERUN_SAMPLED)
		return 0;
	if (metric->samples)
		return fabs((double)metric->total) / (double)metric->samples;
	if (metric->merged)
		return (double)period_of_weights(metric->merged->divisor, metric->merged->count);
	uint64_t divisor = 0;
	for (size_t i = 0; i < metric->costs.count && divisor != 1; i++)
		divisor = greatest_common_divisor(divisor, magnitude_of(metric->costs.at[i].value));
	return (double)period_of_weights(divisor, metric->costs.count);
}

/** Which row a cost goes into. With neither, there is only one. */
struct row_choice {
	const uint32_t *by_function, *by_node;
};

/* NONE for a cost that belongs to no function. */
static uint32_t row_of(const struct perun_profile *profile, struct row_choice choice, uint32_t node)
{
	if (choice.by_function)
		return node == PERUN_ROOT ? NONE : choice.by_function[node_owner(profile, node)];
	return choice.by_node ? choice.by_node[node] : 0;
}

static struct perun_error *split_elsewhere(struct series *series, const struct metric_pair *pair,
					   enum side side, struct row_choice choice)
{
	const struct perun_profile *profile = pair->profiles[side];
	const struct metric *metric = pair->of[side];
	SCOPED_VEC cost_share_vec shares = { 0 };
	vec_for_each(cost, &metric->costs) {
		struct cost_share share = { (uint32_t)profile->threads.at[cost->thread].tid,
					    row_of(profile, choice, cost->place), cost->value };
		if (share.row != NONE)
			TRY(vec_push(&shares, share));
	}
	return metric->merged->split(metric->merged, &(struct cost_split){ shares, series->count,
									   series->runs[side],
									   series->costs[side] });
}

static struct perun_error *split_into_runs(struct series *series, const struct metric_pair *pair,
					   enum side side, struct row_choice choice)
{
	const struct perun_profile *profile = pair->profiles[side];
	uint32_t runs = series->runs[side], seen = 0;
	if (pair->of[side]->merged)
		return split_elsewhere(series, pair, side, choice);
	/* By run: 1 plus its place among those with costs of this metric. */
	AUTO_FREE uint32_t *column = NULL;
	TRY(ALLOCATE(column, profile->runs.count));
	vec_for_each(cost, &pair->of[side]->costs)
		column[profile->threads.at[cost->thread].run] = 1;
	for (size_t run = 0; run < profile->runs.count; run++)
		if (column[run])
			column[run] = seen = MIN(seen + 1, runs);
	vec_for_each(cost, &pair->of[side]->costs) {
		size_t row = row_of(profile, choice, cost->place);
		if (row != NONE)
			series->costs[side][row * runs +
					    column[profile->threads.at[cost->thread].run] - 1] +=
				(double)cost->value;
	}
	return NULL;
}

static struct perun_error *fill_side(struct series *series, const struct metric_pair *pair,
				     enum side side, struct row_choice choice,
				     const struct series_sum *sums)
{
	const struct metric *metric = pair->of[side];
	uint32_t runs = series->runs[side] = metric->runs;
	size_t rows = series->count;
	TRY(ALLOCATE(series->costs[side], rows * runs));
	TRY(ALLOCATE(series->quantum[side], rows));
	if (runs > 1)
		TRY(split_into_runs(series, pair, side, choice));
	for (size_t row = 0; runs == 1 && row < rows; row++)
		series->costs[side][row] = (double)sums[row].cost[side];
	double unit = (double)power_of_ten(metric->scale);
	double usual = metric_quantum(metric);
	for (size_t row = 0; row < rows; row++) {
		double cost = fabs((double)sums[row].cost[side]),
		       samples = (double)sums[row].samples[side];
		series->quantum[side][row] =
			(usual > 0 && samples > 0 && cost > 0 ? cost / samples : usual) / unit;
	}
	for (size_t i = 0; metric->scale && i < rows * runs; i++)
		series->costs[side][i] /= unit;
	return NULL;
}

struct perun_error *series_of_functions(const struct overlay *overlay,
					const struct metric_pair *metric,
					const struct series_sum *sums, struct series *ret)
{
	ret->count = overlay->functions.count;
	for (int side = BASE; side < SIDES && metric->of[side]; side++)
		TRY(fill_side(ret, metric, (enum side)side,
			      (struct row_choice){ .by_function = overlay->pair_of[side] }, sums));
	return NULL;
}

struct perun_error *series_of_subtrees(const struct metric_pair *metric,
				       const struct subtrees *subtrees, struct series *ret)
{
	ret->count = subtrees->count;
	for (enum side side = BASE; side < SIDES; side++) {
		TRY(fill_side(ret, metric, side,
			      (struct row_choice){ .by_node = subtrees->innermost[side] },
			      subtrees->sums));
		for (size_t row = ret->count; ret->runs[side] > 1 && row-- > 1;)
			for (uint32_t run = 0; run < ret->runs[side]; run++)
				series_costs(ret, side, subtrees->parents[row])[run] +=
					series_costs(ret, side, row)[run];
	}
	return NULL;
}

struct perun_error *series_of_total(const struct metric_pair *metric, struct series *ret)
{
	const struct metric *base = metric->of[BASE], *target = metric->of[TARGET];
	struct series_sum sum = { { base->total, target->total },
				  { base->samples, target->samples } };
	ret->count = 1;
	for (int side = BASE; side < SIDES; side++) {
		struct decimal percent;
		TRY(fill_side(ret, metric, (enum side)side, (struct row_choice){ 0 }, &sum));
		if (counter_spread(metric->profiles[side], metric->of[side], &percent))
			ret->spread[side] = fmax((double)percent.digits, 0.5) /
					    (double)power_of_ten(percent.scale + 2);
	}
	return NULL;
}
