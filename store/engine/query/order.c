/* Sorts rows by one key, in linear time: each value becomes a number that orders like it. */
#include "base/sort.h"
#include "engine/query/pipeline.h"

static int compare_texts(const void *a, const void *b, void *texts)
{
	return strcmp(string_at(texts, *(const uint32_t *)a),
		      string_at(texts, *(const uint32_t *)b));
}

/* By id: the text's place in alphabetical order. */
static struct perun_error *rank_texts(struct string_pool *texts, uint32_t **ret)
{
	size_t count = texts->strings.count;
	AUTO_FREE uint32_t *ids = NULL;
	TRY(ALLOCATE(ids, count));
	TRY(ALLOCATE(*ret, count));
	for (uint32_t i = 0; i < count; i++)
		ids[i] = i;
	qsort_r(ids, count, sizeof(*ids), compare_texts, texts);
	for (uint32_t i = 0; i < count; i++)
		(*ret)[ids[i]] = i;
	return NULL;
}

/* The payload is the row, with the type of its value above it. */
static enum perun_type type_of(struct keyed item)
{
	return (enum perun_type)(item.payload >> 32);
}

static uint64_t order_of(struct keyed item, const uint32_t *text_ranks, bool has_reals)
{
	if (type_of(item) == PERUN_TEXT)
		return text_ranks[item.key];
	if (type_of(item) != PERUN_INTEGER)
		return item.key;
	return has_reals ? real_key((double)(int64_t)item.key) : signed_key((int64_t)item.key);
}

struct perun_error *sort_rows(id_vec *rows, const struct key *key)
{
	SCOPED(string_pool) texts = { 0 };
	AUTO_FREE struct keyed *items = NULL;
	AUTO_FREE uint32_t *text_ranks = NULL;
	TRY(ALLOCATE(items, rows->count));
	bool has_reals = false;
	for (size_t i = 0; i < rows->count; i++) {
		struct value value = evaluate(key->expression, rows->at[i]);
		uint32_t text = 0;
		if (value.type == PERUN_TEXT)
			TRY(string_id(&texts, span_of(value.text), &text));
		has_reals |= value.type == PERUN_REAL;
		items[i].key = value.type == PERUN_TEXT	  ? text
			       : value.type == PERUN_REAL ? real_key(value.real)
							  : (uint64_t)value.integer;
		items[i].payload = (uint64_t)value.type << 32 | rows->at[i];
	}
	TRY(rank_texts(&texts, &text_ranks));
	for (size_t i = 0; i < rows->count; i++)
		items[i].key =
			order_of(items[i], text_ranks, has_reals) ^ -(uint64_t)key->is_descending;
	TRY(sort_keyed(items, rows->count));
	for (size_t i = 0; i < rows->count; i++)
		items[i].key = (uint64_t)value_rank((struct value){ type_of(items[i]) });
	TRY(sort_keyed(items, rows->count));
	for (size_t i = 0; i < rows->count; i++)
		rows->at[i] = (uint32_t)items[i].payload;
	return NULL;
}
