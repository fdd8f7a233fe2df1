#include "contrib/fleet/tree.h"

#include "model/costs.h"

void tree_request_release(struct tree_request *request)
{
	wire_release(&request->uploads);
	id_set_release(&request->metric_ids);
	vec_release(&request->metrics);
}

struct summed_cost {
	uint32_t metric, stack; /* among the request's, and the side's */
	int64_t value, samples;
};

struct fetched_stack {
	size_t first_frame;
	uint32_t frame_count; /* 0 until it has come */
	uint32_t parent;
	uint32_t node; /* the builder's, or 0 while it is not needed */
};

struct fetcher {
	struct merged_side *side;
	struct tree_request *request;
	struct perun_builder *builder;
	VEC(struct summed_cost) costs;
	struct wire wanted;
	VEC(struct fetched_stack) stacks; /* by the side's number */
	VEC(uint32_t) frames;		  /* the side's numbers of functions */
	VEC(uint32_t) functions;	  /* by those: 1 plus the builder's, or 0 */
	VEC(uint32_t) numbers;		  /* the reverse */
};

static void fetcher_release(struct fetcher *fetcher)
{
	vec_release(&fetcher->costs);
	wire_release(&fetcher->wanted);
	vec_release(&fetcher->stacks);
	vec_release(&fetcher->frames);
	vec_release(&fetcher->functions);
	vec_release(&fetcher->numbers);
}

static struct perun_error *read_cost(void *context, struct cursor *row)
{
	struct fetcher *fetcher = context;
	uint64_t metric = take_id(row), stack = take_id(row);
	struct summed_cost cost = { id_set_find(&fetcher->request->metric_ids, metric) };
	cost.value = take_number(row);
	cost.samples = take_number(row);
	if (row->overrun)
		return NULL;
	TRY(id_set_add(&fetcher->side->stacks, stack, &cost.stack));
	put_number(&fetcher->wanted, stack);
	if (metric == NO_ID)
		return NULL;
	if (cost.metric == NONE || cost.samples < 0)
		return fleet_damaged("a cost is of no known metric");
	struct expected_metric *expected = fetcher->request->metrics.at;
	expected[expected[cost.metric].whole].total -= (uint64_t)cost.value;
	return vec_push(&fetcher->costs, cost);
}

static struct perun_error *read_stack(void *context, struct cursor *row)
{
	struct fetcher *fetcher = context;
	struct merged_side *side = fetcher->side;
	uint32_t number = id_set_find(&side->stacks, take_id(row)),
		 parent = id_set_find(&side->stacks, take_id(row));
	struct cursor frames = take_array(row, sizeof(uint64_t));
	if (row->overrun || (number != NONE && fetcher->stacks.at[number].frame_count))
		return NULL;
	size_t count = cursor_left(&frames) / sizeof(uint64_t);
	if (number == NONE || !number || parent == NONE || !count || count > STACK_PIECE)
		return fleet_damaged("a stack does not fit the others");
	fetcher->stacks.at[number] =
		(struct fetched_stack){ fetcher->frames.count, (uint32_t)count, parent };
	TRY(vec_reserve(&fetcher->frames, count));
	while (cursor_left(&frames))
		TRY(id_set_add(&side->functions, take_id(&frames),
			       &fetcher->frames.at[fetcher->frames.count++]));
	return NULL;
}

static struct perun_error *read_function(void *context, struct cursor *row)
{
	struct fetcher *fetcher = context;
	struct perun_builder *builder = fetcher->builder;
	uint32_t number = id_set_find(&fetcher->side->functions, take_id(row)), object, file, id;
	struct span name = take_text(row), object_name = take_text(row), file_name = take_text(row);
	bool is_inlined = take_id(row);
	if (row->overrun || number == NONE)
		return NULL;
	TRY(builder_string(builder, object_name, &object));
	TRY(builder_string(builder, file_name, &file));
	TRY((is_inlined ? builder_inlined_function : builder_function)(builder, name, object, file,
								       &id));
	TRY(vec_resize(&fetcher->numbers, builder->profile->functions.count));
	fetcher->functions.at[number] = id + 1;
	fetcher->numbers.at[id] = number;
	return NULL;
}

static struct perun_error *read_code(void *context, struct cursor *row)
{
	struct fetcher *fetcher = context;
	uint32_t number = id_set_find(&fetcher->side->functions, take_id(row)),
		 hash = (uint32_t)take_id(row);
	if (!row->overrun && number != NONE && fetcher->functions.at[number])
		builder_note_code(fetcher->builder, fetcher->functions.at[number] - 1, hash);
	return NULL;
}

