/* Placing a commit by runs that alternate with those of the good commit, so that drift cancels. */
#pragma once

#include "db/timeline.h"

/** Pairs of runs of the good commit and of another. */
struct trial {
	uint32_t pairs;
	double good, change; /* means */
	double squares;	     /* of the changes' distances from their mean */
	double counting_variance;
};

void trial_add(struct trial *trial, const struct reading *good, const struct reading *other);

struct bisection {
	bool exact, higher_is_better;
	struct trial ends; /* of the bad commit */
	/* The noise of all finished trials. */
	double squares, freedom;
};

void bisection_learn_noise(struct bisection *bisection, const struct trial *trial);

enum standing {
	STANDING_UNCLEAR,
	STANDING_GOOD,
	STANDING_BAD,
};

/** Bad if the bad commit is clearly worse than the good one, and good if it is clearly not. */
enum standing judge_ends(const struct bisection *bisection);

/** Which end @trial is clearly nearer to. At the @last try, differing from one end is enough. */
enum standing judge_trial(const struct bisection *bisection, const struct trial *trial, bool last);
