/* Learning from the store: each profiled commit, beside its nearest profiled ancestor. */
#include <math.h>

#include "db/history.h"
#include "engine/selection.h"
#include "learn/risk.h"

/* The growth that makes a regression. Noise alone would pass the first. */
#define EXACT_THRESHOLD 0.02
#define NOISY_THRESHOLD 0.10

struct past_change {
	double shares[EXPOSURE_KINDS];
	int64_t date, run;
	uint32_t commit; /* its number among the targets */
	size_t turn;	 /* of its commit, by the first recording */
	bool regression;
};

struct past {
	struct perun_store *store;
	const struct training_request *request;
	struct repository *git;
	struct string_pool wanted; /* commits; none stands for all */
	struct string_pool targets;
	VEC(struct past_change) changes;
	/* The last one that was opened as a base, as commits may share it. */
	struct perun_profile *base;
	struct commit_id base_commit;
};

static void past_release(struct past *past)
{
	repository_close(past->git);
	string_pool_release(&past->wanted);
	string_pool_release(&past->targets);
	vec_release(&past->changes);
	perun_profile_free(past->base);
}

static struct perun_error *step_back(struct past *past, struct commit_id *id)
{
	struct commit commit;
	TRY(repository_read_commit(past->git, id, &commit));
	*id = commit.first_parent;
	return NULL;
}

static struct perun_error *want_history(struct past *past, const char *revision)
{
	struct commit_id id;
	TRY(repository_resolve(past->git, revision, &id));
	for (uint32_t known; *id.hex && !string_is_known(&past->wanted, span_of(id.hex));) {
		TRY(string_id(&past->wanted, span_of(id.hex), &known));
		TRY(step_back(past, &id));
	}
	return NULL;
}

/* *@ret stays NULL if its runs are of no use, as when they all failed. */
static struct perun_error *open_at(struct past *past, const char *name, const char *commit,
				   bool as_base, struct perun_profile **ret)
{
	struct open_options options = { .with_streams = as_base, .exact_revision = true };
	AUTO_FREE char *spelled = NULL;
	TRY(format_string(&spelled, "%s@%s", name, commit));
	return error_forgive(profile_open(past->store, spelled, &options, ret));
}

static double mean_total(const struct metric *metric)
{
	return (double)metric->total / (double)metric_divisor(metric);
}

static struct perun_error *add_change(struct past *past, const char *name,
				      struct source_change *change)
{
	if (strcmp(past->base_commit.hex, change->base.hex) != 0) {
		perun_profile_free(TAKE(past->base));
		TRY(open_at(past, name, change->base.hex, true, &past->base));
		past->base_commit = change->base;
	}
	AUTO(perun_profile) *target = NULL;
	TRY(open_at(past, name, change->target.hex, false, &target));
	const struct metric *before =
		past->base && target ? benchmark_metric(past->base, &past->request->choice) : NULL;
	uint32_t after = before ? profile_find_metric(target, before->label) : NONE;
	if (after == NONE)
		return NULL;

	TRY(source_change_read(change));
	SCOPED(exposure) exposure = { 0 };
	const struct patch no_drift = { 0 };
	struct exposure_source source = { past->base, before, &no_drift };
	TRY(exposure_measure(&change->edits, &source, &exposure));
	/* The model is never asked about such a change. */
	if (exposure.shares[EXPOSED_TOTAL] <= 0)
		return NULL;
	double threshold = past->request->threshold > 0	  ? past->request->threshold
			   : before->noise == PERUN_EXACT ? EXACT_THRESHOLD
							  : NOISY_THRESHOLD;
	double growth = mean_total(&target->metrics.at[after]) / mean_total(before) - 1;
	struct past_change example = {
		.date = target->runs.at[0].date,
		.run = target->runs.at[0].id,
		.regression = (before->higher_is_better ? -growth : growth) >= threshold,
	};
	memcpy(example.shares, exposure.shares, sizeof(example.shares));
	TRY(string_id(&past->targets, span_of(change->target.hex), &example.commit));
	return vec_push(&past->changes, example);
}

static struct perun_error *add_benchmark(struct past *past, const char *name)
{
	SCOPED(string_pool) commits = { 0 };
	TRY(store_begin_read(past->store));
	TRY(store_end(past->store, store_commits(past->store, name, &commits)));
	past->base_commit = (struct commit_id){ 0 };
	vec_for_each(commit, &commits.strings) {
		if (past->wanted.strings.count && !string_is_known(&past->wanted, *commit))
			continue;
		SCOPED(source_change) change = { 0 };
		memcpy(change.target.hex, commit->at,
		       MIN(commit->length, sizeof(change.target.hex) - 1));
		change.base = change.target;
		for (size_t steps = 0; *change.base.hex && steps < MAX_UNPROFILED; steps++) {
			TRY(step_back(past, &change.base));
			if (string_is_known(&commits, span_of(change.base.hex))) {
				TRY(add_change(past, name, &change));
				break;
			}
		}
	}
	return NULL;
}

