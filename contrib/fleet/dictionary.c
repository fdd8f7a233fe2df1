#include "contrib/fleet/dictionary.h"

#include "base/sort.h"

enum {
	MOST_REMEMBERED = 4 << 20,
	INSERT_BYTES = 64 << 20,
};

void content_ids_release(struct content_ids *ids)
{
	free(ids->of_function);
	free(ids->of_node);
	free(ids->is_cut);
	free(ids->has_cost);
}

struct perun_error *content_ids_init(struct content_ids *ids, const struct perun_profile *profile)
{
	AUTO_FREE uint8_t *in_piece = NULL; /* by node: its depth, less that of the last cut */
	TRY(ALLOCATE(ids->of_function, profile->functions.count));
	TRY(ALLOCATE(ids->of_node, profile->nodes.count));
	TRY(ALLOCATE(in_piece, profile->nodes.count));
	TRY(ALLOCATE(ids->is_cut, profile->nodes.count));
	ids->is_cut[PERUN_ROOT] = true;
	TRY(ALLOCATE(ids->has_cost, profile->nodes.count));
	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->costs)
			ids->has_cost[cost->place] = true;
	for (size_t i = 0; i < profile->functions.count; i++)
		ids->of_function[i] = function_content_id(&profile->functions.at[i]);
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.at[i];
		ids->of_node[i] = stack_content_id(ids->of_node[node.parent],
						   ids->of_function[node.function]);
		in_piece[i] = (in_piece[node.parent] + 1) % STACK_PIECE;
		ids->is_cut[i] = !in_piece[i];
	}
	return NULL;
}

void dictionary_release(struct dictionary *dictionary)
{
	id_set_release(&dictionary->functions);
	id_set_release(&dictionary->stacks);
}

/** Ids, each with its function or node. */
typedef VEC(struct keyed) candidate_vec;

static struct perun_error *offer(candidate_vec *candidates, const struct id_set *known, uint64_t id,
				 uint32_t index)
{
	return id_set_find(known, id) == NONE ? vec_push(candidates, (struct keyed){ id, index })
					      : NULL;
}

/* Sending an id costs the servers several times as much as listing one. */
static struct perun_error *find_present(struct client *client, const char *table,
					const candidate_vec *candidates, number_vec *ret)
{
	enum {
		LISTED_FOR_ONE_SENT = 4
	};
	SCOPED(wire) ids = { 0 };
	SCOPED_VEC number_vec rows = { 0 };
	AUTO_FREE char *count = NULL, *sql = NULL;
	TRY(format_string(&count,
			  "SELECT count() FROM (SELECT 1 FROM perun.%s LIMIT %zu) FORMAT RowBinary",
			  table, LISTED_FOR_ONE_SENT * candidates->count));
	TRY(client_numbers(client, (struct request){ count }, &rows));
	bool lists_all = rows.count && *rows.at < LISTED_FOR_ONE_SENT * candidates->count;
	for (size_t i = 0; !lists_all && i < candidates->count; i++)
		put_number(&ids, candidates->at[i].key);
	TRY(format_string(&sql, "SELECT id FROM perun.%s %sFORMAT RowBinary", table,
			  lists_all ? "" : "WHERE id IN wanted "));
	return client_numbers(client,
			      (struct request){ sql, .tables = { { lists_all ? NULL : "wanted",
								   "id UInt64", &ids } } },
			      ret);
}

/* Leave those that @table lacks. */
static struct perun_error *keep_missing(struct client *client, const char *table,
					candidate_vec *candidates)
{
	SCOPED_VEC number_vec found = { 0 };
	SCOPED(id_set) present = { 0 };
	if (candidates->count)
		TRY(find_present(client, table, candidates, &found));
	uint32_t unused;
	vec_for_each(id, &found)
		TRY(id_set_add(&present, *id, &unused));
	size_t kept = 0;
	vec_for_each(candidate, candidates)
		if (id_set_find(&present, candidate->key) == NONE)
			candidates->at[kept++] = *candidate;
	candidates->count = kept;
	return NULL;
}

static void put_function(struct wire *wire, const struct perun_profile *profile,
			 const struct content_ids *ids, uint32_t index)
{
	const struct function *function = &profile->functions.at[index];
	put_number(wire, ids->of_function[index]);
	put_text(wire, function->name);
	put_text(wire, function->object);
	put_text(wire, function->file);
	put_number(wire, function->inlined);
}

static void put_stack(struct wire *wire, const struct perun_profile *profile,
		      const struct content_ids *ids, uint32_t node)
{
	uint64_t functions[STACK_PIECE];
	size_t first = STACK_PIECE;
	put_number(wire, ids->of_node[node]);
	do {
		functions[--first] = htole64(ids->of_function[profile->nodes.at[node].function]);
		node = profile->nodes.at[node].parent;
	} while (first && !ids->is_cut[node]);
	put_number(wire, ids->of_node[node]);
	put_length(wire, STACK_PIECE - first);
	put_bytes(wire, functions + first, (STACK_PIECE - first) * sizeof(*functions));
}

/* Rows that come twice do no harm here. They are remembered only once they are there. */
static struct perun_error *send_missing(struct client *client, const char *table,
					const candidate_vec *candidates, struct id_set *known,
					void (*put)(struct wire *, const struct perun_profile *,
						    const struct content_ids *, uint32_t),
					const struct perun_profile *profile,
					const struct content_ids *ids)
{
	SCOPED_VEC candidate_vec missing = { 0 };
	SCOPED(wire) rows = { 0 };
	TRY(vec_append(&missing, candidates->at, candidates->count));
	TRY(keep_missing(client, table, &missing));
	/* The server would have to sort them, with their arrays. */
	TRY(sort_keyed(missing.at, missing.count));
	vec_for_each(candidate, &missing) {
		put(&rows, profile, ids, (uint32_t)candidate->payload);
		if (rows.bytes.count > INSERT_BYTES)
			TRY(client_insert(client, table, &rows, false));
	}
	TRY(client_insert(client, table, &rows, false));
	uint32_t unused;
	for (size_t i = 0; i < candidates->count && known->ids.count < MOST_REMEMBERED; i++)
		TRY(id_set_add(known, candidates->at[i].key, &unused));
	return NULL;
}

struct perun_error *dictionary_add(struct dictionary *dictionary, struct client *client,
				   const struct perun_profile *profile,
				   const struct content_ids *ids)
{
	SCOPED_VEC candidate_vec functions = { 0 }, stacks = { 0 };

	for (uint32_t i = 0; i < profile->functions.count; i++)
		TRY(offer(&functions, &dictionary->functions, ids->of_function[i], i));
	for (uint32_t i = 1; i < profile->nodes.count; i++)
		if (ids->has_cost[i] || ids->is_cut[i])
			TRY(offer(&stacks, &dictionary->stacks, ids->of_node[i], i));
	TRY(send_missing(client, "function", &functions, &dictionary->functions, put_function,
			 profile, ids));
	return send_missing(client, "stack", &stacks, &dictionary->stacks, put_stack, profile, ids);
}
