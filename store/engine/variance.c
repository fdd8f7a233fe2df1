/*
 * A function's cost varies by the luck of sampling, which is known, and by a noise in proportion to
 * the cost. Five runs say little about that noise, but all functions together say much, so each
 * one's own variance is drawn towards what is usual.
 */
#include "engine/variance.h"

#include <math.h>

#include "base/student.h"

enum {
	WELL_SAMPLED = 30, /* samples in a run */
	MOST_PRIOR_FREEDOM = 8,
	FEWEST_FOR_SPEED = 8, /* functions */
};

static double square(double x)
{
	return x * x;
}

/* Rounding must not set equal values apart from their mean, nor let the order of counts matter. */
static double mean_of(const double *values, size_t count)
{
	double sum = 0;
	bool varies = false;
	for (size_t i = 0; i < count; i++) {
		sum += values[i];
		varies |= values[i] != values[0];
	}
	return varies ? sum / (double)count : values[0];
}

static double squares_about(double mean, const double *values, size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += square(values[i] - mean);
	return sum;
}

struct moments {
	double mean[SIDES], squares[SIDES];
	double counting[SIDES]; /* the variance of one run, by the luck of sampling */
};

static struct moments moments_of(const struct series *series, size_t index)
{
	struct moments moments = { 0 };
	double samples = 0, exposure = 0;
	for (int side = BASE; side < SIDES; side++) {
		const double *costs = series_costs(series, (enum side)side, index);
		double quantum = series->quantum[side][index], runs = series->runs[side];
		moments.mean[side] = mean_of(costs, series->runs[side]);
		moments.squares[side] =
			squares_about(moments.mean[side], costs, series->runs[side]);
		samples += quantum > 0 ? fabs(moments.mean[side]) * runs / quantum : 0;
		exposure += quantum > 0 ? runs / quantum : 0;
	}
	/* If both sides cost the same, their samples are Poisson counts of one rate. */
	for (int side = BASE; side < SIDES && exposure > 0; side++)
		moments.counting[side] = series->quantum[side][index] * samples / exposure;
	return moments;
}

struct estimate estimate_by_counting(const struct series *series, size_t index)
{
	struct moments seen = moments_of(series, index);
	return (struct estimate){ { seen.mean[BASE], seen.mean[TARGET] },
				  sqrt(seen.counting[BASE] / series->runs[BASE] +
				       seen.counting[TARGET] / series->runs[TARGET]),
				  INFINITY };
}

static double freedom_of(const struct series *series)
{
	return series->runs[BASE] + series->runs[TARGET] - 2.0;
}

static bool is_well_sampled(const struct moments *seen)
{
	for (int side = BASE; side < SIDES; side++)
		if (square(seen->mean[side]) <= WELL_SAMPLED * seen->counting[side])
			return false;
	return true;
}

/** What is usual among the functions. */
struct prior {
	double noise;	/* a run's variance over the square of the mean */
	double common;	/* the part of that which all functions of a run share */
	double typical; /* a typical function has this part of the usual variance */
	double freedom; /* how far to trust that */
};

static double usual_variance(const struct moments *seen, enum side side, double noise)
{
	/* A side without any cost would otherwise seem certain. */
	double mean = fmax(fabs(seen->mean[side]), 1e-3 * fabs(seen->mean[!side]));
	return seen->counting[side] + noise * square(mean);
}

/* How many times the usual variance a function has. */
static double excess_of(const struct series *series, const struct moments *seen, double noise)
{
	double sum = 0;
	for (int side = BASE; side < SIDES; side++)
		sum += seen->squares[side] > 0
			       ? seen->squares[side] / usual_variance(seen, (enum side)side, noise)
			       : 0;
	return sum / freedom_of(series);
}

/* By moments, each function weighed by how much it can tell. */
static double fit_noise(const struct series *series, const struct moments *all)
{
	double noise = 0.01;
	for (int round = 0; round < 4; round++) {
		double sum = 0, weights = 0;
		for (const struct moments *seen = all; seen < all + series->count; seen++) {
			for (int side = BASE; side < SIDES; side++) {
				double size = square(seen->mean[side]),
				       freedom = series->runs[side] - 1.0;
				if (size == 0 || freedom == 0)
					continue;
				double weight =
					freedom / square(seen->counting[side] / size + noise);
				sum += weight *
				       (seen->squares[side] / freedom - seen->counting[side]) /
				       size;
				weights += weight;
			}
		}
		noise = fmax(weights > 0 ? sum / weights : 0, 1e-12);
	}
	return noise;
}

