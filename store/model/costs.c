#include "model/costs.h"

#include "base/sort.h"

struct open_call {
	uint32_t node, function;
	uint32_t owner; /* of its self cost: the function, or the one that it is inlined into */
	int64_t sum_at_entry, samples_at_entry;
};

/* In preorder a subtree is contiguous, so its cost is a difference of two running sums. */
struct perun_error *function_costs(const struct perun_profile *profile, const struct metric *metric,
				   struct function_cost **ret)
{
	AUTO_FREE struct function_cost *costs = NULL;
	AUTO_FREE uint32_t *times_open = NULL;
	AUTO_FREE struct open_call *stack = NULL;
	TRY(ALLOCATE(costs, profile->functions.count));
	if (metric->by_function) {
		memcpy(costs, metric->by_function, profile->functions.count * sizeof(*costs));
		*ret = TAKE(costs);
		return NULL;
	}
	TRY(ALLOCATE(times_open, profile->functions.count));
	TRY(ALLOCATE(stack, profile->depth + 1));

	struct cost_reader reader = cost_reader_of(&metric->costs);
	struct open_call *top = stack;
	bool has_inlined = profile_has_inlined(profile);
	cost_read(&reader, PERUN_ROOT);
	int64_t sum = 0, samples = 0;
	for (uint32_t node = 1;; node++) {
		bool done = node == profile->nodes.count || reader.at == reader.end;
		uint32_t parent = done ? PERUN_ROOT : profile->nodes.at[node].parent;
		for (; top->node != parent; top--) {
			if (--times_open[top->function])
				continue;
			costs[top->function].total += sum - top->sum_at_entry;
			costs[top->function].total_samples += samples - top->samples_at_entry;
		}
		if (done)
			break;
		uint32_t function = profile->nodes.at[node].function;
		uint32_t owner =
			has_inlined && profile->functions.at[function].inlined && top != stack
				? top->owner
				: function;
		*++top = (struct open_call){ node, function, owner, sum, samples };
		times_open[function]++;
		if (reader.at->place != node)
			continue;
		struct cost self = cost_read(&reader, node);
		costs[owner].self += self.value;
		costs[owner].samples += self.samples;
		sum += self.value;
		samples += self.samples;
	}
	for (size_t i = 0; has_inlined && i < profile->functions.count; i++)
		if (profile->functions.at[i].inlined)
			costs[i].total = costs[i].total_samples = 0;
	*ret = TAKE(costs);
	return NULL;
}

static uint64_t cost_key(const void *element)
{
	const struct cost *cost = element;
	return (uint64_t)cost->place << 32 | cost->thread;
}

struct perun_error *costs_combine(cost_vec *costs)
{
	TRY(vec_sort_by_key(costs, cost_key));
	size_t kept = 0;
	vec_for_each(cost, costs) {
		if (kept && cost_key(&costs->at[kept - 1]) == cost_key(cost)) {
			struct cost *sum = &costs->at[kept - 1];
			if (__builtin_add_overflow(sum->value, cost->value, &sum->value) ||
			    __builtin_add_overflow(sum->samples, cost->samples, &sum->samples))
				return fail("a cost passes the limit of 2^63");
		} else {
			costs->at[kept++] = *cost;
		}
	}
	costs->count = kept;
	return NULL;
}

static struct perun_error *append_counts(cost_vec *counts, const cost_vec *costs)
{
	TRY(vec_reserve(counts, costs->count));
	vec_for_each(cost, costs)
		counts->at[counts->count++] = count_of_cost(*cost);
	return NULL;
}

static struct perun_error *add_totals(struct metric *metric)
{
	int64_t magnitude = 0;
	metric->total = metric->samples = 0;
	vec_for_each(cost, &metric->costs) {
		if (__builtin_add_overflow(magnitude, magnitude_of(cost->value), &magnitude) ||
		    __builtin_add_overflow(metric->samples, cost->samples, &metric->samples) ||
		    cost->samples < 0)
			return fail("the total of '%s' passes the limit of 2^63", metric->name);
		metric->total += cost->value;
	}
	return NULL;
}

static struct perun_error *set_label(struct perun_profile *profile, struct metric *metric)
{
	metric->label = metric->name;
	vec_for_each(other, &profile->metrics)
		if (other != metric && other->name == metric->name)
			return string_format(&profile->strings, &metric->label, "%s:%s",
					     metric->source, metric->name);
	return NULL;
}

struct perun_error *profile_sum_up(struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics) {
		if (metric->tally == NONE)
			continue;
		struct metric *tally = &profile->metrics.at[metric->tally];
		TRY(append_counts(&tally->costs, &metric->costs));
		TRY(append_counts(&tally->site_costs, &metric->site_costs));
	}
	vec_for_each(metric, &profile->metrics) {
		if (metric->derived) {
			TRY(costs_combine(&metric->costs));
			TRY(costs_combine(&metric->site_costs));
		}
		TRY(add_totals(metric));
		TRY(set_label(profile, metric));
	}
	return NULL;
}
