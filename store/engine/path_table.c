#include "engine/path_table.h"

#include <math.h>

#include "base/sort.h"
#include "engine/filter.h"

void path_table_release(struct path_table *table)
{
	vec_release(&table->rows);
}

bool path_became_hot(const struct path_row *row)
{
	return row->share[TARGET] >= 0.1 && row->share[TARGET] >= 2 * row->share[BASE] &&
	       row->count[TARGET] > row->count[BASE];
}

static double counting_runs(const struct perun_profile *profile)
{
	size_t runs = 0;
	vec_for_each(run, &profile->runs)
		runs += !strcmp(run->facts[RUN_SOURCE], "llvm");
	return (double)MAX(runs, 1);
}

static struct perun_error *add_side(struct path_table *table, enum side side)
{
	vec_for_each(path, &table->overlay->profiles[side]->paths) {
		if (path->kind != table->kind || !path->count)
			continue;
		struct path_row row = { table->overlay->pair_of[side][path->function] };
		row.of[side] = path;
		row.count[side] = (double)path->count;
		row.instructions[side] = (double)path->count * (double)path->instructions;
		TRY(vec_push(&table->rows, row));
	}
	return NULL;
}

static uint64_t identity_key(const void *element)
{
	const struct path_row *row = element;
	return (uint64_t)row->function << 32 | row->of[newer_side(row)]->id;
}

static struct perun_error *join_equal(struct path_table *table)
{
	TRY(vec_sort_by_key(&table->rows, identity_key));
	size_t kept = 0;
	vec_for_each(row, &table->rows) {
		struct path_row *sum = kept ? &table->rows.at[kept - 1] : NULL;
		enum side side = newer_side(row);
		if (!sum || identity_key(sum) != identity_key(row)) {
			table->rows.at[kept++] = *row;
			continue;
		}
		sum->of[side] = row->of[side];
		sum->count[side] += row->count[side];
		sum->instructions[side] += row->instructions[side];
	}
	table->rows.count = kept;
	return NULL;
}

static const double *weights_of(const struct path_row *row)
{
	return row->of[newer_side(row)]->kind == PATH_EDGE ? row->count : row->instructions;
}

static struct perun_error *take_means(struct path_table *table, enum side side)
{
	double runs = counting_runs(table->overlay->profiles[side]);
	AUTO_FREE double *of_function = NULL;
	TRY(ALLOCATE(of_function, table->overlay->functions.count));
	vec_for_each(row, &table->rows) {
		row->count[side] /= runs;
		row->instructions[side] /= runs;
		of_function[row->function] += weights_of(row)[side];
		table->instructions[side] += row->instructions[side];
	}
	vec_for_each(row, &table->rows)
		if (of_function[row->function] > 0)
			row->share[side] = weights_of(row)[side] / of_function[row->function];
	return NULL;
}

static uint64_t heaviest_first(const void *row)
{
	return ~real_key(fabs(weights_of(row)[TARGET] - weights_of(row)[BASE]));
}

struct perun_error *path_table_build(const struct overlay *overlay, enum path_kind kind,
				     const char *pattern, struct path_table *ret)
{
	*ret = (struct path_table){ overlay, kind };
	for (int side = BASE; side < overlay_sides(overlay); side++)
		TRY(add_side(ret, (enum side)side));
	TRY(join_equal(ret));
	for (int side = BASE; side < overlay_sides(overlay); side++)
		TRY(take_means(ret, (enum side)side));
	size_t kept = 0;
	vec_for_each(row, &ret->rows)
		if ((row->count[BASE] != row->count[TARGET] ||
		     row->instructions[BASE] != row->instructions[TARGET]) &&
		    (!pattern ||
		     pattern_matches(pattern, overlay_function(overlay, row->function)->name)))
			ret->rows.at[kept++] = *row;
	ret->rows.count = kept;
	return vec_sort_by_key(&ret->rows, heaviest_first);
}
