/* Sums over a finished profile's costs. */
#pragma once

#include "model/profile.h"

struct function_cost {
	int64_t self, total;		/* the total counts a recursive function once per stack */
	int64_t samples, total_samples; /* behind each of those */
};

/** One entry per function of @profile, zero for those marked inlined. The caller frees them. */
struct perun_error *function_costs(const struct perun_profile *profile, const struct metric *metric,
				   struct function_cost **ret) MUST_CHECK;

/** Reads a metric's costs in the order of the nodes, adding up the threads. */
struct cost_reader {
	const struct cost *at, *end;
};

static inline struct cost_reader cost_reader_of(const cost_vec *costs)
{
	return (struct cost_reader){ costs->at,
				     costs->count ? costs->at + costs->count : costs->at };
}

/** The cost of @place. Call it for every place that has a cost, in ascending order. */
static inline struct cost cost_read(struct cost_reader *reader, uint32_t place)
{
	struct cost sum = { .place = place };
	for (; reader->at != reader->end && reader->at->place == place; reader->at++) {
		sum.value += reader->at->value;
		sum.samples += reader->at->samples;
	}
	return sum;
}

/** What @cost adds to the metric that counts its samples. */
static inline struct cost count_of_cost(struct cost cost)
{
	cost.value = cost.samples;
	return cost;
}

/** Sort @costs by place and thread, and add up the entries of each pair. */
struct perun_error *costs_combine(cost_vec *costs) MUST_CHECK;

/** Work out what follows from the metrics' costs: derived metrics, totals and labels. */
struct perun_error *profile_sum_up(struct perun_profile *profile) MUST_CHECK;
