#include <dlfcn.h>
#include <linear.h>
#include <math.h>

#include "learn/linear.h"

/* Linking them would add the start of BLAS and the C++ library to every command. */
#define FUNCTIONS(X)                 \
	X(free_and_destroy_model)    \
	X(get_decfun_bias)           \
	X(get_decfun_coef)           \
	X(get_labels)                \
	X(set_print_string_function) \
	X(train)

struct liblinear {
#define DECLARE(name) __typeof__(name) *(name);
	FUNCTIONS(DECLARE)
#undef DECLARE
};

static void stay_quiet(const char *progress)
{
	(void)progress;
}

/* Its version, or NULL if it is not there. */
static const int *load(struct liblinear *ret)
{
	void *library = dlopen("liblinear.so.4", RTLD_LAZY);
	if (!library)
		library = dlopen("liblinear.so", RTLD_LAZY);
	bool whole = library;
#define FIND(name) whole = whole && (ret->name = dlsym(library, #name));
	FUNCTIONS(FIND)
#undef FIND
	return whole ? dlsym(library, "liblinear_version") : NULL;
}

static struct linear_term measure_spread(const struct linear_examples *examples, size_t feature)
{
	double count = (double)examples->rows.count, sum = 0, squares = 0;
	vec_for_each(row, &examples->rows)
		sum += row->values[feature];
	double mean = sum / count;
	vec_for_each(row, &examples->rows)
		squares += (row->values[feature] - mean) * (row->values[feature] - mean);
	double deviation = sqrt(squares / count);
	return (struct linear_term){ .mean = mean, .deviation = deviation > 1e-9 ? deviation : 1 };
}

struct perun_error *linear_train(const struct linear_examples *examples,
				 const struct linear_options *options, struct linear_model *ret)
{
	size_t count = examples->rows.count, features = examples->names.count;
	if (!examples->positives || examples->positives == count)
		return fail("training needs examples of both kinds, and all %zu are of one", count);
	struct liblinear library = { 0 };
	const int *version = load(&library);
	if (!version)
		return fail("training needs liblinear (%s); install liblinear4", dlerror());
	/* Its structures grow from one version to the next. */
	if (*version != LIBLINEAR_VERSION)
		return fail("liblinear is version %d, and this was built for %d; build it again",
			    *version, LIBLINEAR_VERSION);
	library.set_print_string_function(stay_quiet);

	struct linear_model model = { .names = examples->names };
	for (size_t i = 0; i < features; i++)
		model.terms[i] = measure_spread(examples, i);

	/* A row ends in the constant that the bias weighs, and a terminator. */
	size_t width = features + 2;
	AUTO_FREE struct feature_node *nodes = NULL;
	AUTO_FREE struct feature_node **rows = NULL;
	AUTO_FREE double *labels = NULL;
	TRY(ALLOCATE(nodes, count * width));
	TRY(ALLOCATE(rows, count)); /* NOLINT(bugprone-sizeof-expression) */
	TRY(ALLOCATE(labels, count));
	for (size_t r = 0; r < count; r++) {
		const struct linear_example *example = &examples->rows.at[r];
		struct feature_node *row = rows[r] = nodes + r * width;
		for (size_t i = 0; i < features; i++) {
			row[i].index = (int)i + 1;
			row[i].value = linear_standardised(&model.terms[i], example->values[i]);
		}
		row[features] = (struct feature_node){ (int)features + 1, 1 };
		row[features + 1].index = -1;
		labels[r] = example->positive ? 1 : -1;
	}

	int classes[] = { 1, -1 };
	double weights[] = { (double)count / 2 / (double)examples->positives,
			     (double)count / 2 / (double)(count - examples->positives) };
	struct problem problem = {
		.l = (int)count, .n = (int)features + 1, .y = labels, .x = rows, .bias = 1
	};
	struct parameter parameter = {
		.solver_type = L2R_LR,
		.eps = 1e-8,
		.C = options->cost > 0 ? options->cost : 1,
		.nr_weight = options->balanced ? 2 : 0,
		.weight_label = classes,
		.weight = weights,
#if LIBLINEAR_VERSION >= 240
		.regularize_bias = 1,
#endif
	};
	struct model *fitted = library.train(&problem, &parameter);
	library.get_labels(fitted, classes);
	int positive = classes[0] == 1 ? 0 : 1;
	for (size_t i = 0; i < features; i++)
		model.terms[i].weight = library.get_decfun_coef(fitted, (int)i + 1, positive);
	model.bias = library.get_decfun_bias(fitted, positive);
	library.free_and_destroy_model(&fitted);
	*ret = model;
	return NULL;
}
