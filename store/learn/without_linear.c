#include "base/without.h"
#include "learn/linear.h"

struct perun_error *linear_train(const struct linear_examples *examples,
				 const struct linear_options *options, struct linear_model *ret)
{
	return fail(WITHOUT("training", "liblinear-dev"));
}
