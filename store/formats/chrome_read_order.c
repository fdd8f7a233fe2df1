/* Gives each begin its end, and puts the records of each track in the order in which they nest. */
#include "formats/chrome_reader.h"

struct open_begin {
	uint32_t record;
	uint32_t namesake; /* 1 plus the next open record of its name, further out; or 0 */
};

struct tied {
	int64_t reach;
	uint64_t rank;
	uint32_t record;
};

struct orderer {
	struct chrome_reader *reader;
	VEC(struct open_begin) open; /* those that were closed out of turn stay for a while */
	uint32_t *innermost;	     /* by name: 1 plus an index into open, or 0 */
	VEC(struct tied) ties;
};

static void orderer_release(struct orderer *orderer)
{
	vec_release(&orderer->open);
	free(orderer->innermost);
	vec_release(&orderer->ties);
}

/* An end closes the innermost begin of its name; failing that, on a thread, the innermost. */
static void close_begin(struct orderer *orderer, uint32_t index)
{
	struct chrome_record *records = orderer->reader->records.at, *end = &records[index];
	while (orderer->open.count && records[vec_last(&orderer->open)->record].has_end)
		orderer->open.count--;
	size_t place = end->name ? orderer->innermost[end->name] : 0;
	if (!place && !(end->name && end->async_id)) {
		place = orderer->open.count;
		orderer->reader->losses[LOSS_MISNAMED] += place && end->name;
	}
	if (!place) {
		orderer->reader->losses[LOSS_UNOPENED]++;
		return;
	}
	const struct open_begin *open = &orderer->open.at[place - 1];
	struct chrome_record *begin = &records[open->record];
	orderer->innermost[begin->name] = open->namesake;
	begin->has_end = true;
	begin->end = end->start;
	begin->partner = index;
	end->partner = open->record;
}

static struct perun_error *pair(struct orderer *orderer, const struct keyed *track, size_t count)
{
	const struct chrome_record *records = orderer->reader->records.at;
	for (size_t i = 0; i < count; i++) {
		uint32_t index = (uint32_t)track[i].payload;
		uint32_t *innermost = &orderer->innermost[records[index].name];
		if (records[index].role == RECORD_END) {
			close_begin(orderer, index);
		} else if (records[index].role == RECORD_BEGIN) {
			TRY(vec_push(&orderer->open, (struct open_begin){ index, *innermost }));
			*innermost = (uint32_t)orderer->open.count;
		}
	}
	vec_for_each(open, &orderer->open)
		orderer->innermost[records[open->record].name] = 0;
	orderer->open.count = 0;
	return NULL;
}

static int compare_tied(const void *first, const void *second)
{
	const struct tied *a = first, *b = second;
	return a->reach != b->reach ? COMPARE(b->reach, a->reach) : COMPARE(a->rank, b->rank);
}

/*
 * Of records with the same start, the longer is outside, and a begin is outside a complete event.
 * Equal complete events go by the habit of their thread, as some writers put children first.
 * What has no length of its own stays behind the slice that it follows in the file.
 */
static struct perun_error *break_ties(struct orderer *orderer, struct keyed *order, size_t count)
{
	const struct chrome_reader *reader = orderer->reader;
	struct tied leader = { .reach = INT64_MAX };
	orderer->ties.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t index = (uint32_t)order[i].payload;
		const struct chrome_record *record = &reader->records.at[index];
		struct tied tied = { record->end, index, index };
		if (record->role == RECORD_COMPLETE && record->has_end) {
			bool reverse = reader->threads.at[record->thread].parents_last > 0;
			tied.rank = UINT64_C(1) << 32 | (reverse ? ~index : index);
			leader = tied;
		} else if (record->end > record->start) {
			leader = tied;
		} else {
			tied.reach = leader.reach;
			tied.rank |= leader.rank >> 32 << 33;
		}
		TRY(vec_push(&orderer->ties, tied));
	}
	vec_sort(&orderer->ties, compare_tied);
	vec_for_each(tied, &orderer->ties)
		order++->payload = tied->record;
	return NULL;
}

static struct perun_error *order_track(struct orderer *orderer, struct keyed *track, size_t count)
{
	const struct chrome_record *records = orderer->reader->records.at;
	TRY(pair(orderer, track, count));
	for (size_t first = 0, end = 0; first < count; first = end) {
		int64_t start = records[track[first].payload].start;
		while (end < count && records[track[end].payload].start == start)
			end++;
		if (end - first > 1)
			TRY(break_ties(orderer, track + first, end - first));
	}
	return NULL;
}

struct perun_error *chrome_order_records(struct chrome_reader *reader, struct keyed *order)
{
	const struct chrome_record *records = reader->records.at;
	size_t count = reader->records.count;
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){ signed_key(records[i].start), i };
	TRY(sort_keyed(order, count));
	for (size_t i = 0; i < count; i++)
		order[i].key = records[order[i].payload].track;
	TRY(sort_keyed(order, count));

	SCOPED(orderer) orderer = { .reader = reader };
	TRY(ALLOCATE(orderer.innermost, reader->builder->profile->texts.strings.count));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && order[end].key == order[first].key)
			end++;
		TRY(order_track(&orderer, order + first, end - first));
	}
	return NULL;
}
