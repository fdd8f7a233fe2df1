/* Whether there is anything to explain, and how much of it is the machine's doing. */
#include <math.h>

#include "engine/explain/growth.h"
#include "engine/variance.h"

#define LEAST_SHARE 0.01 /* of the total, for a function to matter */
/* The factors by which a machine's speed may differ, if the total is clearly worse or else. */
#define MOST_DRIFT 1.3
#define MOST_DRIFT_IN_NOISE 2.5
/* To be suspected, a function grows by these parts of the total and of itself, and this clearly. */
#define SUSPICIOUS_SHARE 0.05
#define SUSPICIOUS_GROWTH 0.5
#define SUSPICIOUS_ERRORS 4

enum {
	LEAST_FOR_DRIFT = 3 /* functions */
};

static double self_cost(const struct metric_pair *metric, const struct function_row *row,
			enum side side)
{
	return metric_mean(metric, side, row->cost[SELF_COST][side]);
}

/* The median growth of the functions that matter is that of the machine, if it is modest. */
static struct perun_error *find_drift(struct explanation *self, const function_row_vec *rows)
{
	const struct metric_pair *metric = self->metric;
	double base = mean_total(metric, BASE), target = mean_total(metric, TARGET);
	SCOPED_VEC VEC(double) ratios = { 0 };
	vec_for_each(row, rows) {
		double before = self_cost(metric, row, BASE);
		if (before > 0 && before >= LEAST_SHARE * base)
			TRY(vec_push(&ratios, self_cost(metric, row, TARGET) / before));
	}
	if (metric->of[BASE]->noise == PERUN_EXACT || ratios.count < LEAST_FOR_DRIFT)
		return NULL;
	vec_sort(&ratios, compare_doubles);
	double median = ratios.at[(ratios.count - 1) / 2];
	bool is_noisy =
		self->total.verdict == VERDICT_UNCLEAR && self->total.method == METHOD_T_TEST;
	double most = is_noisy ? MOST_DRIFT_IN_NOISE : MOST_DRIFT;
	/* If it is most of the growth, then more of all work may well be the cause. */
	if (median < most && median > 1 / most &&
	    (is_noisy || target - median * base > (target - base) / 4))
		self->drift = median;
	return NULL;
}

static double sampling_noise(const struct metric_pair *metric)
{
	double noise = 0;
	for (int side = BASE; side < SIDES; side++)
		noise = fmax(noise, metric_quantum(metric->of[side]) / metric->divisor[side]);
	return noise;
}

/* Where whole runs vary too much for a verdict, a function may still outgrow the others. */
static bool is_suspicious(const struct explanation *self, const struct function_row *row)
{
	double before = self->drift * self_cost(self->metric, row, BASE),
	       after = self_cost(self->metric, row, TARGET), change = after - before;
	return change > SUSPICIOUS_SHARE * fabs(mean_total(self->metric, TARGET)) &&
	       change > SUSPICIOUS_GROWTH * before &&
	       change > SUSPICIOUS_ERRORS * sqrt(self->sample_noise * fabs(before + after));
}

static enum finding finding_in(const struct explanation *self, const function_row_vec *rows)
{
	const struct metric_pair *metric = self->metric;
	double base = mean_total(metric, BASE), change = mean_total(metric, TARGET) - base,
	       least = LEAST_SHARE * fabs(base);
	if (self->total.verdict == VERDICT_WORSE)
		return FOUND_REGRESSION;
	if (self->total.verdict == VERDICT_BETTER || metric->of[BASE]->higher_is_better)
		return FOUND_NOTHING;
	if (self->total.method == METHOD_NONE)
		return change > metric->threshold * fabs(base) ? FOUND_SUSPICION : FOUND_NOTHING;
	/* As in a gate, a function that is clearly worse counts even if the total is not. */
	vec_for_each(row, rows)
		if (row->judgement.verdict == VERDICT_WORSE && change >= least &&
		    self_cost(metric, row, TARGET) - self_cost(metric, row, BASE) >= least)
			return FOUND_REGRESSION;
	if (self->total.verdict == VERDICT_SAME || self->total.method != METHOD_T_TEST)
		return FOUND_NOTHING;
	vec_for_each(row, rows)
		if (is_suspicious(self, row))
			return FOUND_SUSPICION;
	return FOUND_NOTHING;
}

struct perun_error *find_regression(struct explanation *explanation, const function_row_vec *rows)
{
	TRY(judge_total(explanation->metric, &explanation->total));
	TRY(find_drift(explanation, rows));
	explanation->sample_noise = sampling_noise(explanation->metric);
	explanation->finding = finding_in(explanation, rows);
	return NULL;
}
