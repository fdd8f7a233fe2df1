#include "model/counters.h"

#include <math.h>

#define SPREAD_PREFIX "spread:"

struct perun_error *counter_set_spread(struct perun_profile *profile, const struct metric *metric,
				       double percent)
{
	AUTO_FREE char *key = NULL;
	TRY(format_string(&key, SPREAD_PREFIX "%s", metric->name));
	return run_set_label(vec_last(&profile->runs), &profile->strings, span_of(key),
			     span_of(quotient_format(llround(fmin(percent, 1e9) * 100), 100).text));
}

bool counter_spread(const struct perun_profile *profile, const struct metric *metric,
		    struct decimal *ret)
{
	if (metric->runs != 1 || !metric_is_counter(metric))
		return false;
	vec_for_each(run, &profile->runs) {
		vec_for_each(label, &run->labels) {
			struct span key = span_of(label->key);
			if (span_drop_prefix(&key, SPREAD_PREFIX) && span_is(key, metric->name))
				return decimal_parse(span_of(label->value), ret);
		}
	}
	return false;
}