static size_t count_regressions(const struct past_change *changes, size_t count)
{
	size_t regressions = 0;
	for (size_t i = 0; i < count; i++)
		regressions += changes[i].regression;
	return regressions;
}

/*
 * More cost at stake must never lower the risk, whatever a small history suggests. So the feature
 * with the most negative weight is dropped, until none has one.
 */
static struct perun_error *fit(const struct past_change *changes, size_t count,
			       struct linear_model *ret)
{
	SCOPED(linear_examples) examples = { .names = exposure_names };
	for (size_t i = 0; i < count; i++) {
		double values[EXPOSURE_KINDS];
		exposure_values(changes[i].shares, values);
		TRY(linear_examples_add(&examples, values, changes[i].regression));
	}
	for (int dropped = 0; dropped <= EXPOSURE_KINDS; dropped++) {
		TRY(linear_train(&examples, &(struct linear_options){ 0 }, ret));
		int lowest = 0;
		for (int kind = 1; kind < EXPOSURE_KINDS; kind++)
			lowest =
				ret->terms[kind].weight < ret->terms[lowest].weight ? kind : lowest;
		if (ret->terms[lowest].weight >= 0)
			break;
		vec_for_each(row, &examples.rows)
			row->values[lowest] = 0;
	}
	return NULL;
}

struct ranked {
	double score;
	bool regression;
};

static int compare_scores(const void *a, const void *b)
{
	return COMPARE(((const struct ranked *)a)->score, ((const struct ranked *)b)->score);
}

/* The ROC-AUC of @model, or for NULL of the self cost of the edited functions. */
static struct perun_error *rate(const struct linear_model *model, const struct past_change *changes,
				size_t count, double *ret)
{
	SCOPED_VEC VEC(struct ranked) all = { 0 };
	for (const struct past_change *one = changes; one < changes + count; one++)
		TRY(vec_push(&all, (struct ranked){ model ? risk_of(model, one->shares)
							  : one->shares[EXPOSED_SELF],
						    one->regression }));
	vec_sort(&all, compare_scores);
	double wins = 0, harmless = 0;
	for (size_t i = 0; i < all.count;) {
		double tied[2] = { 0 }, score = all.at[i].score;
		do
			tied[all.at[i++].regression]++;
		while (i < all.count && all.at[i].score == score);
		wins += tied[true] * (harmless + tied[false] / 2);
		harmless += tied[false];
	}
	double pairs = harmless * ((double)count - harmless);
	*ret = pairs > 0 ? wins / pairs : NAN;
	return NULL;
}

static struct perun_error *test_on_newest(const struct past_change *changes, size_t count,
					  struct training *ret)
{
	size_t older = count - count / 3;
	while (older < count && changes[older].commit == changes[older - 1].commit)
		older++;
	size_t regressions = count_regressions(changes, older);
	struct linear_model model;
	TRY(shipped_risk_model(&model));
	TRY(rate(&model, changes + older, count - older, &ret->shipped_score));
	TRY(rate(NULL, changes + older, count - older, &ret->baseline_score));
	if (!regressions || regressions == older)
		return NULL;
	TRY(fit(changes, older, &model));
	return rate(&model, changes + older, count - older, &ret->own_score);
}

static int compare_ages(const void *left, const void *right)
{
	const struct past_change *a = left, *b = right;
	if (a->turn != b->turn)
		return COMPARE(a->turn, b->turn);
	return a->date != b->date ? COMPARE(a->date, b->date) : COMPARE(a->run, b->run);
}

/* A commit's benchmarks stay together, or a model would be tested on a change that it has seen. */
static struct perun_error *sort_by_age(struct past *past)
{
	AUTO_FREE size_t *turns = NULL;
	TRY(ALLOCATE(turns, past->targets.strings.count));
	vec_sort(&past->changes, compare_ages);
	size_t last = 0;
	vec_for_each(change, &past->changes) {
		if (!turns[change->commit])
			turns[change->commit] = ++last;
		change->turn = turns[change->commit];
	}
	vec_sort(&past->changes, compare_ages);
	return NULL;
}

struct perun_error *train_risk_model(struct perun_store *store,
				     const struct training_request *request, struct training *ret)
{
	SCOPED(past) past = { store, request };
	SCOPED(string_pool) names = { 0 };
	TRY(repository_open(&past.git));
	if (!past.git)
		return fail("training needs a git repository, and this directory is in none");
	for (char *const *revision = request->revisions; *revision; revision++)
		TRY(want_history(&past, *revision));
	TRY(list_benchmarks(store, &request->choice, &names));
	vec_for_each(name, &names.strings)
		TRY(add_benchmark(&past, name->at));
	TRY(sort_by_age(&past));

	size_t count = past.changes.count, regressions = count_regressions(past.changes.at, count);
	*ret = (struct training){ count, regressions, .own_score = NAN, .shipped_score = NAN,
				  .baseline_score = NAN };
	if (MIN(regressions, count - regressions) < MIN_EXAMPLES)
		return NULL;
	ret->trained = true;
	TRY(test_on_newest(past.changes.at, count, ret));
	return fit(past.changes.at, count, &ret->model);
}
