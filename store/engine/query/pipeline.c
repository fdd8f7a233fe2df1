#include "engine/query/pipeline.h"

/* NOLINTBEGIN(misc-no-recursion): joins nest, up to the parser's limit */

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	vec_for_each(stage, &pipeline->stages) {
		vec_release(&(*stage)->keys);
		vec_release(&(*stage)->aggregates);
		vec_release(&(*stage)->left_rows);
		vec_release(&(*stage)->right_rows);
		pipeline_free((*stage)->other);
		free(*stage);
	}
	vec_for_each(expression, &pipeline->expressions)
		expression_free(*expression);
	vec_release(&pipeline->stages);
	vec_release(&pipeline->expressions);
	vec_release(&pipeline->columns);
	vec_release(&pipeline->rows);
	source_release(&pipeline->source);
	free(pipeline);
}

struct perun_error *pipeline_error(struct pipeline *pipeline)
{
	vec_for_each(stage, &pipeline->stages)
		if ((*stage)->other)
			TRY(pipeline_error((*stage)->other));
	return TAKE(pipeline->source.error);
}

static struct perun_error *number_rows(id_vec *rows, size_t count)
{
	if (count >= NONE)
		return fail("a query can have up to 2^32 rows");
	TRY(vec_resize(rows, count));
	for (uint32_t i = 0; i < count; i++)
		rows->at[i] = i;
	return NULL;
}

static void keep_where(id_vec *rows, const struct expression *condition)
{
	size_t kept = 0;
	vec_for_each(row, rows)
		if (value_is_true(evaluate(condition, *row)))
			rows->at[kept++] = *row;
	rows->count = kept;
}

static void skip_rows(id_vec *rows, size_t count)
{
	count = MIN(count, rows->count);
	rows->count -= count;
	for (size_t i = 0; i < rows->count; i++)
		rows->at[i] = rows->at[i + count];
}

static void read_keys(const struct stage *stage, bool of_partner, uint32_t row, struct value *tuple)
{
	for (size_t i = 0; i < stage->keys.count; i++)
		tuple[i] = evaluate(
			of_partner ? stage->keys.at[i].partner : stage->keys.at[i].expression, row);
}

/* Give each row of @pipeline the number of its keys in @set. The caller frees the numbers. */
static struct perun_error *classify(struct pipeline *pipeline, const struct stage *stage,
				    struct tuple_set *set, uint32_t **ret)
{
	AUTO_FREE struct value *tuple = NULL;
	set->width = stage->keys.count;
	TRY(ALLOCATE(tuple, set->width));
	TRY(ALLOCATE(*ret, pipeline->rows.count));
	for (size_t i = 0; i < pipeline->rows.count; i++) {
		read_keys(stage, pipeline == stage->other, pipeline->rows.at[i], tuple);
		TRY(tuple_set_add(set, tuple, &pipeline->source.strings, &(*ret)[i]));
	}
	return NULL;
}

static struct perun_error *keep_distinct(struct pipeline *pipeline, const struct stage *stage)
{
	SCOPED(tuple_set) set = { 0 };
	AUTO_FREE uint32_t *classes = NULL;
	TRY(classify(pipeline, stage, &set, &classes));
	size_t kept = 0;
	for (size_t i = 0; i < pipeline->rows.count; i++)
		if (classes[i] == kept)
			pipeline->rows.at[kept++] = pipeline->rows.at[i];
	pipeline->rows.count = kept;
	return NULL;
}

static struct perun_error *group_rows(struct pipeline *pipeline, const struct stage *stage)
{
	SCOPED(tuple_set) set = { 0 };
	AUTO_FREE uint32_t *groups = NULL;
	TRY(classify(pipeline, stage, &set, &groups));
	for (size_t i = 0; i < set.values.count; i++)
		TRY(vec_push(&stage->keys.at[i % set.width].partner->stored, set.values.at[i]));
	vec_for_each(aggregate, &stage->aggregates)
		TRY(run_aggregate(aggregate, &pipeline->rows, groups, set.count));
	return number_rows(&pipeline->rows, set.count);
}

