#include "views/amounts.h"
#include "views/cells.h"
#include "views/explanation_view.h"

enum {
	MOST_CALLEES_NAMED = 4
};

struct perun_error *semantic_mark(const struct diffkemp *diffkemp, const char *name, char **ret)
{
	struct semantic_changes changes = diffkemp_find(diffkemp, name);
	if (!changes.count)
		return NULL;
	bool is_own = !changes.at->callee;
	AUTO_FREE char *text = NULL;
	TRY(format_string(&text, is_own ? "changed itself" : "changed"));
	for (size_t i = is_own, named = 0; i < changes.count; i++, named++) {
		AUTO_FREE char *start = TAKE(text);
		if (named == MOST_CALLEES_NAMED)
			return format_string(ret, "%s and %zu more", start, changes.count - i);
		TRY(format_string(&text, "%s%s%s", start,
				  named	   ? ", "
				  : is_own ? ", and through "
					   : " through ",
				  changes.at[i].callee));
	}
	*ret = TAKE(text);
	return NULL;
}

void semantic_json(struct json *json, const struct diffkemp *diffkemp, const char *name)
{
	if (!diffkemp)
		return;
	struct semantic_changes changes = diffkemp_find(diffkemp, name);
	json_open(json, "semantic", '{');
	json_string(json, "status", changes.count ? "changed" : "unknown");
	if (changes.count) {
		json_boolean(json, "itself", !changes.at->callee);
		json_open(json, "callees", '[');
		vec_for_each(change, &changes)
			if (change->callee)
				json_string(json, NULL, change->callee);
		json_close(json, ']');
	}
	json_close(json, '}');
}

size_t semantic_count(const struct diffkemp *diffkemp, const struct overlay *overlay)
{
	size_t count = 0;
	for (uint32_t pair = 0; pair < overlay->functions.count; pair++)
		count += diffkemp_find(diffkemp, overlay_function(overlay, pair)->name).count > 0;
	return count;
}

struct marked {
	const struct view *view;
	function_row_vec rows;
	char *mark; /* of the current row */
};

static void marked_release(struct marked *marked)
{
	vec_release(&marked->rows);
	free(marked->mark);
}

static struct perun_error *fill_marked(void *context, size_t index, struct cell *cell)
{
	struct marked *marked = context;
	const struct overlay *overlay = marked->view->overlay;
	const struct function_row *row = &marked->rows.at[index];
	const char *name = overlay_function(overlay, row->function)->name;
	free(TAKE(marked->mark));
	TRY(semantic_mark(marked->view->diffkemp, name, &marked->mark));
	cell = change_cell(cell, overlay->metrics.at, row->cost[SELF_COST],
			   verdict_style(row->judgement.verdict));
	cell = change_cell(cell, overlay->metrics.at, row->cost[TOTAL_COST], STYLE_PLAIN);
	word_cell(word_cell(cell, name, STYLE_PLAIN), marked->mark, STYLE_PLAIN);
	return NULL;
}

struct perun_error *semantic_print(const struct view *view, const struct terminal *terminal)
{
	static const struct table_column columns[] = { NUMBER("In self", 1),
						       NUMBER("With callees", 0),
						       { "Function", FIT_KEEP_START, 0 },
						       { "DiffKemp", FIT_KEEP_START, 0 } };
	SCOPED(marked) marked = { view };
	TRY(rank_functions(view->overlay, view->overlay->metrics.at, TOTAL_COST, &marked.rows));
	size_t kept = 0;
	vec_for_each(row, &marked.rows)
		if (diffkemp_find(view->diffkemp,
				  overlay_function(view->overlay, row->function)->name)
			    .count)
			marked.rows.at[kept++] = *row;
	if (kept)
		TRY(print_limited(terminal, columns, COUNT_OF(columns), kept, view->limit,
				  fill_marked, &marked));
	print_note(terminal, SEMANTIC_CAVEAT);
	return NULL;
}
