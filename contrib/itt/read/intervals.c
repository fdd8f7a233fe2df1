/*
 * Enters and exits pair up by name, which would mix up intervals that overlap. So each becomes a
 * marker that states its length.
 */
#include "contrib/itt/read/reader.h"
#include "model/event_fields.h"

struct pairing {
	VEC(struct interval_key {
		uint32_t example; /* an edge */
		uint32_t open;	  /* the latest that is, or NONE */
	}) keys;
	struct id_table index;
	uint32_t *open_before; /* by edge */
};

static void pairing_release(struct pairing *pairing)
{
	vec_release(&pairing->keys);
	id_table_release(&pairing->index);
	free(pairing->open_before);
}

static const struct itt_interval *interval_of(const struct interval_edge *edge)
{
	return (const void *)(edge->record + 1);
}

static bool belong_together(const struct interval_edge *a, const struct interval_edge *b)
{
	const struct itt_interval *first = interval_of(a), *second = interval_of(b);
	return a->pid == b->pid && first->kind == second->kind &&
	       first->label.domain == second->label.domain &&
	       !memcmp(first->id, second->id, sizeof(first->id));
}

static struct perun_error *find_key(const struct itt_reader *reader, struct pairing *pairing,
				    uint32_t index, uint32_t *ret)
{
	const struct interval_edge *edges = reader->edges.at;
	const struct itt_interval *interval = interval_of(&edges[index]);
	uint32_t hash = hash_pair(hash_bytes(interval->id, sizeof(interval->id)),
				  (uint64_t)edges[index].pid << 32 | interval->label.domain);
	*ret = id_table_find(&pairing->index, hash, id,
			     belong_together(&edges[pairing->keys.at[id].example], &edges[index]));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)pairing->keys.count;
	TRY(vec_push(&pairing->keys, (struct interval_key){ index, NONE }));
	return id_table_add(&pairing->index, hash, *ret);
}

/* A frame has no name but that of its domain. */
static struct perun_error *add_interval(struct itt_reader *reader, const struct interval_edge *open,
					int64_t end)
{
	static const char *const kinds[ITT_INTERVAL_KINDS] = { "overlapped", "timed", "frame",
							       "region", "event" };
	const struct itt_log *log = &reader->log;
	const struct itt_interval *interval = interval_of(open);
	int64_t start = collected_from(log, open->time);
	if (start > end)
		return NULL;
	struct tally key = { open->thread, PERUN_ROOT, .is_interval = true };
	uint32_t index, kind;
	TRY(text_of(reader,
		    interval->kind == ITT_FRAME ? interval->label.domain : interval->label.name,
		    &key.name));
	TRY(find_tally(reader, key, &index));
	struct tally *tally = &reader->tallies.at[index];
	tally->count++;
	if (__builtin_add_overflow(tally->time, collected_time(log, start, end), &tally->time))
		return fail("its times add up to more than 2^63 ns; the file is damaged");
	if (!has_room_for_event(reader))
		return NULL;
	TRY(add_marker(reader, (struct event){ start, tally->node, open->thread, tally->name },
		       interval->label.domain));
	if (end > start)
		TRY(builder_named_field(reader->builder, DURATION_FIELD, FIELD_SIGNED,
					collected_until(log, end) - start));
	TRY(builder_text(reader->builder, span_of(kinds[interval->kind]), &kind));
	return builder_named_field(reader->builder, "interval", FIELD_TEXT, kind);
}

static uint64_t time_key(const void *edge)
{
	return (uint64_t)((const struct interval_edge *)edge)->time;
}

struct perun_error *pair_intervals(struct itt_reader *reader)
{
	SCOPED(pairing) pairing = { 0 };
	TRY(vec_sort_by_key(&reader->edges, time_key));
	TRY(ALLOCATE(pairing.open_before, reader->edges.count));
	const struct interval_edge *edges = reader->edges.at;
	for (uint32_t i = 0, key = 0; i < reader->edges.count; i++) {
		TRY(find_key(reader, &pairing, i, &key));
		uint32_t *open = &pairing.keys.at[key].open;
		if (edges[i].record->kind == ITT_OPEN) {
			pairing.open_before[i] = *open;
			*open = i;
		} else if (*open == NONE) {
			reader->lost.unbalanced++;
		} else {
			TRY(add_interval(reader, &edges[*open], edges[i].time));
			*open = pairing.open_before[*open];
		}
	}
	vec_for_each(key, &pairing.keys) {
		for (uint32_t i = key->open; i != NONE; i = pairing.open_before[i]) {
			bool is_instant = interval_of(&edges[i])->kind == ITT_EVENT;
			reader->lost.open += !is_instant;
			TRY(add_interval(reader, &edges[i],
					 is_instant ? edges[i].time
						    : process_end(&reader->log, edges[i].pid)));
		}
	}
	return NULL;
}
