/*
 * Nests the slices of each track. A slice's parent is the innermost one that holds all of it, and
 * each instant counts for the open slice that began last, so overlaps count once.
 */
#include "formats/chrome_reader.h"

struct slice {
	int64_t end;
	uint32_t record, node;
	uint32_t rank;	/* how many began before it */
	uint32_t place; /* among the running ones */
};

struct running {
	struct cost cost;
	bool has_ended;
};

struct nester {
	struct chrome_reader *reader;
	uint32_t time_metric, calls_metric;
	uint32_t *functions; /* by name: 1 plus its function, or 0 */
	int64_t now;
	uint32_t begun;
	VEC(struct slice) parents;   /* each holds the next */
	VEC(struct slice) endings;   /* a heap, with the next to end at the top */
	VEC(struct running) running; /* by their begin; the last has not ended */
};

static void nester_release(struct nester *nester)
{
	free(nester->functions);
	vec_release(&nester->parents);
	vec_release(&nester->endings);
	vec_release(&nester->running);
}

static bool ends_before(const struct slice *a, const struct slice *b)
{
	return a->end != b->end ? a->end < b->end : a->rank > b->rank;
}

static struct perun_error *push_ending(struct nester *nester, struct slice slice)
{
	size_t hole = nester->endings.count;
	TRY(vec_push(&nester->endings, slice));
	struct slice *heap = nester->endings.at;
	for (; hole && ends_before(&slice, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = slice;
	return NULL;
}

static struct slice pop_ending(struct nester *nester)
{
	size_t count = --nester->endings.count, hole = 0;
	struct slice *heap = nester->endings.at, top = heap[0];
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && ends_before(&heap[child + 1], &heap[child]);
		if (!ends_before(&heap[child], &heap[count]))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = heap[count];
	return top;
}

static void advance(struct nester *nester, int64_t time)
{
	if (nester->running.count)
		vec_last(&nester->running)->cost.value += time - nester->now;
	nester->now = time;
}

static struct perun_error *end_next(struct nester *nester)
{
	struct chrome_reader *reader = nester->reader;
	struct slice slice = pop_ending(nester);
	advance(nester, slice.end);
	struct running *running = &nester->running.at[slice.place];
	running->has_ended = true;
	TRY(builder_cost(reader->builder, nester->time_metric, running->cost));
	while (nester->running.count && vec_last(&nester->running)->has_ended)
		nester->running.count--;

	/* No exit is made up: that one is missing may be just what the user is looking for. */
	const struct chrome_record *record = &reader->records.at[slice.record];
	if (!record->has_end)
		return NULL;
	return chrome_add_event(
		reader, (struct event){ slice.end, slice.node, .kind = PERUN_EXIT }, record,
		record->partner == NONE ? NULL : &reader->records.at[record->partner]);
}

/* Whether record @index is inside @slice. This may trim it. */
static bool holds(struct chrome_reader *reader, const struct slice *slice, uint32_t index)
{
	const struct chrome_record *outer = &reader->records.at[slice->record];
	struct chrome_record *inner = &reader->records.at[index];
	if (inner->start > slice->end)
		return false;
	/* At the very end of a slice, only the order of the file can tell. */
	if (inner->start == slice->end) {
		if (inner->end > slice->end)
			return false;
		if (outer->partner != NONE)
			return index < outer->partner;
		return !outer->has_end || !chrome_is_slice(inner);
	}
	if (inner->end <= slice->end)
		return true;
	/* Writers round the start and the duration apart, so a child may stick out a little. */
	bool is_rounding = inner->end - slice->end <= MIN(NS_PER_US, slice->end - inner->start);
	reader->losses[is_rounding ? LOSS_TRIMMED : LOSS_OVERLAPPING]++;
	if (is_rounding)
		inner->end = slice->end;
	return is_rounding;
}

static struct perun_error *find_node(struct nester *nester, uint32_t name, uint32_t *node)
{
	struct perun_builder *builder = nester->reader->builder;
	uint32_t function = nester->functions[name] - 1;
	if (function == NONE) {
		TRY(builder_function(builder, builder->profile->texts.strings.at[name],
				     builder->empty_string, builder->empty_string, &function));
		nester->functions[name] = function + 1;
	}
	return builder_child(builder, *node, function, node);
}

static struct perun_error *begin(struct nester *nester, uint32_t index, const struct slice *parent)
{
	struct chrome_reader *reader = nester->reader;
	const struct chrome_record *record = &reader->records.at[index];
	struct slice slice = { record->has_end ? record->end : parent->end, index, parent->node,
			       ++nester->begun, (uint32_t)nester->running.count };
	if (nester->parents.count == MAX_DEPTH)
		return stack_too_deep();
	reader->losses[LOSS_UNCLOSED] += !record->has_end;
	TRY(find_node(nester, record->name, &slice.node));

	struct cost cost = { .place = slice.node };
	TRY(chrome_thread(reader, record->thread, &cost.thread));
	advance(nester, record->start);
	TRY(vec_push(&nester->running, (struct running){ .cost = cost }));
	TRY(vec_push(&nester->parents, slice));
	TRY(push_ending(nester, slice));
	cost.value = 1;
	TRY(builder_cost(reader->builder, nester->calls_metric, cost));
	return chrome_add_event(reader,
				(struct event){ record->start, slice.node, .kind = PERUN_ENTER },
				record, record);
}

static struct perun_error *place(struct nester *nester, uint32_t index)
{
	struct chrome_reader *reader = nester->reader;
	const struct chrome_record *record = &reader->records.at[index];
	while (nester->parents.count && !holds(reader, vec_last(&nester->parents), index))
		nester->parents.count--;
	struct slice parent = nester->parents.count ? *vec_last(&nester->parents)
						    : (struct slice){ .end = reader->last_time,
								      .node = PERUN_ROOT };
	struct slice here = { .end = record->start, .rank = parent.rank };
	while (nester->endings.count && ends_before(nester->endings.at, &here))
		TRY(end_next(nester));
	if (chrome_is_slice(record))
		return begin(nester, index, &parent);

	struct event event = { record->start, parent.node,
			       .kind = record->role == RECORD_END ? PERUN_EXIT : PERUN_MARKER };
	if (record->frame != NONE)
		TRY(chrome_node(reader, record->frame, &event.node));
	return chrome_add_event(reader, event, record, record);
}

static struct perun_error *end_track(struct nester *nester)
{
	nester->parents.count = 0;
	while (nester->endings.count)
		TRY(end_next(nester));
	return NULL;
}

struct perun_error *chrome_nest_slices(struct chrome_reader *reader, const struct keyed *order,
				       struct chrome_slice_metrics metrics)
{
	SCOPED(nester) nester = { .reader = reader, .calls_metric = metrics.calls };
	TRY(ALLOCATE(nester.functions, reader->builder->profile->texts.strings.count));
	for (size_t i = 0; i < reader->records.count; i++) {
		const struct chrome_record *record = &reader->records.at[order[i].payload];
		if (i && order[i].key != order[i - 1].key)
			TRY(end_track(&nester));
		nester.time_metric = record->async_id ? metrics.async_time : metrics.time;
		if (record->role != RECORD_END || record->partner == NONE)
			TRY(place(&nester, (uint32_t)order[i].payload));
	}
	return end_track(&nester);
}
