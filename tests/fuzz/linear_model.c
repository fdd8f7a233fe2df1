#include <math.h>

#include "learn/linear.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct feature_names names = { (const char *const[]){ "size", "heat" }, 2 };
	struct linear_model model;
	if (!succeeds(linear_parse((struct span){ (const char *)data, size }, names, &model)))
		return 0;
	if (!isfinite(linear_score(&model, (const double[]){ 1e9, -1 })))
		abort();
	SCOPED_VEC byte_vec text = { 0 };
	must(linear_format(&model, &text));
	must(linear_parse((struct span){ text.at, text.count }, names, &model));
	return 0;
}
