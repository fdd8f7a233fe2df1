#include "engine/bisection.h"

#include <math.h>

#include "base/student.h"
#include "engine/change_points.h"

/* Strict, as the tests are repeated after each pair, and one wrong step spoils the search. */
static const double ENDS_P = 0.001, STEP_P = 0.005;

void trial_add(struct trial *trial, const struct reading *good, const struct reading *other)
{
	double change = other->value - good->value, distance = change - trial->change;
	double counting = good->quantum * fabs(good->value) + other->quantum * fabs(other->value);
	trial->pairs++;
	trial->good += (good->value - trial->good) / trial->pairs;
	trial->change += distance / trial->pairs;
	trial->squares += distance * (change - trial->change);
	trial->counting_variance += (counting - trial->counting_variance) / trial->pairs;
}

void bisection_learn_noise(struct bisection *bisection, const struct trial *trial)
{
	bisection->squares += trial->squares;
	bisection->freedom += trial->pairs ? trial->pairs - 1 : 0;
}

/* Half the width of the interval of the trial's change. */
static double margin(const struct bisection *bisection, const struct trial *trial, double p)
{
	if (bisection->exact)
		return 0;
	if (trial->pairs < 2)
		return INFINITY;
	double own = trial->pairs - 1, freedom = own + bisection->freedom;
	double variance =
		fmax(trial->squares / own, (trial->squares + bisection->squares) / freedom);
	return student_t(p, freedom) *
	       sqrt(fmax(variance, trial->counting_variance) / trial->pairs);
}

static double harm(const struct bisection *bisection, const struct trial *trial)
{
	return bisection->higher_is_better ? -trial->change : trial->change;
}

enum standing judge_ends(const struct bisection *bisection)
{
	const struct trial *ends = &bisection->ends;
	double gap = harm(bisection, ends), doubt = margin(bisection, ends, ENDS_P);
	double least = MIN_STEP * fabs(ends->good);
	if (gap > doubt && gap >= least)
		return STANDING_BAD;
	return gap + doubt <= least ? STANDING_GOOD : STANDING_UNCLEAR;
}

enum standing judge_trial(const struct bisection *bisection, const struct trial *trial, bool last)
{
	double gap = harm(bisection, &bisection->ends), own = harm(bisection, trial);
	double doubt = margin(bisection, trial, STEP_P);
	if (own - doubt >= gap / 2)
		return STANDING_BAD;
	if (own + doubt < gap / 2)
		return STANDING_GOOD;
	if (last && own - doubt > 0)
		return STANDING_BAD;
	return last && own + doubt < gap ? STANDING_GOOD : STANDING_UNCLEAR;
}
