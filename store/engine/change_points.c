/*
 * Seeded binary segmentation: overlapping windows of every scale each offer their best split, and
 * the most significant ones are taken, each from a window that no other split lies in.
 */
#include "engine/change_points.h"

#include <math.h>

#include "base/student.h"
#include "base/vec.h"

/** The chance that a whole series without a step shows one. */
static const double FALSE_ALARMS = 0.01;
/** In standard deviations. */
static const double SPIKE = 3;
static const double MIN_NOISE = 1e-4;

enum {
	SURE_RUNS =
		3, /* an observation of this many is no accident, and may be a level by itself */
	MIN_WINDOW = 4,
	KNOWN_NOISE = 16, /* a shorter series does not tell what is a spike */
};

/** Sums over all earlier observations. */
struct sums {
	double values, squares, counting_variance;
};

struct detector {
	struct observation *series;
	size_t count;
	struct sums *sums;
	double noise; /* the standard deviation, as a part of the level */
	double max_p;
};

struct split {
	size_t start, at, end;
	double p, t;
};

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* From the median distance between neighbours, which a few steps do not move. */
static struct perun_error *estimate_noise(struct detector *detector)
{
	const double median_of_normal_distance = 0.954;
	SCOPED_VEC VEC(double) distances = { 0 };
	for (size_t i = 1; i < detector->count; i++) {
		double a = detector->series[i - 1].value, b = detector->series[i].value;
		if (a != 0 || b != 0)
			TRY(vec_push(&distances, 2 * fabs(a - b) / (fabs(a) + fabs(b))));
	}
	vec_sort(&distances, ascending);
	double median = distances.count ? distances.at[(distances.count - 1) / 2] : 0;
	detector->noise = fmax(median / median_of_normal_distance, MIN_NOISE);
	return NULL;
}

static double counting_variance(const struct observation *observation)
{
	return observation->quantum * fmax(fabs(observation->value), observation->quantum) /
	       observation->runs;
}

/* A lone value that is far from both neighbours is a disturbed run. */
static double without_spike(const struct detector *detector, size_t i)
{
	const struct observation *own = &detector->series[i];
	if (own->runs >= SURE_RUNS || detector->count < KNOWN_NOISE)
		return own->value;
	double left = own[i ? -1 : 1].value, right = own[i + 1 < detector->count ? 1 : -1].value;
	double median = fmax(fmin(left, right), fmin(fmax(left, right), own->value));
	double deviation = fmax(detector->noise * fabs(median), sqrt(counting_variance(own)));
	return fabs(own->value - median) > SPIKE * deviation ? median : own->value;
}

static double mean_of(const struct detector *detector, size_t start, size_t end)
{
	return (detector->sums[end].values - detector->sums[start].values) / (double)(end - start);
}

/* How much the squared error falls with one mean for each side. */
static double explained_squares(const struct detector *detector, struct split split)
{
	const struct sums *sums = detector->sums;
	double left = (double)(split.at - split.start), right = (double)(split.end - split.at);
	double contrast = left * (sums[split.end].values - sums[split.at].values) -
			  right * (sums[split.at].values - sums[split.start].values);
	return contrast * contrast / (left * right * (left + right));
}

static bool is_step(double before, double after)
{
	return after != before && fabs(after - before) >= MIN_STEP * fabs(before);
}

/* A t-test whose variance borrows from the rest of the series, and is at least that of counting. */
static bool is_significant(const struct detector *detector, struct split *split)
{
	const struct sums *first = &detector->sums[split->start],
			  *last = &detector->sums[split->end];
	double size = (double)(split->end - split->start);
	double mean = mean_of(detector, split->start, split->end);
	double explained = explained_squares(detector, *split);
	double residual = last->squares - first->squares - size * mean * mean - explained;
	/* A median of distances is worth about a third as many independent values. */
	double borrowed = ((double)detector->count - size) / 3, freedom = size - 2 + borrowed;
	double pooled = (residual + borrowed * pow(detector->noise * mean, 2)) / freedom;
	double variance = fmax(fmax(residual / fmax(size - 2, 1), pooled),
			       (last->counting_variance - first->counting_variance) / size);
	variance = fmax(variance, pow(MIN_NOISE * mean, 2));
	if (variance <= 0 || !is_step(mean_of(detector, split->start, split->at),
				      mean_of(detector, split->at, split->end)))
		return false;
	split->t = sqrt(explained / variance);
	split->p = student_p(split->t, freedom);
	return split->p < detector->max_p;
}

