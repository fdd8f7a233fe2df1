/* Turns the symbols and calls of a Callgrind file into functions, edges and a tree. */
#include "formats/callgrind_reader.h"
#include "formats/valgrind_names.h"

struct naming {
	struct span name, object, file;
	uint32_t vertex;
};

/* In Rust's "Ref<'a>" and "&'a str" a quote is part of the name, but not in "operator<'main". */
static bool ends_name(struct span before)
{
	if (!before.length || !strchr("<&(, :", span_end(before)[-1]))
		return before.length;
	while (before.length && strchr("<&,", span_end(before)[-1]))
		before.length--;
	return span_ends(before, "operator");
}

/* Callgrind writes "name'LEVEL'caller'caller", where the level of recursion is 2 or more. */
static struct span plain_name(struct span full, bool *is_nested)
{
	for (size_t i = 0; i + 1 < full.length; i++) {
		if (full.at[i] != '\'' || !ends_name((struct span){ full.at, i }))
			continue;
		size_t end = i + 1;
		while (end < full.length && is_digit(full.at[end]))
			end++;
		*is_nested = end == full.length || full.at[end] == '\'';
		return (struct span){ full.at, i };
	}
	return full;
}

static int compare_spans(struct span a, struct span b)
{
	int order = memcmp(a.at, b.at, MIN(a.length, b.length));
	return order ? order : COMPARE(a.length, b.length);
}

static int compare_symbols(const struct naming *a, const struct naming *b)
{
	int order = compare_spans(a->name, b->name);
	return order ? order : compare_spans(a->object, b->object);
}

static int compare_namings(const void *one, const void *other)
{
	const struct naming *a = one, *b = other;
	int order = compare_symbols(a, b);
	order = order ? order : compare_spans(span_basename(a->file), span_basename(b->file));
	return order ? order : compare_spans(a->file, b->file);
}

/*
 * The file does not say which functions are static. So a function gets only as much of its source
 * file as tells it from its namesakes, which keeps build directories out of comparisons.
 */
static struct perun_error *name_namesakes(struct callgrind_reader *reader,
					  const struct naming *first, const struct naming *end)
{
	bool files_differ = false, needs_paths = false;
	for (const struct naming *at = first + 1; at < end; at++) {
		if (span_equal(at->file, at[-1].file))
			continue;
		files_differ = true;
		needs_paths |= span_equal(span_basename(at->file), span_basename(at[-1].file));
	}
	for (const struct naming *at = first; at < end; at++) {
		uint32_t object, file = reader->builder->empty_string;
		TRY(builder_string(reader->builder, at->object, &object));
		if (files_differ)
			TRY(builder_string(reader->builder,
					   needs_paths ? at->file : span_basename(at->file),
					   &file));
		TRY(builder_function(reader->builder, at->name, object, file,
				     &reader->graph.vertices.at[at->vertex].function));
	}
	return NULL;
}

static struct perun_error *name_vertices(struct callgrind_reader *reader, bool *is_nested)
{
	const struct span *names = reader->names.strings.at;
	SCOPED_VEC VEC(struct naming) namings = { 0 };
	for (uint32_t i = 0; i < reader->symbols.count; i++) {
		struct symbol key = reader->symbols.at[i].key;
		struct span name = names[key.name];
		TRY(vec_push(&reader->graph.vertices, (struct vertex){ .thread = key.thread }));
		if (reader->by_valgrind)
			name = plain_name(name, &is_nested[i]);
		if (reader->by_valgrind || reader->is_cachegrind)
			name = valgrind_function_name(name);
		TRY(vec_push(&namings, (struct naming){ name, span_basename(names[key.object]),
							names[key.file], i }));
	}
	vec_sort(&namings, compare_namings);
	for (size_t first = 0, end = 0; first < namings.count; first = end) {
		while (end < namings.count &&
		       !compare_symbols(&namings.at[first], &namings.at[end]))
			end++;
		TRY(name_namesakes(reader, namings.at + first, namings.at + end));
	}
	return NULL;
}

static uint32_t hash_without_object(struct symbol key)
{
	key.object = 0;
	return hash_bytes(&key, sizeof(key));
}

static uint32_t find_in_any_object(const struct callgrind_reader *reader,
				   const struct id_table *index, struct symbol key)
{
	const struct symbol_state *all = reader->symbols.at;
	return id_table_find(index, hash_without_object(key), id,
			     all[id].key.name == key.name && all[id].key.file == key.file &&
				     all[id].key.thread == key.thread);
}