/* By how much the logarithm of an estimated variance falls short, on average. */
static double mean_log_of_variance(double freedom)
{
	return -1 / freedom - 1 / (3 * square(freedom));
}

/* Where functions differ in their noise by more than chance, the usual one says less (Smyth 2004).
 */
static void fit_spread(const struct series *series, const struct moments *all, struct prior *prior)
{
	double count = 0, sum = 0, squares = 0, half = freedom_of(series) / 2;
	for (const struct moments *seen = all; seen < all + series->count; seen++) {
		double excess = is_well_sampled(seen) ? excess_of(series, seen, prior->noise) : 0;
		count += excess > 0;
		sum += excess > 0 ? log(excess) : 0;
		squares += excess > 0 ? square(log(excess)) : 0;
	}
	if (count < 2)
		return;
	double trigamma = 1 / square(half) + 1 / (half + 1) + 1 / (2 * square(half + 1));
	double beyond_chance = (squares - square(sum) / count) / (count - 1) - trigamma;
	double freedom = beyond_chance > 0 ? 1 + 2 / beyond_chance : INFINITY;
	prior->freedom = fmin(fmin(freedom, MOST_PRIOR_FREEDOM), count - 1);
	prior->typical = fmin(
		exp(sum / count - mean_log_of_variance(2 * half) + mean_log_of_variance(freedom)),
		1);
}

/* The covariance of two functions' relative deviations, over all pairs of them. */
static double fit_common(const struct series *series, const struct moments *all)
{
	double products = 0, count = 0;
	for (int side = BASE; side < SIDES; side++) {
		for (uint32_t run = 0; run < series->runs[side]; run++) {
			double sum = 0, squares = 0;
			count = 0;
			for (size_t i = 0; i < series->count; i++) {
				if (!is_well_sampled(&all[i]))
					continue;
				double deviation = series_costs(series, (enum side)side, i)[run] /
							   all[i].mean[side] -
						   1;
				sum += deviation;
				squares += square(deviation);
				count++;
			}
			products += square(sum) - squares;
		}
	}
	return count > 1 ? fmax(products / (count * (count - 1)) / freedom_of(series), 0) : 0;
}

/*
 * A lone run borrows the other side's noise, in proportion to its cost. If that cost is high, its
 * error would grow as fast as the change, which could then never stand out. So the test is that of
 * the ratio, whose noise goes with the logarithmic mean of the two costs.
 */
static double inner_error_of(const struct series *series, const struct moments *seen, double factor,
			     double noise)
{
	enum side high = seen->mean[TARGET] > seen->mean[BASE] ? TARGET : BASE;
	double change = seen->mean[high] - seen->mean[!high], variance = 0;
	if (series->runs[high] > 1 || seen->mean[!high] <= 0 || change <= 0)
		return 0;
	double between = change / log1p(change / seen->mean[!high]);
	for (int side = BASE; side < SIDES; side++)
		variance += fmax(factor * (seen->counting[side] + noise * square(between)),
				 seen->counting[side]) /
			    series->runs[side];
	return sqrt(variance);
}

static struct estimate moderate(const struct series *series, const struct moments *seen,
				const struct prior *prior)
{
	double own = freedom_of(series), all = own + prior->freedom;
	double factor =
		(prior->freedom * prior->typical + own * excess_of(series, seen, prior->noise)) /
		all;
	double variance = 0, floor = 0, shared = 0;
	for (int side = BASE; side < SIDES; side++) {
		variance += factor * usual_variance(seen, (enum side)side, prior->noise) /
			    series->runs[side];
		floor += seen->counting[side] / series->runs[side];
		shared += prior->common * square(seen->mean[side]) / series->runs[side];
	}
	variance = fmax(variance, floor);
	/* Satterthwaite's sum: other functions tell nothing more about the noise that they share.
	 */
	shared = variance > 0 ? fmin(shared / variance, 1) : 0;
	return (struct estimate){ { seen->mean[BASE], seen->mean[TARGET] },
				  sqrt(variance),
				  1 / (square(shared) / own + (1 - square(shared)) / all),
				  fmin(inner_error_of(series, seen, factor, prior->noise),
				       sqrt(variance)) };
}

