#include "engine/verdict.h"

#include <math.h>

#include "base/student.h"
#include "engine/variance.h"

/* The counting test is a first look. With repeats, the verdict is fit for a gate. */
#define COUNTING_DISCOVERY_RATE 0.05
#define T_TEST_DISCOVERY_RATE 0.01
/* A run has about five totals, and a false alarm on any is one of the whole comparison. */
#define SINGLE_T_TEST_RATE 0.002
#define CONFIDENCE_P 0.05

enum {
	MOST_RUNS_ADVISED = 1000,
	RUNS_FOR_TIMING = 5,
	/* perf stat does not say how many repeats there were, in all its forms. */
	ASSUMED_FREEDOM = 4,
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "same", "unclear", "better", "worse" };
	return names[verdict];
}

const char *method_name(enum method method)
{
	static const char *const names[] = { "threshold", "counting", "t-test", "none" };
	return names[method];
}

static bool varies(const struct series *series, size_t first, size_t end)
{
	for (int side = BASE; side < SIDES; side++)
		for (size_t i = first * series->runs[side]; i < end * series->runs[side]; i++)
			if (series->costs[side][i] !=
			    series->costs[side][i - i % series->runs[side]])
				return true;
	return false;
}

static enum method choose_method(const struct metric_pair *metric, const struct series *series)
{
	enum perun_noise noise = MAX(metric->of[BASE]->noise, metric->of[TARGET]->noise);
	if (varies(series, 0, series->count) ||
	    (series->spread[BASE] > 0 && series->spread[TARGET] > 0))
		return METHOD_T_TEST;
	if (noise == PERUN_TIMED)
		return series->runs[BASE] + series->runs[TARGET] > 2 ? METHOD_THRESHOLD
								     : METHOD_NONE;
	return noise == PERUN_EXACT ? METHOD_THRESHOLD : METHOD_COUNTING;
}

struct trial {
	const struct metric_pair *metric;
	const struct series *series;
	enum method method;
	struct estimate *estimates;
	bool is_adjusted;
	double rate, limit; /* of false discoveries; and the largest p that counts as a discovery */
	size_t tests;
	/* Quantiles are slow to find, and most functions ask for the same. */
	struct quantile {
		double p, freedom, t;
	} known[2][64];
};

static void trial_release(struct trial *trial)
{
	free(trial->estimates);
}

static double quantile(struct trial *trial, double p, double freedom)
{
	freedom = freedom < 8 ? floor(freedom * 4) / 4 : floor(fmin(freedom, 1e6));
	struct quantile *known =
		&trial->known[p == CONFIDENCE_P]
			     [(size_t)(freedom < 8 ? freedom * 4 : freedom + 24) % 64];
	if (known->p != p || known->freedom != freedom)
		*known = (struct quantile){ p, freedom, student_t(p, freedom) };
	return known->t;
}

static struct perun_error *estimate_all(struct trial *trial)
{
	const struct series *series = trial->series;
	TRY(ALLOCATE(trial->estimates, series->count));
	if (trial->method == METHOD_T_TEST && series->runs[BASE] + series->runs[TARGET] > 2) {
		SCOPED(series) adjusted = { 0 };
		bool is_exact = trial->metric->of[BASE]->noise == PERUN_EXACT;
		if (!is_exact)
			TRY(remove_common_speed(series, &adjusted));
		trial->is_adjusted = adjusted.count;
		TRY(estimate_by_runs(adjusted.count ? &adjusted : series, trial->estimates));
		/* An exact count that repeats has no part in the noise of the others. */
		for (size_t i = 0; is_exact && MIN(series->runs[BASE], series->runs[TARGET]) > 2 &&
				   i < series->count;
		     i++)
			if (!varies(series, i, i + 1))
				trial->estimates[i].error = 0;
		return NULL;
	}
	for (size_t i = 0; i < series->count; i++) {
		struct estimate *estimate = &trial->estimates[i];
		*estimate = estimate_by_counting(series, i);
		if (trial->method != METHOD_T_TEST)
			continue;
		estimate->error = hypot(series->spread[BASE] * estimate->mean[BASE],
					series->spread[TARGET] * estimate->mean[TARGET]);
		estimate->freedom = ASSUMED_FREEDOM;
	}
	return NULL;
}

static double change_in(const struct estimate *estimate)
{
	return estimate->mean[TARGET] - estimate->mean[BASE];
}

static double inner_error(const struct estimate *estimate)
{
	return estimate->inner_error > 0 ? estimate->inner_error : estimate->error;
}

