/* From many samples to few costs: one sort by place and thread for each metric. */
#include "base/sort.h"
#include "model/builder.h"

/* No sum overflows, as the builder has added up the magnitudes. */
static struct perun_error *add_up(struct keyed *values, size_t count, int thread_bits,
				  cost_vec *costs)
{
	TRY(sort_keyed(values, count));
	TRY(vec_reserve(costs, count));
	struct cost *next = costs->at + costs->count;
	uint64_t thread_mask = (UINT64_C(1) << thread_bits) - 1;
	int64_t sum = 0, samples = 0;
	/* Without a branch, which could not be predicted: a cost is rewritten until it is whole. */
	for (size_t i = 0; i < count; i++) {
		uint64_t key = values[i].key;
		sum += (int64_t)values[i].payload;
		*next = (struct cost){ (uint32_t)(key >> thread_bits),
				       (uint32_t)(key & thread_mask), sum, ++samples };
		int64_t goes_on = i + 1 < count && values[i + 1].key == key;
		next += !goes_on;
		sum *= goes_on;
		samples *= goes_on;
	}
	costs->count = (size_t)(next - costs->at);
	return NULL;
}

/** Room for the values of one metric. */
struct share {
	size_t first, count;
};

static struct perun_error *add_by_place(struct perun_profile *profile, struct sample_range range,
					bool by_site, struct share *shares, struct keyed *values)
{
	int thread_bits = 64 - __builtin_clzll(profile->threads.count);
	for (size_t i = 0; i < profile->metrics.count; i++)
		shares[i].count = 0;
	for (size_t i = range.first; i < range.end; i++) {
		const struct sample *sample = &profile->samples.at[i];
		struct share *share = &shares[sample->metric];
		uint64_t place = by_site ? sample->site : sample->node;
		if (place || !by_site)
			values[share->first + share->count++] =
				(struct keyed){ place << thread_bits | sample->thread,
						(uint64_t)sample->value };
	}
	for (size_t i = 0; i < profile->metrics.count; i++) {
		struct metric *metric = &profile->metrics.at[i];
		if (shares[i].count)
			TRY(add_up(values + shares[i].first, shares[i].count, thread_bits,
				   by_site ? &metric->site_costs : &metric->costs));
	}
	return NULL;
}

struct perun_error *add_sample_costs(struct perun_profile *profile, struct sample_range range)
{
	AUTO_FREE struct share *shares = NULL;
	AUTO_FREE struct keyed *values = NULL;
	TRY(ALLOCATE(shares, profile->metrics.count));
	TRY(ALLOCATE(values, range.end - range.first));
	for (size_t i = range.first; i < range.end; i++)
		shares[profile->samples.at[i].metric].count++;
	for (size_t i = 1; i < profile->metrics.count; i++)
		shares[i].first = shares[i - 1].first + shares[i - 1].count;
	TRY(add_by_place(profile, range, false, shares, values));
	return add_by_place(profile, range, true, shares, values);
}
