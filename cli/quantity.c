#include "cli/quantity.h"

const struct option_group quantity_options = {
	"What to follow",
	(const struct option_spec[]){
		METRIC_OPTION("this metric; else the first"),
		OPTION("function", 0, "GLOB", function,
		       "the self cost of these functions; else the total"),
		OPTION("inclusive", 0, NULL, inclusive, "that function's cost with its callees"),
		{ 0 },
	},
};

struct perun_error *choose_quantity(const struct arguments *arguments, struct quantity *ret)
{
	if (arguments->inclusive && !arguments->function)
		return fail("--inclusive needs a --function");
	*ret = (struct quantity){ arguments->metric, arguments->function, arguments->inclusive };
	return NULL;
}