static double p_value(const struct trial *trial, size_t index)
{
	const struct series *series = trial->series;
	const struct estimate *estimate = &trial->estimates[index];
	double size = fabs(change_in(estimate));
	/* Counts are whole numbers. */
	for (int side = BASE; side < SIDES && trial->method == METHOD_COUNTING; side++)
		size -= series->quantum[side][index] / series->runs[side] / 2;
	if (size <= 0 || trial->method == METHOD_NONE)
		return 1;
	return estimate->error > 0 ? student_p(size / inner_error(estimate), estimate->freedom) : 0;
}

/* Benjamini and Hochberg's procedure. */
static struct perun_error *find_limit(struct trial *trial, struct judgement *all)
{
	SCOPED_VEC VEC(double) p = { 0 };
	for (size_t i = 0; i < trial->series->count; i++) {
		all[i].p = p_value(trial, i);
		if (trial->estimates[i].mean[BASE] != 0 || trial->estimates[i].mean[TARGET] != 0)
			TRY(vec_push(&p, all[i].p));
	}
	vec_sort(&p, compare_doubles);
	trial->tests = p.count;
	trial->limit = 0;
	for (size_t i = 0; i < p.count; i++)
		if (p.at[i] <= trial->rate * (double)(i + 1) / (double)p.count)
			trial->limit = p.at[i];
	return NULL;
}

/* If the change stays as it is: until it stands out, or its interval is within the threshold. */
static uint32_t runs_to_settle(struct trial *trial, const struct estimate *estimate,
			       double smallest)
{
	double runs = (trial->series->runs[BASE] + trial->series->runs[TARGET]) / 2.0,
	       size = fabs(change_in(estimate));
	double p = size >= smallest ? trial->rate / (double)MAX(trial->tests, 1) : CONFIDENCE_P;
	double room = size >= smallest ? size : smallest - size;
	/* More runs bring more degrees of freedom too. */
	double t = quantile(trial, p, fmax(estimate->freedom, 2 * RUNS_FOR_TIMING - 2));
	double needed = runs * pow(t * estimate->error / room, 2);
	return needed <= MOST_RUNS_ADVISED ? (uint32_t)fmax(ceil(needed - runs), 1) : 0;
}

static void conclude(struct trial *trial, size_t index, struct judgement *judgement)
{
	const struct estimate *estimate = &trial->estimates[index];
	struct estimate plain = estimate_by_counting(trial->series, index);
	double change = change_in(estimate), seen = change_in(&plain);
	double smallest = trial->metric->threshold * fabs(estimate->mean[BASE]);
	double margin = estimate->error > 0
				? quantile(trial, CONFIDENCE_P, estimate->freedom) * estimate->error
				: 0;
	double inwards = margin > 0 ? margin * inner_error(estimate) / estimate->error : 0;
	*judgement = (struct judgement){ VERDICT_UNCLEAR,
					 trial->method,
					 change - (change > 0 ? inwards : margin),
					 change + (change > 0 ? margin : inwards),
					 judgement->p,
					 0,
					 trial->is_adjusted };
	if (trial->method == METHOD_NONE) {
		judgement->low = judgement->high = NAN;
		judgement->verdict = seen == 0 ? VERDICT_SAME : VERDICT_UNCLEAR;
		judgement->more_runs = seen == 0 ? 0 : RUNS_FOR_TIMING - 1;
	} else if (judgement->p <= trial->limit && fabs(change) >= smallest && change * seen > 0) {
		judgement->verdict = (change > 0) == trial->metric->of[BASE]->higher_is_better
					     ? VERDICT_BETTER
					     : VERDICT_WORSE;
	} else if (seen == 0 || (fabs(change) + margin < smallest && fabs(seen) < smallest)) {
		judgement->verdict = VERDICT_SAME;
	} else {
		judgement->more_runs = runs_to_settle(trial, estimate, smallest);
	}
}

struct perun_error *judge(const struct metric_pair *metric, const struct series *series,
			  struct judgement *ret)
{
	SCOPED(trial) trial = { metric, series, .method = choose_method(metric, series) };
	trial.rate = trial.method == METHOD_COUNTING ? COUNTING_DISCOVERY_RATE
		     : series->count > 1	     ? T_TEST_DISCOVERY_RATE
						     : SINGLE_T_TEST_RATE;
	TRY(estimate_all(&trial));
	TRY(find_limit(&trial, ret));
	for (size_t i = 0; i < series->count; i++)
		conclude(&trial, i, &ret[i]);
	return NULL;
}