static struct perun_error *fetch(struct fetcher *fetcher, const char *sql, const struct wire *ids,
				 row_reader *read)
{
	return client_run(fetcher->side->client,
			  &(struct request){ sql, .tables = { { "wanted", "id UInt64", ids } },
					     read, fetcher });
}

static struct perun_error *fetch_functions(struct fetcher *fetcher)
{
	const number_vec *ids = &fetcher->side->functions.ids;
	AUTO_FREE bool *is_used = NULL;
	TRY(ALLOCATE(is_used, ids->count));
	TRY(vec_resize(&fetcher->functions, ids->count));
	vec_for_each(frame, &fetcher->frames)
		is_used[*frame] = true;
	fetcher->wanted.bytes.count = 0;
	for (size_t i = 0; i < ids->count; i++)
		if (is_used[i])
			put_number(&fetcher->wanted, ids->at[i]);
	TRY(fetch(
		fetcher,
		"SELECT id, name, object, file, inlined FROM perun.function WHERE id IN wanted FORMAT RowBinary",
		&fetcher->wanted, read_function));
	return fetch(
		fetcher,
		"SELECT function, max(hash) FROM perun.code WHERE upload IN wanted GROUP BY function FORMAT RowBinary",
		&fetcher->request->uploads, read_code);
}

static struct perun_error *place_stack(struct fetcher *fetcher, uint32_t number)
{
	uint32_t pieces[MAX_DEPTH / STACK_PIECE + 1], count = 0;
	for (; number && !fetcher->stacks.at[number].node;
	     number = fetcher->stacks.at[number].parent) {
		if (count == COUNT_OF(pieces) || !fetcher->stacks.at[number].frame_count)
			return fleet_damaged("a stack is missing");
		pieces[count++] = number;
	}
	for (uint32_t node = fetcher->stacks.at[number].node; count--;) {
		struct fetched_stack *stack = &fetcher->stacks.at[pieces[count]];
		for (uint32_t i = 0; i < stack->frame_count; i++) {
			uint32_t function =
				fetcher->functions.at[fetcher->frames.at[stack->first_frame + i]];
			if (!function)
				return fleet_damaged("a function is missing");
			TRY(builder_child(fetcher->builder, node, function - 1, &node));
		}
		stack->node = node;
	}
	return NULL;
}

static struct perun_error *add_cost(struct fetcher *fetcher, const struct summed_cost *sum)
{
	const struct expected_metric *expected = &fetcher->request->metrics.at[sum->metric];
	const struct perun_profile *profile = fetcher->builder->profile;
	const struct metric *metric = &profile->metrics.at[expected->metric];
	struct cost cost = { .samples = sum->samples };
	TRY(place_stack(fetcher, sum->stack));
	cost.place = fetcher->stacks.at[sum->stack].node;
	if (cost.place != PERUN_ROOT)
		fetcher->side->owners.at[sum->stack] =
			fetcher->numbers.at[node_owner(profile, cost.place)];
	if (__builtin_mul_overflow(sum->value, power_of_ten(metric->scale - expected->scale),
				   &cost.value))
		return fleet_too_large(metric->name);
	TRY(builder_thread(fetcher->builder,
			   &(struct thread){ -1, (int32_t)sum->stack, "", "", expected->kind },
			   &cost.thread));
	if (expected->tally != NONE && metric->tally == NONE)
		TRY(builder_cost(fetcher->builder, expected->tally, count_of_cost(cost)));
	return builder_cost(fetcher->builder, expected->metric, cost);
}

struct perun_error *fetch_tree(struct merged_side *side, struct tree_request *request,
			       struct perun_builder *builder)
{
	SCOPED(fetcher) fetcher = { side, request, builder };
	uint32_t first;
	TRY(id_set_add(&side->stacks, NO_ID, &first));
	TRY(id_set_add(&side->functions, NO_ID, &first));
	TRY(fetch(
		&fetcher,
		"SELECT metric, stack, sum(value), sum(samples) FROM perun.cost WHERE upload IN wanted GROUP BY metric, stack FORMAT RowBinary",
		&request->uploads, read_cost));
	vec_for_each(metric, &request->metrics)
		if (metric->total)
			return fleet_damaged("the costs do not add up to their runs' totals");
	TRY(vec_resize(&fetcher.stacks, side->stacks.ids.count));
	TRY(vec_resize(&side->owners, side->stacks.ids.count));
	TRY(fetch(
		&fetcher,
		"SELECT id, parent, functions FROM perun.stack WHERE id IN wanted FORMAT RowBinary",
		&fetcher.wanted, read_stack));
	TRY(fetch_functions(&fetcher));
	vec_for_each(cost, &fetcher.costs)
		TRY(add_cost(&fetcher, cost));
	return NULL;
}
