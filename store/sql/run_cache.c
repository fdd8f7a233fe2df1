/* Loads runs for a view, and keeps the latest ones. A run never changes, and no id is used twice.
 */
#include "engine/filter.h"
#include "sql/views.h"

enum {
	MOST_KEPT_RUNS = 256,
	MOST_KEPT_ITEMS = 16 << 20, /* nodes and rows, beside those of runs that are being read */
};

static void viewed_run_free(struct viewed_run *run)
{
	for (size_t i = 0; i < MAX_OWN_COLUMNS; i++)
		vec_release(&run->indexes[i]);
	source_release(&run->source);
	perun_profile_free(run->profile);
	free(run->condition);
	free(run);
}
DEFINE_AUTO(viewed_run, viewed_run_free)

void run_cache_release(run_cache *cache)
{
	vec_for_each(run, cache)
		viewed_run_free(*run);
	vec_release(cache);
}

static struct perun_error *load_profile(struct perun_store *store, struct run_request request,
					struct perun_profile **ret)
{
	bool is_whole = request.view->kind->need == NEEDS_STREAMS || request.condition;
	TRY(store_load_run(store, request.id, is_whole ? LOAD_ALL : LOAD_TREE, ret));
	/* A run that has nothing for the view need not have the times or metrics of the condition.
	 */
	if (source_is_missing(request.view->kind, *ret) ||
	    (!request.condition && !profile_has_inlined(*ret)))
		return NULL;
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(filter_add_profile(&(struct filter){ .where = request.condition }, builder, *ret));
	perun_profile_free(TAKE(*ret));
	return builder_finish_copy(TAKE(builder), ret);
}

static struct perun_error *load(struct perun_store *store, struct run_request request,
				struct viewed_run *run)
{
	run->id = request.id;
	if (request.condition)
		TRY(format_string(&run->condition, "%s", request.condition));
	TRY(load_profile(store, request, &run->profile));
	run->source = (struct source){ request.view->kind, run->profile };
	TRY(source_describe(&run->source));
	struct span name;
	for (size_t i = 0; (name = view_column_name(request.view, i)).length; i++)
		vec_for_each(column, &run->source.columns)
			if (!column->family && span_is(name, column->name)) {
				run->columns[i] = column;
				/* The others are prepared when they are first read. */
				column->is_used = !column->prepare;
			}
	return source_fill(&run->source);
}

static void evict(run_cache *cache)
{
	size_t items = 0, kept = 0, first = cache->count;
	for (size_t i = cache->count; i--;) {
		struct viewed_run *run = cache->at[i];
		if (!run->readers)
			items += run->profile->nodes.count + run->source.rows;
		if (!run->readers && (items > MOST_KEPT_ITEMS || ++kept > MOST_KEPT_RUNS))
			viewed_run_free(run);
		else
			cache->at[--first] = run;
	}
	cache->count -= first;
	for (size_t i = 0; i < cache->count; i++)
		cache->at[i] = cache->at[first + i];
}

struct perun_error *run_cache_get(run_cache *cache, struct perun_store *store,
				  struct run_request request, struct viewed_run **ret)
{
	vec_for_each(kept, cache)
		if ((*kept)->id == request.id && !(*kept)->condition == !request.condition &&
		    span_equal(span_of((*kept)->condition), span_of(request.condition))) {
			(*ret = *kept)->readers++;
			*kept = *vec_last(cache);
			*vec_last(cache) = *ret;
			return NULL;
		}
	evict(cache);
	AUTO(viewed_run) *run = NULL;
	TRY(ALLOCATE(run, 1));
	TRY(load(store, request, run));
	TRY(vec_push(cache, run));
	(*ret = TAKE(run))->readers++;
	return NULL;
}

struct perun_error *viewed_read(struct viewed_run *run, struct source_column *column, size_t row,
				struct value *ret)
{
	if (!column->is_used) {
		free(TAKE(column->values));
		TRY(column->prepare(&run->source, column));
		column->is_used = true;
	}
	*ret = column->read(&run->source, column, row);
	return TAKE(run->source.error);
}

struct perun_error *viewed_search(struct viewed_run *run, size_t column, struct value wanted,
				  size_t *first, size_t *end)
{
	__typeof__(run->indexes[0]) *index = &run->indexes[column];
	if (!index->count) {
		SCOPED_VEC __typeof__(*index) rows = { 0 };
		for (size_t row = 0; row < run->source.rows; row++) {
			struct value value;
			TRY(viewed_read(run, run->columns[column], row, &value));
			TRY(vec_push(&rows,
				     (struct keyed){ value_hash(value) + UINT64_C(1), row }));
		}
		TRY(sort_keyed(rows.at, rows.count));
		*index = rows;
		rows.at = NULL;
	}
	uint64_t hash = value_hash(wanted);
	*first = vec_upper_bound(index, key, hash);
	*end = vec_upper_bound(index, key, hash + 1);
	return NULL;
}
