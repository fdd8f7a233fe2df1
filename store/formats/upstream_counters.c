#include "formats/upstream_counters.h"

#include <math.h>

#include "model/counters.h"

void counters_release(struct counters *counters)
{
	vec_release(&counters->all);
	string_pool_release(&counters->keys);
	string_pool_release(&counters->names);
}

static struct perun_error *find(struct counters *counters, struct counter kind, uint32_t *ret)
{
	AUTO_FREE char *key = NULL;
	TRY(format_string(&key, "%s (%s)", kind.name, kind.unit.name));
	TRY(string_id(&counters->keys, span_of(key), ret));
	if (*ret < counters->all.count)
		return NULL;
	if (*ret == MAX_METRICS)
		return fail("more metrics than the limit of %d", MAX_METRICS);
	/* A name that comes in a second unit is another metric. */
	struct span name = span_of(kind.name);
	TRY(string_keep(&counters->names,
			string_is_known(&counters->names, name) ? span_of(key) : name, &kind.name));
	return vec_push(&counters->all, kind);
}

struct perun_error *counters_add(struct counters *counters, struct tally *tally,
				 struct counter kind, const struct resource *resource,
				 enum resource_field field)
{
	struct decimal number;
	uint32_t index;
	if (!resource_number(resource, field, &number) || !unit_convert(kind.unit, &number)) {
		tally->unusable++;
		return NULL;
	}
	TRY(find(counters, kind, &index));
	struct counter *counter = &counters->all.at[index];
	long double value = (long double)number.digits / (long double)power_of_ten(number.scale);
	long double mean_before = counter->count ? counter->sum / counter->count : value;
	counter->peak = counter->count++ ? fmaxl(counter->peak, value) : value;
	counter->sum += value;
	counter->squares += (value - mean_before) * (value - counter->sum / counter->count);
	return NULL;
}

/* With as many decimals as it needs, leaving room for sums of runs. */
static bool to_decimal(long double value, bool is_whole, struct decimal *ret)
{
	int scale = is_whole ? 0 : MAX_SCALE;
	while (scale && fabsl(value) * power_of_ten(scale) > 1e15L)
		scale--;
	if (fabsl(value) > 9e18L)
		return false;
	*ret = (struct decimal){ llroundl(value * power_of_ten(scale)), scale, false };
	for (; ret->scale && ret->digits % 10 == 0; ret->scale--)
		ret->digits /= 10;
	return true;
}

static struct perun_error *finish(const struct counter *counter, struct tally *tally)
{
	struct perun_profile *profile = tally->builder->profile;
	bool is_peak = counter->summary == COUNTER_PEAK;
	struct metric kind = { .source = profile->runs.at->facts[RUN_SOURCE],
			       .name = counter->name,
			       .unit = counter->unit.name,
			       .noise = is_peak ? PERUN_EXACT : PERUN_TIMED,
			       .combination = is_peak ? COMBINE_PEAK : COMBINE_SUM,
			       .higher_is_better = counter->higher_is_better };
	long double count = counter->count, mean = counter->sum / count;
	long double value = is_peak			      ? counter->peak
			    : counter->summary == COUNTER_SUM ? counter->sum
							      : mean;
	struct decimal number;
	uint32_t metric;
	if (!to_decimal(value, counter->unit.is_whole, &number))
		return fail("the total of '%s' passes the limit of 2^63", counter->name);
	TRY(builder_metric(tally->builder, &kind, &metric));
	TRY(tally_decimal(tally, metric, (struct place){ PERUN_ROOT, 0, PERUN_NO_THREAD }, number));
	if (counter->summary != COUNTER_MEAN || count < 2 || mean == 0)
		return NULL;
	long double error = sqrtl(fmaxl(counter->squares, 0) / (count - 1) / count);
	return counter_set_spread(profile, &kind, (double)(100 * error / fabsl(mean)));
}

struct perun_error *counters_finish(const struct counters *counters, struct tally *tally)
{
	vec_for_each(counter, &counters->all)
		TRY(finish(counter, tally));
	return NULL;
}