struct perun_error *estimate_by_runs(const struct series *series, struct estimate *ret)
{
	AUTO_FREE struct moments *all = NULL;
	TRY(ALLOCATE(all, series->count));
	for (size_t i = 0; i < series->count; i++)
		all[i] = moments_of(series, i);
	struct prior prior = { fit_noise(series, all), .common = fit_common(series, all) };
	fit_spread(series, all, &prior);
	for (size_t i = 0; i < series->count; i++)
		ret[i] = moderate(series, &all[i], &prior);
	return NULL;
}

/* A run's slowness is the median over the functions, so that those that changed do not count. */
static struct perun_error *measure_speeds(const struct series *series, double *slowness[SIDES],
					  bool *ret)
{
	SCOPED_VEC VEC(struct {
		size_t index;
		double usual;
	}) steady = { 0 };
	for (size_t i = 0; i < series->count; i++) {
		struct moments seen = moments_of(series, i);
		if (is_well_sampled(&seen))
			TRY(vec_push(&steady,
				     (__typeof__(*steady.at)){
					     i, (seen.mean[BASE] + seen.mean[TARGET]) / 2 }));
	}
	AUTO_FREE double *ratios = NULL;
	TRY(ALLOCATE(ratios, steady.count));
	*ret = steady.count >= FEWEST_FOR_SPEED;
	for (int side = BASE; side < SIDES; side++) {
		for (uint32_t run = 0; *ret && run < series->runs[side]; run++) {
			for (size_t i = 0; i < steady.count; i++)
				ratios[i] = series_costs(series, (enum side)side,
							 steady.at[i].index)[run] /
					    steady.at[i].usual;
			qsort(ratios, steady.count, sizeof(*ratios), compare_doubles);
			slowness[side][run] =
				(ratios[steady.count / 2] + ratios[(steady.count - 1) / 2]) / 2;
			*ret = slowness[side][run] > 0;
		}
	}
	return NULL;
}

static bool is_noise(const struct series *series, double *const slowness[SIDES])
{
	double mean[SIDES], squares = 0;
	for (int side = BASE; side < SIDES; side++) {
		mean[side] = mean_of(slowness[side], series->runs[side]);
		squares += squares_about(mean[side], slowness[side], series->runs[side]);
	}
	double deviation = sqrt(squares / freedom_of(series));
	double error = deviation * sqrt(1.0 / series->runs[BASE] + 1.0 / series->runs[TARGET]);
	/* Under 2% there is little to gain, and the medians would add noise of their own. */
	return deviation > 0.02 &&
	       student_p((mean[TARGET] - mean[BASE]) / error, freedom_of(series)) > 0.01;
}

struct perun_error *remove_common_speed(const struct series *series, struct series *ret)
{
	AUTO_FREE double *both = NULL;
	TRY(ALLOCATE(both, series->runs[BASE] + series->runs[TARGET]));
	double *slowness[SIDES] = { both, both + series->runs[BASE] };
	bool measured = false;
	TRY(measure_speeds(series->pace ? series->pace : series, slowness, &measured));
	if (!measured || !is_noise(series, slowness))
		return NULL;
	ret->count = series->count;
	double of_base = mean_of(slowness[BASE], series->runs[BASE]);
	for (int side = BASE; side < SIDES; side++) {
		uint32_t runs = ret->runs[side] = series->runs[side];
		TRY(ALLOCATE(ret->costs[side], series->count * runs));
		TRY(ALLOCATE(ret->quantum[side], series->count));
		for (size_t i = 0; i < series->count * runs; i++)
			ret->costs[side][i] =
				series->costs[side][i] * of_base / slowness[side][i % runs];
		double scale = of_base / mean_of(slowness[side], runs);
		for (size_t i = 0; i < series->count; i++)
			ret->quantum[side][i] = series->quantum[side][i] * scale;
	}
	return NULL;
}
