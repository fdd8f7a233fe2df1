/* Who calls whom, and at what inclusive cost. */
#include "engine/query/source.h"

/* A row's key is its caller, and below that its callee. source->nodes has the row of each node. */
static uint64_t edge_key(uint32_t caller, uint32_t callee)
{
	return (uint64_t)caller << 32 | callee;
}

enum {
	CALLEE = 1 << 0,
	OBJECT = 1 << 1,
};

static struct value read_end(struct source *source, const struct source_column *column, size_t row)
{
	uint32_t id = (uint32_t)(source->keys.at[row] >> (column->argument & CALLEE ? 0 : 32));
	const struct function *function = &source->profile->functions.at[id];
	return text_value(column->argument & OBJECT ? function->object : function->name);
}

/* The tree of such a metric is only an estimate from these. */
static bool has_measured_edges(const struct perun_profile *profile, const struct metric *metric)
{
	return profile->call_edges.count && metric_is_estimated(profile, metric);
}

static struct perun_error *add_measured(struct source *source, struct source_column *column)
{
	bool is_count = !column->family ||
			!strcmp(source->profile->metrics.at[column->argument].name, "calls");
	/* source->threads has the row of each measured edge. */
	for (size_t i = 0; i < source->profile->call_edges.count; i++) {
		const struct call_edge *edge = &source->profile->call_edges.at[i];
		int64_t *sum = &column->values[source->threads.at[i]];
		int64_t value = is_count			   ? edge->count
				: edge->metric == column->argument ? edge->value
								   : 0;
		if (__builtin_add_overflow(*sum, value, sum))
			return fail("the cost of a call passes the limit of 2^63");
	}
	return NULL;
}

/* As for functions, an edge that recursion repeats counts once per stack. */
static struct perun_error *add_from_tree(struct source *source, struct source_column *column)
{
	const struct perun_profile *profile = source->profile;
	struct cost_reader reader = cost_reader_of(&profile->metrics.at[column->argument].costs);
	AUTO_FREE struct {
		uint32_t times;
		int64_t sum_at_entry;
	} *open = NULL;
	TRY(ALLOCATE(open, source->rows));
	cost_read(&reader, PERUN_ROOT);
	int64_t sum = 0;
	for (uint32_t node = 1;; node++) {
		bool is_done = node == profile->nodes.count;
		uint32_t parent = is_done ? PERUN_ROOT : profile->nodes.at[node].parent;
		for (uint32_t left = node - 1; left != parent;
		     left = profile->nodes.at[left].parent) {
			uint32_t row = source->nodes.at[left];
			if (row != NONE && !--open[row].times)
				column->values[row] += sum - open[row].sum_at_entry;
		}
		if (is_done)
			return NULL;
		uint32_t row = source->nodes.at[node];
		if (row != NONE && !open[row].times++)
			open[row].sum_at_entry = sum;
		sum += cost_read(&reader, node).value;
	}
}

static struct perun_error *prepare_costs(struct source *source, struct source_column *column)
{
	const struct perun_profile *profile = source->profile;
	TRY(ALLOCATE(column->values, source->rows));
	return !column->family ||
			       has_measured_edges(profile, &profile->metrics.at[column->argument])
		       ? add_measured(source, column)
		       : add_from_tree(source, column);
}

static struct value read_count(struct source *source, const struct source_column *column,
			       size_t row)
{
	vec_for_each(metric, &source->profile->metrics)
		if (has_measured_edges(source->profile, metric))
			return quotient_value(column->values[row], metric->runs);
	return NULL_VALUE;
}

static struct perun_error *add_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "caller", TEXT_HEADING, read_end },
		{ "callee", TEXT_HEADING, read_end, CALLEE },
		{ "caller_object", TEXT_HEADING, read_end, OBJECT, true },
		{ "callee_object", TEXT_HEADING, read_end, CALLEE | OBJECT, true },
		{ "call_count", COUNT_HEADING, read_count, .is_hidden = true,
		  .prepare = prepare_costs },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	return source_add_family(source,
				 (struct source_column){ .read = read_mean,
							 .family = "total",
							 .prepare = prepare_costs },
				 false);
}

static struct perun_error *find_edge(struct source *source, struct id_table *index, uint64_t key,
				     uint32_t *ret)
{
	uint32_t hash = hash_pair(key, 0);
	*ret = id_table_find(index, hash, id, source->keys.at[id] == key);
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)source->rows++;
	TRY(vec_push(&source->keys, key));
	return id_table_add(index, hash, *ret);
}

static struct perun_error *find_edges(struct source *source)
{
	const struct perun_profile *profile = source->profile;
	const struct node *nodes = profile->nodes.at;
	SCOPED(id_table) index = { 0 };
	TRY(vec_resize(&source->nodes, profile->nodes.count));
	TRY(vec_resize(&source->threads, profile->call_edges.count));
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		source->nodes.at[i] = NONE;
		if (nodes[i].parent != PERUN_ROOT)
			TRY(find_edge(source, &index,
				      edge_key(nodes[nodes[i].parent].function, nodes[i].function),
				      &source->nodes.at[i]));
	}
	for (size_t i = 0; i < profile->call_edges.count; i++) {
		const struct call_edge *edge = &profile->call_edges.at[i];
		TRY(find_edge(source, &index, edge_key(edge->caller, edge->callee),
			      &source->threads.at[i]));
	}
	return NULL;
}

const struct source_kind edge_source = {
	.name = "edges",
	.need = NEEDS_STREAMS,
	.is_by_cost = true,
	.keys = { "caller", "callee", "caller_object", "callee_object" },
	.add_columns = add_columns,
	.find_rows = find_edges,
};
