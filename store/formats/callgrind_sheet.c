/*
 * Readers take the sum of the calls to a function for its inclusive cost. So a call to a function
 * that is already running keeps its count, but gets no cost: the outermost call has that.
 */
#include "formats/callgrind_sheet.h"

#include "model/costs.h"
#include "model/subtrees.h"

struct perun_error *sheet_init(struct sheet *sheet, size_t pairs)
{
	uint32_t empty;
	TRY(string_id(&sheet->names, span_of(""), &empty));
	TRY(vec_resize(&sheet->functions, pairs + 1));
	vec_last(&sheet->functions)->name = "[root]";
	return NULL;
}

void sheet_release(struct sheet *sheet)
{
	string_pool_release(&sheet->names);
	vec_release(&sheet->functions);
	vec_release(&sheet->rows);
	vec_release(&sheet->values);
	id_table_release(&sheet->by_line);
	id_table_release(&sheet->by_call);
}

static uint32_t pair_of(const struct callgrind_side *side, uint32_t function)
{
	return side->pair_of ? side->pair_of[function] : function;
}

static uint32_t site_owner(const struct perun_profile *profile, const struct site *site)
{
	return profile->functions.at[site->innermost].inlined ? site->function : site->innermost;
}

struct perun_error *sheet_add_functions(struct sheet *sheet, const struct callgrind_side *side)
{
	const struct perun_profile *profile = side->profile;
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.at[i];
		struct sheet_function *named = &sheet->functions.at[pair_of(side, i)];
		*named = (struct sheet_function){ .name = function->name };
		TRY(string_id(&sheet->names, span_of(function->object), &named->object));
		TRY(string_id(&sheet->names, span_of(function->file), &named->file));
	}
	for (size_t i = 1; i < profile->sites.count; i++) {
		const struct site *site = &profile->sites.at[i];
		struct sheet_function *named =
			&sheet->functions.at[pair_of(side, site_owner(profile, site))];
		if (named->line || !site->line || !site->file)
			continue;
		named->line = site->line;
		TRY(string_id(&sheet->names, profile->texts.strings.at[site->file], &named->file));
	}
	return NULL;
}

struct filler {
	struct sheet *sheet;
	const struct callgrind_side *side;
	size_t column;
	long double factor;
	bool counts; /* this column brings the counts of calls */
};

static uint32_t find_call(const struct sheet *sheet, uint32_t function, uint32_t callee)
{
	return id_table_find(&sheet->by_call, hash_pair(function, callee), id,
			     sheet->rows.at[id].function == function &&
				     sheet->rows.at[id].callee == callee);
}

static struct perun_error *find_row(struct sheet *sheet, struct sheet_row row, uint32_t *ret)
{
	size_t key_size = offsetof(struct sheet_row, count);
	uint32_t hash = hash_bytes(&row, key_size);
	*ret = id_table_find(&sheet->by_line, hash, id,
			     !memcmp(&sheet->rows.at[id], &row, key_size));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)sheet->rows.count;
	row.count = 0;
	TRY(vec_push(&sheet->rows, row));
	TRY(vec_resize(&sheet->values, sheet->rows.count * sheet->columns));
	if (row.callee != NONE && find_call(sheet, row.function, row.callee) == NONE)
		TRY(id_table_add(&sheet->by_call, hash_pair(row.function, row.callee), *ret));
	return id_table_add(&sheet->by_line, hash, *ret);
}

/* The file of @row is a text of the profile. A call without a line joins one that has. */
static struct perun_error *add(struct filler *filler, struct sheet_row row, int64_t value)
{
	struct sheet *sheet = filler->sheet;
	const struct sheet_function *function = &sheet->functions.at[row.function];
	uint32_t id = NONE;
	if (sheet->has_lines && row.file) {
		TRY(string_id(&sheet->names, filler->side->profile->texts.strings.at[row.file],
			      &row.file));
	} else {
		row.file = function->file;
		row.line = sheet->has_lines && row.callee == NONE ? 0 : function->line;
		id = find_call(sheet, row.function, row.callee);
	}
	if (id == NONE)
		TRY(find_row(sheet, row, &id));
	sheet->rows.at[id].count += row.count;
	sheet->has_counts |= row.count > 0;
	sheet_values(sheet, id)[filler->column] += (long double)value * filler->factor;
	return NULL;
}

