/*
 * Takes a merged metric apart into its runs, for the statistics. Where the engine treats all stacks
 * of a function alike, each run's sums by function do. The shards add up the other stacks as it
 * asks.
 */
#include "contrib/fleet/merged.h"

enum {
	/* As the row of a function, beside NONE for one that is left out. */
	UNSEEN = INT32_MAX,
	MIXED = INT32_MAX - 1,
};

struct splitter {
	const struct merged_metric *metric;
	const struct cost_split *split;
	uint32_t *row_of_stack, *row_of_function;
	struct wire uploads, parts;
	const struct metric_part *part; /* that is being read */
	uint64_t missing;		/* of the sum of all rows; it wraps */
};

static void splitter_release(struct splitter *splitter)
{
	free(splitter->row_of_stack);
	free(splitter->row_of_function);
	wire_release(&splitter->uploads);
	wire_release(&splitter->parts);
}

static inline void add(struct splitter *splitter, size_t row, uint32_t column, int64_t value)
{
	uint64_t scaled = (uint64_t)value * (uint64_t)splitter->part->factor;
	splitter->split->sums[row * splitter->metric->totals.count + column] +=
		(double)(int64_t)scaled;
	splitter->missing -= scaled;
}

static struct perun_error *read_by_function(void *context, struct cursor *row)
{
	struct splitter *splitter = context;
	uint32_t column = id_set_find(&splitter->metric->uploads, take_id(row));
	struct cursor functions = take_array(row, sizeof(uint64_t)),
		      values = take_array(row, sizeof(uint64_t));
	while (!row->overrun && column != NONE && cursor_left(&functions)) {
		uint32_t function =
			id_set_find(&splitter->metric->side->functions, take_id(&functions));
		int64_t value = take_number(&values);
		if (function != NONE && splitter->row_of_function[function] < MIXED)
			add(splitter, splitter->row_of_function[function], column, value);
	}
	return NULL;
}

static struct perun_error *read_by_row(void *context, struct cursor *row)
{
	struct splitter *splitter = context;
	uint32_t column = id_set_find(&splitter->metric->uploads, take_id(row));
	uint64_t index = take_id(row);
	int64_t value = take_number(row);
	if (!row->overrun && column != NONE && index < splitter->split->row_count)
		add(splitter, index, column, value);
	return NULL;
}

static struct perun_error *fetch_part(struct splitter *splitter, bool needs_functions)
{
	const struct metric_part *part = splitter->part;
	const char *column = part->is_of_samples ? "samples" : "value";
	struct client *client = splitter->metric->side->client;
	struct side_table uploads = { "uploads", "id UInt64", &splitter->uploads };
	AUTO_FREE char *by_function = NULL, *by_row = NULL;
	TRY(format_string(
		&by_function,
		"SELECT upload, functions, %s FROM perun.function_cost WHERE upload IN uploads AND metric = %" PRIu64
		" FORMAT RowBinary",
		column, part->id));
	TRY(format_string(
		&by_row,
		"SELECT upload, place, sum(%s) FROM perun.cost ALL INNER JOIN places USING stack WHERE upload IN uploads AND metric = %" PRIu64
		" GROUP BY upload, place FORMAT RowBinary",
		column, part->id));
	if (needs_functions)
		TRY(client_run(client, &(struct request){ by_function, .tables = { uploads },
							  read_by_function, splitter }));
	if (!splitter->parts.bytes.count && !splitter->parts.has_failed)
		return NULL;
	return client_run(client,
			  &(struct request){ by_row,
					     .tables = { uploads,
							 { "places", "stack UInt64, place UInt64",
							   &splitter->parts } },
					     read_by_row, splitter, .is_shard_wise = true });
}

static uint32_t common_row(uint32_t so_far, uint32_t row)
{
	return so_far == UNSEEN || so_far == row ? row : MIXED;
}

/* Sets *@whole to the row of all stacks, or MIXED. */
static struct perun_error *find_rows(struct splitter *splitter, uint32_t *whole)
{
	const struct merged_side *side = splitter->metric->side;
	TRY(ALLOCATE(splitter->row_of_stack, side->stacks.ids.count));
	TRY(ALLOCATE(splitter->row_of_function, side->functions.ids.count));
	memset(splitter->row_of_stack, 0xff, side->stacks.ids.count * sizeof(uint32_t));
	for (size_t i = 0; i < side->functions.ids.count; i++)
		splitter->row_of_function[i] = UNSEEN;
	vec_for_each(share, &splitter->split->shares) {
		splitter->row_of_stack[share->origin] = share->row;
		splitter->missing += (uint64_t)share->value;
	}
	*whole = UNSEEN;
	vec_for_each(stack, &splitter->metric->stacks) {
		uint32_t *row = &splitter->row_of_function[side->owners.at[*stack]];
		*row = common_row(*row, splitter->row_of_stack[*stack]);
		*whole = common_row(*whole, splitter->row_of_stack[*stack]);
	}
	return NULL;
}

struct perun_error *split_merged_costs(const struct merged_costs *costs,
				       const struct cost_split *split)
{
	const struct merged_metric *metric = (const struct merged_metric *)costs;
	const struct merged_side *side = metric->side;
	SCOPED(splitter) splitter = { metric, split };
	uint32_t whole;
	if (split->runs != metric->totals.count)
		return fleet_damaged("its runs do not fit their metrics");
	TRY(find_rows(&splitter, &whole));
	for (size_t run = 0; whole < MIXED && run < metric->totals.count; run++)
		split->sums[(size_t)whole * split->runs + run] = (double)metric->totals.at[run];
	if (whole != MIXED)
		return NULL;
	bool needs_functions = false;
	vec_for_each(upload, &metric->uploads.ids)
		put_number(&splitter.uploads, *upload);
	vec_for_each(stack, &metric->stacks) {
		uint32_t row = splitter.row_of_function[side->owners.at[*stack]];
		needs_functions |= row < MIXED;
		if (row != MIXED || splitter.row_of_stack[*stack] == NONE)
			continue;
		put_number(&splitter.parts, side->stacks.ids.at[*stack]);
		put_number(&splitter.parts, splitter.row_of_stack[*stack]);
		splitter.row_of_stack[*stack] = NONE; /* the runs of two collectors may share it */
	}
	for (splitter.part = metric->parts.at;
	     splitter.part < metric->parts.at + metric->parts.count; splitter.part++)
		TRY(fetch_part(&splitter, needs_functions));
	return splitter.missing ? fleet_damaged("the runs' own costs do not add up to their sum")
				: NULL;
}
