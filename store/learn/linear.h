/*
 * Logistic regression over named features. Each feature is standardised, so weights compare, and a
 * score is a sum of one term for each, so a model can say why. Only training needs liblinear.
 */
#pragma once

#include "base/files.h"
#include "base/span.h"

enum {
	MAX_FEATURES = 48
};

/** What a model sees. A row of values has one for each name, in this order. */
struct feature_names {
	const char *const *at; /* single words, and none is "bias" */
	size_t count;
};

struct linear_model {
	struct feature_names names;
	double bias;
	struct linear_term {
		double weight, mean, deviation;
	} terms[MAX_FEATURES];
};

struct linear_example {
	double values[MAX_FEATURES];
	bool positive;
};

/** Set .names; the rest starts as zeros. */
struct linear_examples {
	struct feature_names names;
	VEC(struct linear_example) rows;
	size_t positives;
};

void linear_examples_release(struct linear_examples *examples);

struct perun_error *linear_examples_add(struct linear_examples *examples, const double *values,
					bool positive) MUST_CHECK;

struct linear_options {
	/** liblinear's C: a smaller one keeps the weights smaller. 0 means 1. */
	double cost;
	/** Let both classes weigh the same, however many examples each has. */
	bool balanced;
};

/** The same examples give the same model. Fails unless both classes occur. */
struct perun_error *linear_train(const struct linear_examples *examples,
				 const struct linear_options *options,
				 struct linear_model *ret) MUST_CHECK;

double linear_standardised(const struct linear_term *term, double value);

/** What @feature adds to the score of @values, beside an average example. */
double linear_contribution(const struct linear_model *model, const double *values, size_t feature);

/** The logarithm of the odds: the bias plus all contributions. */
double linear_score(const struct linear_model *model, const double *values);
double linear_probability(const struct linear_model *model, const double *values);

/**
 * Append the text form: "bias NUMBER", then "NAME WEIGHT MEAN DEVIATION" for each feature, a line
 * each. A NUL follows that is not counted.
 */
struct perun_error *linear_format(const struct linear_model *model, byte_vec *text) MUST_CHECK;

/** Lines may come in any order, "#" starts a comment, and a feature left out weighs nothing. */
struct perun_error *linear_parse(struct span text, struct feature_names names,
				 struct linear_model *ret) MUST_CHECK;
