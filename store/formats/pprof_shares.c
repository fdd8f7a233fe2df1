#include "formats/pprof_shares.h"

#include "base/sort.h"

/** A metric's timed samples, in sum. The sum wraps around. */
struct coverage {
	uint64_t count, value;
	bool is_whole;
};

static struct perun_error *find_coverage(const struct perun_profile *profile, struct coverage **ret)
{
	TRY(ALLOCATE(*ret, profile->metrics.count));
	struct coverage *all = *ret;
	vec_for_each(sample, &profile->samples) {
		all[sample->metric].count++;
		all[sample->metric].value += (uint64_t)sample->value;
	}
	vec_for_each(metric, &profile->metrics) {
		struct coverage *own = &all[metric - profile->metrics.at];
		own->is_whole = own->count && !metric->derived &&
				own->value == (uint64_t)metric->total &&
				(metric->tally == NONE || own->count == (uint64_t)metric->samples);
	}
	return NULL;
}

static struct perun_error *add_samples(const struct perun_profile *profile,
				       const struct coverage *coverage, pprof_share_vec *shares)
{
	TRY(vec_reserve(shares, profile->samples.count));
	vec_for_each(sample, &profile->samples) {
		struct pprof_share share = { sample->time,   sample->value,  1,
					     sample->node,   sample->thread, sample->site,
					     sample->metric, sample->cpu };
		if (profile->metrics.at[share.metric].runs > 1) {
			share.time = UNTIMED;
			share.cpu = -1;
		}
		if (coverage[share.metric].is_whole)
			TRY(vec_push(shares, share));
	}
	return NULL;
}

/** The cost of a site that no stack has taken yet. */
struct supply {
	uint64_t owner; /* the innermost function and the thread */
	int64_t left;
	uint32_t site;
	uint32_t spent; /* in the first of an owner: how many of its supplies are used up */
};
typedef VEC(struct supply) supply_vec;

static uint64_t owner_key(const void *supply)
{
	return ((const struct supply *)supply)->owner;
}

/* Costs of both signs cannot be dealt out. */
static struct perun_error *find_supplies(const struct perun_profile *profile,
					 const struct metric *metric, supply_vec *ret)
{
	vec_for_each(cost, &metric->costs)
		if (cost->value < 0)
			return NULL;
	vec_for_each(cost, &metric->site_costs) {
		uint64_t function = profile->sites.at[cost->place].innermost;
		if (cost->place && cost->value > 0)
			TRY(vec_push(ret, (struct supply){ function << 32 | cost->thread,
							   cost->value, cost->place, 0 }));
	}
	return vec_sort_by_key(ret, owner_key);
}

/*
 * Without samples, cost is known by stack and by site, but not by both. Each stack takes what is
 * left of its function's sites, in order, so that both sums come out right.
 */
static struct perun_error *add_costs(const struct perun_profile *profile, uint32_t index,
				     pprof_share_vec *shares)
{
	const struct metric *metric = &profile->metrics.at[index];
	SCOPED_VEC supply_vec supplies = { 0 };
	TRY(find_supplies(profile, metric, &supplies));
	TRY(vec_reserve(shares, metric->costs.count));
	vec_for_each(cost, &metric->costs) {
		struct pprof_share rest = { UNTIMED,	  cost->value, cost->samples,	cost->place,
					    cost->thread, 0,	       (uint16_t)index, -1 };
		uint64_t owner =
			(uint64_t)profile->nodes.at[cost->place].function << 32 | cost->thread;
		size_t first = owner ? vec_upper_bound(&supplies, owner, owner - 1) : 0;
		while (rest.value && first < supplies.count && supplies.at[first].owner == owner) {
			size_t next = first + supplies.at[first].spent;
			if (next == supplies.count || supplies.at[next].owner != owner)
				break;
			struct supply *supply = &supplies.at[next];
			struct pprof_share part = rest;
			part.site = supply->site;
			part.value = MIN(rest.value, supply->left);
			part.samples = (int64_t)((__int128)rest.samples * part.value / rest.value);
			rest.value -= part.value;
			rest.samples -= part.samples;
			supply->left -= part.value;
			supplies.at[first].spent += !supply->left;
			TRY(vec_push(shares, part));
		}
		if (rest.value || rest.samples)
			TRY(vec_push(shares, rest));
	}
	return NULL;
}

static uint64_t time_key(const void *share)
{
	return signed_key(((const struct pprof_share *)share)->time);
}

static uint64_t site_key(const void *share)
{
	return ((const struct pprof_share *)share)->site;
}

static uint64_t context_key(const void *element)
{
	const struct pprof_share *share = element;
	return (uint64_t)share->node << 32 | share->thread;
}

struct perun_error *pprof_find_shares(struct perun_profile *profile, pprof_share_vec *ret)
{
	AUTO_FREE struct coverage *coverage = NULL;
	TRY(find_coverage(profile, &coverage));
	for (uint32_t i = 0; i < profile->metrics.count; i++) {
		const struct metric *metric = &profile->metrics.at[i];
		if (metric->derived)
			continue;
		if (!coverage[i].is_whole)
			TRY(add_costs(profile, i, ret));
		if (coverage[i].count && metric->runs > 1)
			TRY(profile_warn(profile, "the times of several runs are not written; "
						  "for one of them, give run:ID"));
		else if (coverage[i].count && !coverage[i].is_whole)
			TRY(profile_warn(
				profile,
				"not all of '%s' has times, so its stacks are written without",
				metric->label));
	}
	TRY(add_samples(profile, coverage, ret));
	TRY(vec_sort_by_key(ret, time_key));
	TRY(vec_sort_by_key(ret, site_key));
	return vec_sort_by_key(ret, context_key);
}