static struct perun_error *add_self_costs(struct filler *filler)
{
	const struct callgrind_side *side = filler->side;
	const struct perun_profile *profile = side->profile;
	AUTO_FREE struct function_cost *left = NULL;
	TRY(function_costs(profile, side->metric, &left));
	vec_for_each(cost, &side->metric->site_costs) {
		const struct site *site = &profile->sites.at[cost->place];
		uint32_t owner = cost->place ? site_owner(profile, site) : NONE;
		/* A filter may have moved the cost of a site to another function. */
		if (owner == NONE || cost->value <= 0 || cost->value > left[owner].self)
			continue;
		left[owner].self -= cost->value;
		TRY(add(filler,
			(struct sheet_row){ pair_of(side, owner), NONE, site->file, site->line, 0 },
			cost->value));
	}
	for (uint32_t i = 0; i < profile->functions.count; i++)
		if (left[i].self)
			TRY(add(filler, (struct sheet_row){ pair_of(side, i), .callee = NONE },
				left[i].self));
	struct cost_reader costs = cost_reader_of(&side->metric->costs);
	int64_t outside = cost_read(&costs, PERUN_ROOT).value;
	return outside ? add(filler,
			     (struct sheet_row){ sheet_root(filler->sheet), .callee = NONE },
			     outside)
		       : NULL;
}

/* Sets @measured for the functions whose callers the edges tell. */
static struct perun_error *add_measured_calls(struct filler *filler, bool *measured)
{
	const struct callgrind_side *side = filler->side;
	const struct perun_profile *profile = side->profile;
	size_t metric = (size_t)(side->metric - profile->metrics.at);
	if (profile_has_inlined(profile))
		return NULL;
	AUTO_FREE long double *sums = NULL;
	TRY(ALLOCATE(sums, profile->functions.count));
	vec_for_each(edge, &profile->call_edges) {
		measured[edge->callee] |= edge->metric == metric;
		if (edge->metric == metric && edge->nesting == CALL_OUTERMOST)
			sums[edge->callee] += (long double)edge->value;
	}
	/* Calls also overlap where overloads or instances of a template became one function. */
	vec_for_each(edge, &profile->call_edges)
		measured[edge->callee] &= edge->nesting != CALL_MIXED &&
					  sums[edge->callee] <= (long double)side->metric->total;
	vec_for_each(edge, &profile->call_edges) {
		bool has_cost = edge->metric == metric && measured[edge->callee] &&
				edge->nesting == CALL_OUTERMOST;
		if (!has_cost && !filler->counts)
			continue;
		struct sheet_row row = { pair_of(side, edge->caller), pair_of(side, edge->callee),
					 edge->file, edge->line, 0 };
		if (filler->counts)
			row.count = (double)edge->count / profile->metrics.at[edge->metric].runs;
		TRY(add(filler, row, has_cost ? edge->value : 0));
	}
	filler->counts &= !profile->call_edges.count;
	return NULL;
}

static const struct metric *metric_of_calls(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (!strcmp(metric->name, "calls"))
			return metric;
	return NULL;
}

static struct perun_error *add_tree_calls(struct filler *filler, const bool *measured)
{
	const struct callgrind_side *side = filler->side;
	const struct perun_profile *profile = side->profile;
	const struct node *nodes = profile->nodes.at;
	AUTO_FREE int64_t *totals = NULL;
	AUTO_FREE uint32_t *times_open = NULL;
	TRY(costs_by_node(profile, side->metric, true, &totals));
	TRY(ALLOCATE(times_open, profile->functions.count));

	const struct metric *calls = filler->counts ? metric_of_calls(profile) : NULL;
	struct cost_reader counts =
		calls ? cost_reader_of(&calls->costs) : (struct cost_reader){ 0 };
	cost_read(&counts, PERUN_ROOT);
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		struct node node = nodes[i];
		for (uint32_t closed = i - 1; closed != node.parent; closed = nodes[closed].parent)
			times_open[nodes[closed].function]--;
		bool is_nested = times_open[node.function]++, is_top = node.parent == PERUN_ROOT;
		int64_t count = cost_read(&counts, i).value;
		if (node_owner(profile, i) != node.function || (!totals[i] && !count))
			continue;
		struct sheet_row row = {
			is_top ? sheet_root(filler->sheet)
			       : pair_of(side, node_owner(profile, node.parent)),
			pair_of(side, node.function),
			.count = calls ? (double)count / (double)metric_divisor(calls) : 0,
		};
		if (is_top || !measured[node.function])
			TRY(add(filler, row, is_nested ? 0 : totals[i]));
	}
	return NULL;
}

struct perun_error *sheet_add_costs(struct sheet *sheet, const struct callgrind_side *side,
				    size_t column, int scale)
{
	/* A diff has the counts of its target. */
	struct filler filler = { sheet, side, column,
				 (long double)power_of_ten(scale - side->metric->scale) /
					 side->metric->runs,
				 column == (sheet->has_lines ? 0 : 1) };
	AUTO_FREE bool *measured = NULL;
	TRY(ALLOCATE(measured, side->profile->functions.count));
	TRY(add_self_costs(&filler));
	TRY(add_measured_calls(&filler, measured));
	return add_tree_calls(&filler, measured);
}
