/*
 * An exact metric differs when its values do. A sampled one gets a counting test, which covers
 * the luck of sampling and not the variation from run to run. docs/reports.md has the method.
 */
#include "engine/verdict.h"

#include <math.h>

#define FALSE_DISCOVERY_RATE 0.05
#define SMALLEST_CHANGE 0.05 /* of the base */
#define Z_95 1.96

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "same", "unclear", "better", "worse" };
	return names[verdict];
}

/* What one sample adds to the mean of @side. */
static double sample_weight(const struct metric_pair *metric, const struct measurement *seen,
			    enum side side)
{
	const struct metric *whole = metric->of[side];
	if (seen->samples[side])
		return fabs(metric_mean(metric, side, seen->value[side])) /
		       (double)seen->samples[side];
	return whole->samples
		       ? fabs(metric_mean(metric, side, whole->total)) / (double)whole->samples
		       : 0;
}

struct test {
	double p, deviation;
};

/* If both sides cost the same, their samples are two Poisson counts of one rate. */
static struct test counting_test(const struct metric_pair *metric, const struct measurement *seen,
				 double change)
{
	double base = sample_weight(metric, seen, BASE),
	       target = sample_weight(metric, seen, TARGET);
	base = base > 0 ? base : target;
	target = target > 0 ? target : base;
	double samples = (double)seen->samples[BASE] + (double)seen->samples[TARGET];
	double deviation = sqrt(samples * base * target);
	double excess = fabs(change) - (base + target) / 2; /* counts are whole numbers */
	return (struct test){ excess > 0 && deviation > 0 ? erfc(excess / deviation / M_SQRT2) : 1,
			      deviation };
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double change_of(const struct metric_pair *metric, const struct measurement *seen)
{
	return metric_change(metric, seen->value[BASE], seen->value[TARGET]);
}

/* Benjamini and Hochberg's: the largest p-value that counts as a discovery. */
static struct perun_error *discovery_limit(const struct metric_pair *metric,
					   const struct measurement *all, size_t count, double *ret)
{
	SCOPED_VEC VEC(double) p = { 0 };
	for (const struct measurement *seen = all; seen < all + count; seen++)
		if (seen->samples[BASE] || seen->samples[TARGET])
			TRY(vec_push(&p, counting_test(metric, seen, change_of(metric, seen)).p));
	vec_sort(&p, compare_doubles);
	*ret = -1;
	for (size_t i = 0; i < p.count; i++)
		if (p.at[i] <= FALSE_DISCOVERY_RATE * (double)(i + 1) / (double)p.count)
			*ret = p.at[i];
	return NULL;
}

static enum verdict verdict_of(const struct metric_pair *metric, const struct measurement *seen,
			       double limit)
{
	double change = change_of(metric, seen);
	enum verdict direction =
		(change > 0) == metric->of[BASE]->higher_is_better ? VERDICT_BETTER : VERDICT_WORSE;
	if (change == 0)
		return VERDICT_SAME;
	if (metric->of[BASE]->noise != PERUN_SAMPLED)
		return metric->of[BASE]->noise == PERUN_EXACT ? direction : VERDICT_UNCLEAR;
	struct test test = counting_test(metric, seen, change);
	double smallest = SMALLEST_CHANGE * fabs(metric_mean(metric, BASE, seen->value[BASE]));
	if (test.p <= limit && fabs(change) >= smallest)
		return direction;
	return fabs(change) + Z_95 * test.deviation < smallest ? VERDICT_SAME : VERDICT_UNCLEAR;
}

struct perun_error *judge(const struct metric_pair *metric, struct measurement *all, size_t count)
{
	double limit = -1;
	TRY(discovery_limit(metric, all, count, &limit));
	for (size_t i = 0; i < count; i++)
		all[i].verdict = verdict_of(metric, &all[i], limit);
	return NULL;
}