/* The other side's rows by their keys. */
struct join_index {
	struct tuple_set keys;
	uint32_t *first, *count; /* by key; the first is 1 plus a position among the rows */
	uint32_t *next;		 /* by position, likewise */
};

static void join_index_release(struct join_index *index)
{
	tuple_set_release(&index->keys);
	free(index->first);
	free(index->count);
	free(index->next);
}

static struct perun_error *index_other(const struct stage *stage, struct join_index *index)
{
	TRY(pipeline_run(stage->other));
	TRY(classify(stage->other, stage, &index->keys, &index->next));
	TRY(ALLOCATE(index->first, index->keys.count));
	TRY(ALLOCATE(index->count, index->keys.count));
	for (uint32_t i = (uint32_t)stage->other->rows.count; i--;) {
		uint32_t key = index->next[i];
		index->next[i] = index->first[key];
		index->first[key] = i + 1;
		index->count[key]++;
	}
	return NULL;
}

static struct perun_error *join_rows(struct pipeline *pipeline, struct stage *stage)
{
	SCOPED(join_index) index = { 0 };
	AUTO_FREE struct value *tuple = NULL;
	AUTO_FREE uint32_t *keys = NULL;
	TRY(index_other(stage, &index));
	TRY(ALLOCATE(tuple, stage->keys.count));
	TRY(ALLOCATE(keys, pipeline->rows.count));
	size_t count = 0;
	for (size_t i = 0; i < pipeline->rows.count; i++) {
		read_keys(stage, false, pipeline->rows.at[i], tuple);
		keys[i] = tuple_set_find(&index.keys, tuple);
		count += keys[i] == NONE ? 1 : index.count[keys[i]];
	}
	stage->repeats_rows = count > pipeline->rows.count;
	if (count > MAX(MAX_JOINED_ROWS, pipeline->rows.count))
		return fail("the join gives %zu rows, and the limit is %d; join on more columns",
			    count, MAX_JOINED_ROWS);
	for (size_t i = 0; i < pipeline->rows.count; i++) {
		uint32_t at = keys[i] == NONE ? 0 : index.first[keys[i]];
		do {
			TRY(vec_push(&stage->left_rows, pipeline->rows.at[i]));
			TRY(vec_push(&stage->right_rows,
				     at ? stage->other->rows.at[at - 1] : NONE));
		} while (at && (at = index.next[at - 1]));
	}
	return number_rows(&pipeline->rows, count);
}

static struct perun_error *run_stage(struct pipeline *pipeline, struct stage *stage)
{
	id_vec *rows = &pipeline->rows;
	for (size_t i = 0; stage->kind != STAGE_GROUP && i < stage->aggregates.count; i++)
		TRY(run_aggregate(&stage->aggregates.at[i], rows, NULL, 1));
	switch (stage->kind) {
	case STAGE_AGGREGATE:
		break;
	case STAGE_ONE_ROW:
		return number_rows(rows, 1);
	case STAGE_WHERE:
		keep_where(rows, stage->keys.at->expression);
		break;
	case STAGE_SORT:
		for (size_t i = stage->keys.count; i--;)
			TRY(sort_rows(rows, &stage->keys.at[i]));
		break;
	case STAGE_TAKE:
		rows->count = MIN(rows->count, stage->count);
		break;
	case STAGE_SKIP:
		skip_rows(rows, stage->count);
		break;
	case STAGE_DISTINCT:
		return keep_distinct(pipeline, stage);
	case STAGE_GROUP:
		return group_rows(pipeline, stage);
	case STAGE_JOIN:
		return join_rows(pipeline, stage);
	}
	return NULL;
}

struct perun_error *pipeline_run(struct pipeline *pipeline)
{
	TRY(source_fill(&pipeline->source));
	TRY(number_rows(&pipeline->rows, pipeline->source.rows));
	vec_for_each(stage, &pipeline->stages)
		TRY(run_stage(pipeline, *stage));
	return pipeline_error(pipeline);
}

/* NOLINTEND(misc-no-recursion) */
