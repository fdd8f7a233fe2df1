/* The sources that sum up costs: by function, by stack and by line. */
#include "engine/query/source.h"

enum function_part {
	NAME,
	OBJECT,
	SOURCE_FILE,
};

static struct value part_of(const struct function *function, uint32_t part)
{
	return text_value(part == NAME	   ? function->name
			  : part == OBJECT ? function->object
					   : function->file);
}

/* A row's key is its function. */
static struct value read_function(struct source *source, const struct source_column *column,
				  size_t row)
{
	return part_of(&source->profile->functions.at[source->keys.at[row]], column->argument);
}

/* The values are by function. */
static struct value read_function_cost(struct source *source, const struct source_column *column,
				       size_t row)
{
	return read_mean(source, column, source->keys.at[row]);
}

static struct perun_error *add_function_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "name", TEXT_HEADING, read_function, NAME, .alias = "function" },
		{ "object", TEXT_HEADING, read_function, OBJECT },
		{ "file", TEXT_HEADING, read_function, SOURCE_FILE },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	struct source_column cost = { .read = read_function_cost, .family = "self" };
	TRY(source_add_family(source, cost, true));
	cost.family = "total";
	return source_add_family(source, cost, true);
}

static struct perun_error *find_functions(struct source *source)
{
	const struct perun_profile *profile = source->profile;
	size_t count = profile->functions.count, metrics = profile->metrics.count;
	AUTO_FREE bool *has_cost = NULL;
	TRY(ALLOCATE(has_cost, count));
	for (size_t metric = 0; metric < metrics; metric++) {
		struct source_column *self =
			&source->columns.at[source->columns.count - 2 * metrics + metric];
		struct source_column *total = self + metrics;
		AUTO_FREE struct function_cost *costs = NULL;
		TRY(function_costs(profile, &profile->metrics.at[metric], &costs));
		TRY(ALLOCATE(self->values, count));
		TRY(ALLOCATE(total->values, count));
		for (size_t i = 0; i < count; i++) {
			self->values[i] = costs[i].self;
			total->values[i] = costs[i].total;
			has_cost[i] |= costs[i].self || costs[i].total;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (has_cost[i])
			TRY(vec_push(&source->keys, i));
	source->rows = source->keys.count;
	return NULL;
}

const struct source_kind function_source = {
	.name = "functions",
	.need = NEEDS_TOTALS,
	.is_by_cost = true,
	.keys = { "name", "object", "file" },
	.add_columns = add_function_columns,
	.find_rows = find_functions,
};

/* A row's key is its node, and below that its thread if the rows tell threads apart. */
static uint64_t stack_key(const struct cost *cost, bool by_thread)
{
	return (uint64_t)cost->place << 32 | (by_thread ? cost->thread : 0);
}

static int compare_costs(const void *a, const void *b)
{
	return COMPARE(stack_key(a, true), stack_key(b, true));
}

/* Threads that look alike, as those of several runs do, share a row. *@ret may be @copy. */
static struct perun_error *costs_by_row(const struct source *source, const struct metric *metric,
					cost_vec *copy, const cost_vec **ret)
{
	*ret = &metric->costs;
	for (uint32_t id = 0; id < source->like_threads.count; id++)
		if (source->like_threads.at[id] != id)
			*ret = copy;
	if (*ret != copy)
		return NULL;
	TRY(vec_append(copy, metric->costs.at, metric->costs.count));
	vec_for_each(cost, copy)
		cost->thread = source->like_threads.at[cost->thread];
	for (size_t first = 0, end = 0; first < copy->count; first = end) {
		while (end < copy->count && copy->at[end].place == copy->at[first].place)
			end++;
		qsort(copy->at + first, end - first, sizeof(*copy->at), compare_costs);
	}
	return NULL;
}

static struct perun_error *prepare_stack_costs(struct source *source, struct source_column *column)
{
	SCOPED_VEC cost_vec copy = { 0 };
	const cost_vec *costs;
	TRY(costs_by_row(source, &source->profile->metrics.at[column->argument], &copy, &costs));
	TRY(ALLOCATE(column->values, source->rows));
	size_t row = 0;
	vec_for_each(cost, costs) {
		while (source->keys.at[row] != stack_key(cost, source->like_threads.count))
			row++;
		column->values[row] += cost->value;
	}
	return NULL;
}

static struct perun_error *add_stack_columns(struct source *source)
{
	TRY(source_add_family(source,
			      (struct source_column){ .read = read_mean,
						      .family = "value",
						      .prepare = prepare_stack_costs },
			      false));
	TRY(source_add_thread_columns(source, false));
	return source_add_stack_columns(source, "leaf stack");
}

static struct perun_error *merge_keys(struct source *source, const cost_vec *costs, bool by_thread)
{
	SCOPED_VEC __typeof__(source->keys) old = source->keys;
	__typeof__(source->keys) *keys = &source->keys;
	*keys = (__typeof__(old)){ 0 };
	TRY(vec_reserve(keys, old.count + costs->count));
	for (size_t i = 0, j = 0; i < old.count || j < costs->count;) {
		uint64_t added =
			j < costs->count ? stack_key(&costs->at[j], by_thread) : UINT64_MAX;
		uint64_t key = i < old.count && old.at[i] < added ? old.at[i++] : (j++, added);
		if (!keys->count || *vec_last(keys) != key)
			keys->at[keys->count++] = key;
	}
	return NULL;
}

static struct perun_error *find_stacks(struct source *source)
{
	TRY(source_match_threads(source, &source->like_threads));
	bool by_thread = source->like_threads.count;
	source->is_by_run = source_uses_runs(source);
	vec_for_each(metric, &source->profile->metrics) {
		SCOPED_VEC cost_vec copy = { 0 };
		const cost_vec *costs;
		TRY(costs_by_row(source, metric, &copy, &costs));
		TRY(merge_keys(source, costs, by_thread));
	}
	source->rows = source->keys.count;
	TRY(vec_resize(&source->nodes, source->rows));
	TRY(vec_resize(&source->threads, by_thread ? source->rows : 0));
	for (size_t row = 0; row < source->rows; row++) {
		source->nodes.at[row] = (uint32_t)(source->keys.at[row] >> 32);
		if (by_thread)
			source->threads.at[row] = (uint32_t)source->keys.at[row];
	}
	return NULL;
}

const struct source_kind stack_source = {
	.name = "stacks",
	.need = NEEDS_TREE,
	.has_stacks = true,
	.is_by_cost = true,
	.keys = { "stack", "object", "file" },
	.add_columns = add_stack_columns,
	.find_rows = find_stacks,
};

enum {
	LINE = SOURCE_FILE + 1
};

/* A row's key is the first site of its line; source->nodes has the row of each site. */
static struct value read_line(struct source *source, const struct source_column *column, size_t row)
{
	const struct perun_profile *profile = source->profile;
	const struct site *site = &profile->sites.at[source->keys.at[row]];
	if (column->argument == LINE)
		return site->line ? integer_value(site->line) : NULL_VALUE;
	if (column->argument == SOURCE_FILE)
		return text_value(site->file ? string_at(&profile->texts, site->file) : NULL);
	return site->function == NONE
		       ? NULL_VALUE
		       : part_of(&profile->functions.at[site->function], column->argument);
}

static struct perun_error *prepare_line_costs(struct source *source, struct source_column *column)
{
	TRY(ALLOCATE(column->values, source->rows));
	vec_for_each(cost, &source->profile->metrics.at[column->argument].site_costs) {
		int64_t *sum = &column->values[source->nodes.at[cost->place]];
		if (__builtin_add_overflow(*sum, cost->value, sum))
			return fail("the cost of a line passes the limit of 2^63");
	}
	return NULL;
}

static struct perun_error *add_line_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "function", TEXT_HEADING, read_line, NAME, .alias = "name" },
		{ "object", TEXT_HEADING, read_line, OBJECT },
		{ "file", TEXT_HEADING, read_line, SOURCE_FILE },
		{ "line", NUMBER_HEADING, read_line, LINE },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	return source_add_family(source,
				 (struct source_column){ .read = read_mean,
							 .family = "value",
							 .prepare = prepare_line_costs },
				 false);
}

static struct perun_error *find_lines(struct source *source)
{
	const struct perun_profile *profile = source->profile;
	SCOPED(tuple_set) lines = { .width = 3 };
	TRY(vec_resize(&source->nodes, profile->sites.count));
	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->site_costs) {
			const struct site *site = &profile->sites.at[cost->place];
			struct value line[] = { integer_value(site->function),
						integer_value(site->file),
						integer_value(site->line) };
			TRY(tuple_set_add(&lines, line, NULL, &source->nodes.at[cost->place]));
			if (lines.count > source->keys.count)
				TRY(vec_push(&source->keys, cost->place));
		}
	source->rows = source->keys.count;
	return NULL;
}

const struct source_kind line_source = {
	.name = "lines",
	.need = NEEDS_STREAMS,
	.is_by_cost = true,
	.keys = { "function", "object", "file", "line" },
	.add_columns = add_line_columns,
	.find_rows = find_lines,
};
