#include <math.h>

#include "base/decode.h"
#include "contrib/advise/advice.h"

enum {
	FEWEST_EXAMPLES = 20,
	MAX_MODEL_BYTES = 1 << 16,
	/* A function with all of a program's calls or cost is as many examples. */
	HEAVIEST = 100
};

const char *const trait_names[TRAITS] = {
	[TRAIT_INSTRUCTIONS] = "instructions",
	[TRAIT_PASS] = "instructions_in_a_pass",
	[TRAIT_BRANCHES] = "branches",
	[TRAIT_PUSHES] = "pushes",
	[TRAIT_LOOPED] = "instructions_in_loops",
	[TRAIT_LOOPED_PASS] = "loop_instructions_in_a_pass",
	[TRAIT_CALLS] = "calls_made",
	[TRAIT_LOOPED_CALLS] = "calls_made_in_loops",
	[TRAIT_SITES] = "call_sites",
	[TRAIT_LOOPED_SITES] = "call_sites_in_loops",
	[TRAIT_ADDRESS_TAKEN] = "address_taken",
};

static const struct feature_names names = { trait_names, TRAITS };

static const char shipped[] = {
#include "contrib/advise/shipped.model.inc"
};

static struct perun_error *read_model(const char *path, struct linear_model *ret)
{
	AUTO(input) *input = NULL;
	SCOPED_VEC byte_vec text = { 0 };
	TRY(input_open(path, NULL, &input));
	TRY(input_decompress(&input));
	TRY(input_decode_text(&input));
	for (;;) {
		struct span line;
		TRY(input_line(input, &line));
		if (!line.at)
			return linear_parse(span_of_bytes(&text), names, ret);
		if (text.count + line.length > MAX_MODEL_BYTES)
			return fail(
				"this is too long for a model; give what 'advise --train' wrote");
		TRY(vec_append(&text, line.at, line.length));
		TRY(vec_push(&text, '\n'));
	}
}

struct perun_error *advice_model_read(const char *path, struct linear_model *ret)
{
	return path ? error_wrap(read_model(path, ret), "%s", path)
		    : linear_parse((struct span){ shipped, sizeof(shipped) }, names, ret);
}

void candidate_features(const struct candidate *candidate, double values[TRAITS])
{
	for (size_t i = 0; i < TRAITS; i++)
		values[i] = log2(1 + candidate->traits[i]);
}

/* Each program has its own break-even, so the units of their costs may differ. */
static struct perun_error *add_examples(struct linear_examples *examples, struct advice *program,
					double keep, size_t *functions)
{
	double limit = advice_break_even(program, keep);
	vec_for_each(candidate, &program->all) {
		if (!candidate->has_code || candidate->calls <= 0)
			continue;
		double values[TRAITS];
		double share =
			MAX(candidate->calls / program->calls, candidate->cost / program->cost);
		candidate_features(candidate, values);
		for (long copies = 1 + lround(HEAVIEST * sqrt(share)); copies; copies--)
			TRY(linear_examples_add(examples, values,
						candidate->cost / candidate->calls < limit));
		++*functions;
	}
	return NULL;
}

static double mean_loss(const struct training *training, double threshold)
{
	double sum = 0;
	for (size_t i = 0; i < training->count; i++)
		vec_for_each(candidate, &training->programs[i].all)
			if (candidate->score > threshold)
				sum += candidate->cost / training->programs[i].cost;
	return sum / (double)training->count;
}

/* Move the bias as far as leaves, on average, enough of the programs' cost where it is. */
static void calibrate(const struct training *training, struct linear_model *model)
{
	double low = -1000, high = 1000;
	for (size_t i = 0; i < training->count; i++)
		advice_rank(&training->programs[i], model);
	while (high - low > 1e-4) {
		double middle = (low + high) / 2;
		*(mean_loss(training, middle) > 1 - training->keep ? &low : &high) = middle;
	}
	/* The margin outlasts the rounding in a model's file. */
	model->bias -= high + 1e-3;
}

struct perun_error *advice_train(const struct training *training, struct linear_model *ret)
{
	SCOPED(linear_examples) examples = { .names = names };
	size_t functions = 0;
	for (size_t i = 0; i < training->count; i++)
		TRY(add_examples(&examples, &training->programs[i], training->keep, &functions));
	if (training->by_size) {
		*ret = (struct linear_model){ .names = names };
		for (size_t i = 0; i < TRAITS; i++)
			ret->terms[i] =
				(struct linear_term){ i == TRAIT_INSTRUCTIONS ? -1 : 0, 0, 1 };
	} else if (functions < FEWEST_EXAMPLES) {
		return fail(
			"only %zu functions were called, and learning needs %d; add profiles, or fit only a limit with --by-size",
			functions, FEWEST_EXAMPLES);
	} else {
		TRY(linear_train(&examples, &(struct linear_options){ .cost = 0.01 }, ret));
	}
	calibrate(training, ret);
	return NULL;
}
