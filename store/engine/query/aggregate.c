/* Sums, extremes and percentiles over groups of rows. They pass over null. */
#include <math.h>

#include "base/sort.h"
#include "engine/query/expression.h"

struct moments {
	int64_t count;
	__int128 integers; /* the exact sum of those */
	long double reals; /* so that the digits that are shown have no errors of rounding */
	double mean, squares;
};

static void add_number(struct moments *moments, struct value number, bool needs_spread)
{
	moments->count++;
	if (number.type == PERUN_REAL)
		moments->reals += number.real;
	else
		moments->integers += number.integer;
	if (!needs_spread)
		return;
	double step = value_as_real(number) - moments->mean;
	moments->mean += step / (double)moments->count;
	moments->squares += step * (value_as_real(number) - moments->mean);
}

static struct value result_of(const struct moments *moments, enum aggregate_kind kind)
{
	double sum = (double)((long double)moments->integers + moments->reals),
	       count = (double)moments->count;
	if (kind == AGGREGATE_COUNT)
		return integer_value(moments->count);
	if (kind == AGGREGATE_SUM)
		return moments->reals == 0 && moments->integers == (int64_t)moments->integers
			       ? integer_value((int64_t)moments->integers)
			       : real_value(sum);
	if (moments->count < (kind == AGGREGATE_MEAN ? 1 : 2))
		return NULL_VALUE;
	return real_value(kind == AGGREGATE_MEAN ? sum / count
						 : sqrt(moments->squares / (count - 1)));
}

static struct perun_error *add_up(const struct aggregate *aggregate, const id_vec *rows,
				  const uint32_t *groups, value_vec *results)
{
	AUTO_FREE struct moments *moments = NULL;
	TRY(ALLOCATE(moments, results->count));
	for (size_t i = 0; i < rows->count; i++) {
		struct moments *group = &moments[groups ? groups[i] : 0];
		struct value value = aggregate->input ? evaluate(aggregate->input, rows->at[i])
						      : integer_value(1);
		if (aggregate->kind == AGGREGATE_COUNT)
			group->count += value.type == PERUN_BOOLEAN ? value.integer
								    : value.type != PERUN_NULL;
		else if (value_is_number(value))
			add_number(group, value, aggregate->kind == AGGREGATE_STDDEV);
	}
	for (size_t i = 0; i < results->count; i++)
		results->at[i] = result_of(&moments[i], aggregate->kind);
	return NULL;
}

static struct perun_error *find_extremes(const struct aggregate *aggregate, const id_vec *rows,
					 const uint32_t *groups, value_vec *results)
{
	for (size_t i = 0; i < rows->count; i++) {
		struct value *best = &results->at[groups ? groups[i] : 0];
		struct value value = evaluate(aggregate->input, rows->at[i]);
		if (value.type == PERUN_NULL ||
		    (best->type != PERUN_NULL &&
		     (value_compare(value, *best) < 0) != (aggregate->kind == AGGREGATE_MIN)))
			continue;
		TRY(value_keep(&value, &aggregate->result->source->strings));
		*best = value;
	}
	return NULL;
}

/* Between two ranks it interpolates, as numpy and SQLite do. */
struct value percentile_of(const struct keyed *sorted, size_t count, double percent)
{
	double rank = percent * (double)(count - 1) / 100;
	size_t below = (size_t)rank;
	double low = real_of_key(sorted[below].key);
	return real_value(below + 1 == count
				  ? low
				  : low + (rank - (double)below) *
						    (real_of_key(sorted[below + 1].key) - low));
}

static void swap_halves(struct keyed *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		items[i] = (struct keyed){ items[i].payload, items[i].key };
}

static struct perun_error *find_percentiles(const struct aggregate *aggregate, const id_vec *rows,
					    const uint32_t *groups, value_vec *results)
{
	AUTO_FREE struct keyed *numbers = NULL;
	TRY(ALLOCATE(numbers, rows->count));
	size_t count = 0;
	for (size_t i = 0; i < rows->count; i++) {
		struct value value = evaluate(aggregate->input, rows->at[i]);
		if (value_is_number(value))
			numbers[count++] = (struct keyed){ real_key(value_as_real(value)),
							   groups ? groups[i] : 0 };
	}
	TRY(sort_keyed(numbers, count));
	swap_halves(numbers, count);
	TRY(sort_keyed(numbers, count));
	swap_halves(numbers, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && numbers[end].payload == numbers[first].payload)
			end++;
		results->at[numbers[first].payload] =
			percentile_of(numbers + first, end - first, aggregate->percent);
	}
	return NULL;
}

struct perun_error *run_aggregate(const struct aggregate *aggregate, const id_vec *rows,
				  const uint32_t *groups, size_t group_count)
{
	value_vec *results = &aggregate->result->stored;
	TRY(vec_resize(results, group_count));
	if (aggregate->kind == AGGREGATE_PERCENTILE)
		return find_percentiles(aggregate, rows, groups, results);
	return aggregate->kind == AGGREGATE_MIN || aggregate->kind == AGGREGATE_MAX
		       ? find_extremes(aggregate, rows, groups, results)
		       : add_up(aggregate, rows, groups, results);
}
