#include "engine/error_list.h"

#include "model/memory_errors.h"

const char *error_status_name(enum error_status status)
{
	static const char *const names[] = { "new", "more", "fixed", "fewer", "same" };
	return names[status];
}

void error_list_release(struct error_list *list)
{
	vec_release(&list->rows);
	vec_release(&list->names);
}

/** The costs that the walk has not reached. */
struct pending {
	const struct cost *next, *end;
};

static struct pending pending_of(const struct error_list *list, enum side side, const char *name)
{
	const struct perun_profile *profile = list->overlay->profiles[side];
	for (size_t i = 0; profile && i < profile->metrics.count; i++) {
		const struct metric *metric = &profile->metrics.at[i];
		if (metric->source == list->metric->of[side]->source && metric->costs.count &&
		    !strcmp(metric->name, name))
			return (struct pending){ metric->costs.at, vec_last(&metric->costs) + 1 };
	}
	return (struct pending){ 0 };
}

static int compare_kinds(const void *first, const void *second)
{
	const struct error_row *a = first, *b = second;
	return strcmp(a->kind, b->kind);
}

static int compare_rows(const void *first, const void *second)
{
	const struct error_row *a = first, *b = second;
	int order = COMPARE(a->status, b->status);
	order = order ? order : compare_kinds(a, b);
	for (int i = ERROR_AMOUNTS; i-- && !order;)
		order = COMPARE(b->amounts[i][error_side(b)], a->amounts[i][error_side(a)]);
	for (int side = BASE; side < SIDES && !order; side++)
		order = COMPARE(a->context.node[side], b->context.node[side]);
	return order;
}

/* A row for each cost that @side has at @context. */
static struct perun_error *add_costs(struct error_list *list, struct context_pair context,
				     enum side side, struct pending pending[ERROR_AMOUNTS])
{
	for (int i = 0; i < ERROR_AMOUNTS && context.node[side] != NONE; i++) {
		struct pending *costs = &pending[i];
		for (; costs->next != costs->end && costs->next->place <= context.node[side];
		     costs->next++) {
			const char *kind =
				list->overlay->profiles[side]->threads.at[costs->next->thread].task;
			struct error_row row = { is_error_kind(span_of(kind)) ? kind : "Unknown",
						 .context = context };
			row.amounts[i][side] = costs->next->value;
			if (costs->next->place != PERUN_ROOT)
				TRY(vec_push(&list->rows, row));
		}
	}
	return NULL;
}

/* Make one row of each kind among those from @first on. */
static void join_rows(struct error_list *list, size_t first)
{
	struct error_row *rows = list->rows.at;
	if (list->rows.count <= first)
		return;
	qsort(rows + first, list->rows.count - first, sizeof(*rows), compare_kinds);
	size_t last = first;
	for (size_t at = first + 1; at < list->rows.count; at++) {
		if (compare_kinds(&rows[last], &rows[at])) {
			rows[++last] = rows[at];
			continue;
		}
		for (int i = 0; i < ERROR_AMOUNTS; i++)
			for (int side = BASE; side < SIDES; side++)
				rows[last].amounts[i][side] += rows[at].amounts[i][side];
	}
	list->rows.count = last + 1;
}

static enum error_status status_of(const struct error_list *list, const int64_t places[SIDES])
{
	double change = metric_change(list->metric, places[BASE], places[TARGET]);
	if (!list->overlay->profiles[TARGET] || change == 0)
		return ERROR_SAME;
	if (change > 0)
		return places[BASE] ? ERROR_MORE : ERROR_NEW;
	return places[TARGET] ? ERROR_FEWER : ERROR_FIXED;
}

static struct perun_error *collect(struct error_list *list)
{
	static const char *const names[] = { ERRORS_METRIC, OCCURRENCES_METRIC, LEAKED_METRIC };
	struct pending pending[SIDES][ERROR_AMOUNTS];
	for (int side = BASE; side < SIDES; side++)
		for (int i = 0; i < ERROR_AMOUNTS; i++)
			pending[side][i] = pending_of(list, (enum side)side, names[i]);
	SCOPED(tree_walk) walk = { 0 };
	TRY(tree_walk_start(&walk, list->overlay, list->metric));
	/*
	 * A tree of errors is so sparse that a function with a new error can pass for the new name
	 * of one that was mended. Below such a guess, the sides stay apart.
	 */
	uint32_t guess_depth = NONE;
	while (tree_walk_next(&walk)) {
		if (walk.depth <= guess_depth)
			guess_depth =
				walk.function != NONE && (list->overlay->functions.at[walk.function]
								  .reasons &
							  MATCH_BY_NEIGHBOURS)
					? walk.depth
					: NONE;
		size_t first = list->rows.count;
		for (int side = BASE; side < SIDES && list->overlay->profiles[side]; side++) {
			TRY(add_costs(list, walk.at, (enum side)side, pending[side]));
			join_rows(list, first);
			first = guess_depth == NONE ? first : list->rows.count;
		}
	}
	return NULL;
}

static struct perun_error *name_stack(struct error_list *list, struct error_row *row)
{
	const struct overlay *overlay = list->overlay;
	enum side side = error_side(row);
	const struct perun_profile *profile = overlay->profiles[side];
	const struct node *nodes = profile->nodes.at;
	for (uint32_t node = row->context.node[side]; node != PERUN_ROOT; node = nodes[node].parent)
		row->depth++;
	row->first_name = list->names.count;
	TRY(vec_resize(&list->names, row->first_name + row->depth));
	const char **name = list->names.at + list->names.count;
	for (uint32_t node = row->context.node[side]; node != PERUN_ROOT;
	     node = nodes[node].parent) {
		uint32_t function = nodes[node].function;
		const char *was = overlay->functions.at[overlay->pair_of[side][function]].was;
		*--name = side == BASE && was ? was : profile->functions.at[function].name;
	}
	return NULL;
}

struct perun_error *error_list_build(struct error_list *list, const struct overlay *overlay)
{
	*list = (struct error_list){ .overlay = overlay };
	vec_for_each(pair, &overlay->metrics)
		if (!strcmp(pair->of[BASE]->name, ERRORS_METRIC) &&
		    !strcmp(pair->of[BASE]->source, "memcheck") &&
		    !strcmp(pair->of[BASE]->unit, "count"))
			list->metric = pair;
	if (!list->metric)
		return NULL;
	for (int side = BASE; side < SIDES && overlay->profiles[side]; side++)
		list->divisor[side] = metric_divisor(list->metric->of[side]);
	TRY(collect(list));
	size_t kept = 0;
	vec_for_each(row, &list->rows) {
		if (!row->amounts[ERROR_PLACES][error_side(row)])
			continue;
		row->status = status_of(list, row->amounts[ERROR_PLACES]);
		TRY(name_stack(list, row));
		list->counts[row->status]++;
		list->rows.at[kept++] = *row;
	}
	list->rows.count = kept;
	vec_sort(&list->rows, compare_rows);
	return NULL;
}

const struct function *error_function(const struct error_list *list, const struct error_row *row)
{
	const struct perun_profile *profile = list->overlay->profiles[error_side(row)];
	const struct node *node = &profile->nodes.at[row->context.node[error_side(row)]];
	if (is_leak_kind(row->kind) && node->parent != PERUN_ROOT)
		node = &profile->nodes.at[node->parent];
	return &profile->functions.at[node->function];
}
