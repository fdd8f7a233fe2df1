#include "learn/linear.h"

#include <math.h>

void linear_examples_release(struct linear_examples *examples)
{
	vec_release(&examples->rows);
}

struct perun_error *linear_examples_add(struct linear_examples *examples, const double *values,
					bool positive)
{
	struct linear_example row = { .positive = positive };
	for (size_t i = 0; i < examples->names.count; i++) {
		if (!isfinite(values[i]))
			return fail("the feature '%s' is no finite number", examples->names.at[i]);
		row.values[i] = values[i];
	}
	TRY(vec_push(&examples->rows, row));
	examples->positives += positive;
	return NULL;
}

double linear_standardised(const struct linear_term *term, double value)
{
	return (value - term->mean) / term->deviation;
}

double linear_contribution(const struct linear_model *model, const double *values, size_t feature)
{
	return model->terms[feature].weight *
	       linear_standardised(&model->terms[feature], values[feature]);
}

double linear_score(const struct linear_model *model, const double *values)
{
	double score = model->bias;
	for (size_t i = 0; i < model->names.count; i++)
		score += linear_contribution(model, values, i);
	return score;
}

double linear_probability(const struct linear_model *model, const double *values)
{
	return 1 / (1 + exp(-linear_score(model, values)));
}
