#include "engine/query/query.h"

void perun_query_close(struct perun_query *query)
{
	if (!query)
		return;
	pipeline_free(query->pipeline);
	vec_for_each(opened, &query->opened) {
		overlay_release(&(*opened)->overlay);
		matching_release(&(*opened)->matching);
		perun_profile_free((*opened)->profiles[BASE]);
		perun_profile_free((*opened)->profiles[TARGET]);
		free(*opened);
	}
	vec_release(&query->opened);
	query_host_release(&query->host);
	free(query->row);
	free(query);
}

struct perun_error *perun_query_next(struct perun_query *query, int *has_row)
{
	struct pipeline *pipeline = query->pipeline;
	*has_row = query->next_row < pipeline->rows.count;
	for (size_t i = 0; i < pipeline->columns.count; i++)
		query->row[i] = *has_row ? evaluate(pipeline->columns.at[i].expression,
						    pipeline->rows.at[query->next_row])
					 : NULL_VALUE;
	query->next_row += (size_t)*has_row;
	return pipeline_error(pipeline);
}

size_t perun_query_column_count(const struct perun_query *query)
{
	return query->pipeline->columns.count;
}

const char *perun_query_column_name(const struct perun_query *query, size_t column)
{
	return column < perun_query_column_count(query) ? query->pipeline->columns.at[column].name
							: NULL;
}

const char *perun_query_column_unit(const struct perun_query *query, size_t column)
{
	if (column >= perun_query_column_count(query))
		return NULL;
	const char *unit = query->pipeline->columns.at[column].expression->heading.unit;
	return unit ? unit : "";
}

static struct value value_at(const struct perun_query *query, size_t column)
{
	return column < perun_query_column_count(query) ? query->row[column] : NULL_VALUE;
}

enum perun_type perun_query_type(const struct perun_query *query, size_t column)
{
	return value_at(query, column).type;
}

int64_t perun_query_integer(const struct perun_query *query, size_t column)
{
	struct value value = value_at(query, column);
	if (value.type != PERUN_REAL)
		return value.type == PERUN_TEXT ? 0 : value.integer;
	return value.real >= 0x1p63 ? INT64_MAX : (int64_t)MAX(value.real, -0x1p63);
}

double perun_query_real(const struct perun_query *query, size_t column)
{
	struct value value = value_at(query, column);
	return value.type == PERUN_TEXT ? 0 : value_as_real(value);
}

const char *perun_query_text(const struct perun_query *query, size_t column)
{
	struct value value = value_at(query, column);
	return value.type == PERUN_TEXT ? value.text : NULL;
}

const char *perun_query_warning(const struct perun_query *query, size_t index)
{
	vec_for_each(opened, &query->opened)
		for (int side = BASE; side < SIDES && (*opened)->profiles[side]; side++) {
			size_t count = perun_warning_count((*opened)->profiles[side]);
			if (index < count)
				return perun_warning((*opened)->profiles[side], index);
			index -= count;
		}
	return index < query->host.warnings.count ? query->host.warnings.at[index] : NULL;
}