/* pprof does not name the object of a callee, even if it is another than the caller's. */
static struct perun_error *find_callees(struct callgrind_reader *reader)
{
	SCOPED(id_table) index = { 0 };
	struct symbol_state *symbols = reader->symbols.at;
	for (size_t i = 0; i < reader->symbols.count; i++)
		if (symbols[i].has_lines &&
		    find_in_any_object(reader, &index, symbols[i].key) == NONE)
			TRY(id_table_add(&index, hash_without_object(symbols[i].key), i));
	vec_for_each(arc, &reader->graph.arcs) {
		struct symbol_state *callee = &symbols[arc->to];
		if (callee->has_lines || callee->has_object)
			continue;
		uint32_t found = find_in_any_object(reader, &index, callee->key);
		if (found == NONE)
			continue;
		callee->key.object = symbols[found].key.object;
		arc->to = found;
	}
	return NULL;
}

static struct perun_error *add_edges(struct callgrind_reader *reader, uint32_t metric)
{
	struct call_graph *graph = &reader->graph;
	AUTO_FREE int64_t *values = NULL;
	TRY(ALLOCATE(values, graph->arcs.count));
	vec_for_each(cost, &graph->metrics.at[metric].inclusive)
		if (__builtin_add_overflow(values[cost->place], cost->value, &values[cost->place]))
			return fail(
				"the cost of a call passes the limit of 2^63; use a larger unit");
	vec_for_each(arc, &graph->arcs) {
		struct vertex from = graph->vertices.at[arc->from];
		struct call_edge edge = { .caller = from.function,
					  .callee = graph->vertices.at[arc->to].function,
					  .thread = from.thread,
					  .metric = metric,
					  .file = arc->file,
					  .line = arc->line,
					  .nesting = arc->nesting,
					  .value = values[arc - graph->arcs.at],
					  .count = metric ? 0 : arc->count };
		if (edge.value || !metric)
			TRY(vec_push(&reader->builder->profile->call_edges, edge));
	}
	return NULL;
}

/* Vertices that differ only in thread, level or callers have the same sites. */
static struct perun_error *name_sites(struct callgrind_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	struct perun_profile *profile = builder->profile;
	size_t count = profile->sites.count;
	AUTO_FREE uint32_t *new_id = NULL;
	TRY(ALLOCATE(new_id, count));
	id_table_release(&builder->sites);
	builder->sites = (struct id_table){ 0 };
	profile->sites.count = 1;
	for (size_t i = 1; i < count; i++) {
		struct site site = profile->sites.at[i];
		site.function = site.innermost = reader->graph.vertices.at[site.function].function;
		TRY(builder_site(builder, &site, &new_id[i]));
	}
	vec_for_each(metric, &profile->metrics)
		vec_for_each(cost, &metric->site_costs)
			cost->place = new_id[cost->place];
	return NULL;
}

struct perun_error *callgrind_finish(struct callgrind_reader *reader)
{
	struct call_graph *graph = &reader->graph;
	struct perun_profile *profile = reader->builder->profile;
	AUTO_FREE bool *is_nested = NULL;
	TRY(ALLOCATE(is_nested, reader->symbols.count));
	TRY(find_callees(reader));
	TRY(name_vertices(reader, is_nested));
	TRY(name_sites(reader));

	bool counts_calls = false;
	vec_for_each(arc, &graph->arcs) {
		counts_calls |= arc->count > 0;
		if (is_nested[arc->to] ||
		    graph->vertices.at[arc->from].function == graph->vertices.at[arc->to].function)
			arc->nesting = CALL_NESTED;
	}
	vec_for_each(metric, &profile->metrics)
		counts_calls &= strcmp(metric->name, "calls") != 0;
	uint32_t calls = NONE;
	if (counts_calls)
		TRY(perun_builder_metric(reader->builder, "calls", "count", PERUN_EXACT, &calls));
	TRY(estimate_tree(graph, calls, reader->builder));
	for (uint32_t metric = 0; metric < graph->metrics.count; metric++)
		TRY(add_edges(reader, metric));
	return graph->arcs.count ? profile_mark_estimated(profile, profile->metrics.at->source)
				 : NULL;
}