static bool can_be_level(const struct detector *detector, size_t start, size_t end)
{
	bool is_outermost = !start || end == detector->count;
	return end - start >= (is_outermost ? 2 : 3) || detector->series[start].runs >= SURE_RUNS;
}

/* It is at @start if there is none. */
static struct split best_split(const struct detector *detector, size_t start, size_t end)
{
	struct split best = { .start = start, .at = start, .end = end }, split = best;
	double most = 0;
	for (split.at = start + 1; split.at < end; split.at++) {
		double explained = explained_squares(detector, split);
		if (explained > most) {
			most = explained;
			best = split;
		}
	}
	if (!can_be_level(detector, start, best.at) || !can_be_level(detector, best.at, end))
		best.at = start;
	return best;
}

static int by_strength(const void *left, const void *right)
{
	const struct split *a = left, *b = right;
	return a->t != b->t ? COMPARE(b->t, a->t) : COMPARE(a->at, b->at);
}

static struct perun_error *mark_splits(const struct detector *detector)
{
	SCOPED_VEC VEC(struct split) splits = { 0 };
	for (size_t size = detector->count; size >= MIN(MIN_WINDOW, detector->count);
	     size = size * 3 / 4) {
		for (size_t next = 0, end = 0; end < detector->count; next += (size + 3) / 4) {
			end = MIN(next + size, detector->count);
			struct split split = best_split(detector, end - size, end);
			if (split.at != split.start && is_significant(detector, &split))
				TRY(vec_push(&splits, split));
		}
	}
	vec_sort(&splits, by_strength);
	vec_for_each(split, &splits) {
		size_t at = split->start + 1;
		while (at < split->end && !detector->series[at].starts_level)
			at++;
		detector->series[split->at].starts_level |= at == split->end;
	}
	return NULL;
}

static size_t next_level(const struct detector *detector, size_t at)
{
	while (++at < detector->count && !detector->series[at].starts_level)
		continue;
	return at;
}

/* Windows end anywhere, so each split is placed and tested again between its neighbours. */
static void confirm_splits(const struct detector *detector)
{
	for (size_t start = 0, at = next_level(detector, 0), end; at < detector->count; at = end) {
		end = next_level(detector, at);
		detector->series[at].starts_level = false;
		struct split split = best_split(detector, start, end);
		if (split.at != start && is_significant(detector, &split)) {
			detector->series[split.at].starts_level = true;
			start = split.at;
		}
	}
}

static void describe_levels(const struct detector *detector)
{
	for (size_t start = 0, at = next_level(detector, 0), end; at < detector->count; at = end) {
		end = next_level(detector, at);
		detector->series[at].before = mean_of(detector, start, at);
		detector->series[at].after = mean_of(detector, at, end);
		start = at;
	}
}

static void mark_exact_steps(struct observation *series, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		series[i].before = series[i - 1].value;
		series[i].after = series[i].value;
		series[i].starts_level = is_step(series[i].before, series[i].after);
	}
}

struct perun_error *find_change_points(struct observation *series, size_t count, bool exact)
{
	if (exact)
		mark_exact_steps(series, count);
	if (exact || count < 3)
		return NULL;
	AUTO_FREE struct sums *sums = NULL;
	TRY(ALLOCATE(sums, count + 1));
	/* Each place is tried at each scale. */
	double tries = (double)count * log2((double)count) / 2;
	struct detector detector = { series, count, sums, .max_p = FALSE_ALARMS / tries };
	TRY(estimate_noise(&detector));
	for (size_t i = 0; i < count; i++) {
		double value = without_spike(&detector, i);
		sums[i + 1] = (struct sums){
			sums[i].values + value,
			sums[i].squares + value * value,
			sums[i].counting_variance + counting_variance(&series[i]),
		};
	}
	TRY(mark_splits(&detector));
	confirm_splits(&detector);
	describe_levels(&detector);
	return NULL;
}
