#include "engine/loop_survey.h"

#include "base/sort.h"
#include "engine/query/value.h"

void loop_survey_release(struct loop_survey *survey)
{
	vec_release(&survey->loops);
}

static int compare_loops(const void *first, const void *second)
{
	const struct loop *a = first, *b = second;
	return a->site != b->site ? COMPARE(a->site, b->site)
	       : a->id != b->id	  ? COMPARE(a->id, b->id)
				  : COMPARE(a->node, b->node);
}

static uint64_t busiest_first(const void *loop)
{
	return ~signed_key(((const struct surveyed_loop *)loop)->sum.iterations);
}

/* A merged profile may have the compiler's loops and Valgrind's, which are the same loops. */
static struct perun_error *gather(struct loop_survey *survey, bool by_stack)
{
	const struct perun_profile *profile = survey->profile;
	bool has_ids = false;
	vec_for_each(loop, &profile->loops)
		has_ids |= loop->id != 0;
	vec_for_each(metric, &profile->metrics)
		if (!strcmp(metric->name, "iterations") &&
		    (!survey->runs || has_ids == !strcmp(metric->source, "llvm")))
			survey->runs = metric->runs;
	vec_for_each(loop, &profile->loops) {
		if (!survey->runs || !loop->site || has_ids != !!loop->id)
			continue;
		TRY(vec_push(&survey->loops, (struct surveyed_loop){ *loop }));
		vec_last(&survey->loops)->sum.node = by_stack ? loop->node : PERUN_ROOT;
	}
	vec_sort(&survey->loops, compare_loops);
	size_t kept = 0;
	vec_for_each(next, &survey->loops) {
		struct loop *sum = kept ? &survey->loops.at[kept - 1].sum : NULL,
			    *loop = &next->sum;
		if (!sum || compare_loops(sum, loop))
			survey->loops.at[kept++] = *next;
		else if (__builtin_add_overflow(sum->entries, loop->entries, &sum->entries) ||
			 __builtin_add_overflow(sum->iterations, loop->iterations,
						&sum->iterations) ||
			 __builtin_add_overflow(sum->flop, loop->flop, &sum->flop) ||
			 __builtin_add_overflow(sum->bytes, loop->bytes, &sum->bytes))
			return fail("a loop's counts pass the limit of 2^63");
	}
	survey->loops.count = kept;
	return vec_sort_by_key(&survey->loops, busiest_first);
}

/** Sums by source line and depth of loops. Names find a line in another build too. */
struct line_sums {
	struct tuple_set lines;
	VEC(double) sums;
};

static void line_sums_release(struct line_sums *table)
{
	tuple_set_release(&table->lines);
	vec_release(&table->sums);
}

static struct perun_error *sum_at(struct line_sums *table, const struct perun_profile *profile,
				  uint32_t id, uint32_t depth, double **ret)
{
	const struct site *site = &profile->sites.at[id];
	struct value key[] = {
		text_value(id ? profile->functions.at[site->function].name : ""),
		text_value(span_basename(profile->texts.strings.at[site->file]).at),
		integer_value(site->line),
		integer_value(depth),
	};
	uint32_t index;
	table->lines.width = COUNT_OF(key);
	TRY(tuple_set_add(&table->lines, key, NULL, &index));
	TRY(vec_resize(&table->sums, table->lines.count));
	*ret = &table->sums.at[index];
	return NULL;
}

static struct perun_error *add_times(struct loop_survey *survey)
{
	const struct perun_profile *profile = survey->profile;
	SCOPED(line_sums) times = { 0 };
	SCOPED(line_sums) iterations = { 0 };
	double *time, *all;
	vec_for_each(cost, &survey->clock->site_costs) {
		TRY(sum_at(&times, profile, cost->place, 0, &time));
		*time += profile->sites.at[cost->place].line
				 ? (double)cost->value / (double)metric_divisor(survey->clock)
				 : 0;
	}
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(loop, &survey->loops) {
			for (uint32_t i = 0; loop->sum.iterations && i < loop->sum.lines.count;
			     i++) {
				uint32_t site = profile->steps.at[loop->sum.lines.first + i];
				TRY(sum_at(&iterations, profile, site, loop->sum.depth, &all));
				TRY(sum_at(&times, profile, site, 0, &time));
				if (pass)
					loop->time += *time * (double)loop->sum.iterations / *all;
				else
					*all += (double)loop->sum.iterations;
			}
		}
	}
	return NULL;
}

struct perun_error *loop_survey_build(const struct perun_profile *profile, bool by_stack,
				      struct loop_survey *ret)
{
	ret->profile = profile;
	TRY(gather(ret, by_stack));
	vec_for_each(metric, &profile->metrics)
		if (!ret->clock && metric->noise == PERUN_SAMPLED && !strcmp(metric->unit, "ns") &&
		    metric->site_costs.count)
			ret->clock = metric;
	return ret->clock && ret->loops.count ? add_times(ret) : NULL;
}
