/* The risk that a source change slows each of the store's benchmarks. */
#pragma once

#include "access/open.h"
#include "base/git_history.h"
#include "learn/exposure.h"

/** From this risk on, a benchmark is worth running. */
#define WORTH_RUNNING 0.2

/** Which of the store's profiles count, and by which metric. */
struct benchmark_choice {
	const pattern_vec *patterns; /* none stands for all */
	const char *metric;	     /* NULL for each one's default */
};

struct source_change {
	struct commit_id base, target; /* both empty without git; the second for the work tree */
	struct patch patch;
	struct edits edits;
};

/** Fill in what follows from the commits. */
struct perun_error *source_change_read(struct source_change *change) MUST_CHECK;
void source_change_release(struct source_change *change);

struct benchmark_risk {
	const char *name;
	struct perun_profile *profile;
	const struct metric *metric;
	struct exposure exposure;
	double risk;
	/** What each kind of exposure adds to the logarithm of the odds, beside having none. */
	double contributions[EXPOSURE_KINDS];
};

struct prediction {
	struct source_change change;
	VEC(struct benchmark_risk) benchmarks; /* the highest risk first */
	/** There is a benchmark, and the change is not all of kinds that cannot be judged. */
	bool conclusive;
	VEC(const char *) warnings;
	struct string_pool strings;
};

/** @ret has its change's commits. */
struct perun_error *predict_risk(struct perun_store *store, const struct benchmark_choice *choice,
				 const struct linear_model *model,
				 struct prediction *ret) MUST_CHECK;
void prediction_release(struct prediction *prediction);

/** The weights that come with Perun. */
struct perun_error *shipped_risk_model(struct linear_model *ret) MUST_CHECK;

struct perun_error *list_benchmarks(struct perun_store *store,
				    const struct benchmark_choice *choice,
				    struct string_pool *ret) MUST_CHECK;

/** The chosen metric of @profile, or NULL if it has no costs by function in that. */
const struct metric *benchmark_metric(const struct perun_profile *profile,
				      const struct benchmark_choice *choice);

/** 0 if no edited function has any cost. */
double risk_of(const struct linear_model *model, const double *shares);

/* risk_training.c */

enum {
	MIN_EXAMPLES = 10 /* of each class */
};

struct training_request {
	struct benchmark_choice choice;
	char *const *revisions; /* up to a NULL; with none, all profiled commits count */
	double threshold;	/* of a regression, or 0 for the usual ones */
};

struct training {
	size_t changes, regressions;
	bool trained; /* there were enough */
	struct linear_model model;
	/** ROC-AUC on the newest third, of a model of the rest and of its rivals; NaN if unknown.
	 */
	double own_score, shipped_score, baseline_score;
};

struct perun_error *train_risk_model(struct perun_store *store,
				     const struct training_request *request,
				     struct training *ret) MUST_CHECK;
