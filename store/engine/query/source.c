#include "engine/query/source.h"

bool source_is_missing(const struct source_kind *kind, const struct perun_profile *profile)
{
	return (kind == &line_source && profile->sites.count == 1) ||
	       (kind == &sample_source && !profile->samples.count) ||
	       (kind == &event_source && !profile->events.count) ||
	       (kind == &snapshot_source && !profile->snapshots.count);
}

struct perun_error *source_fill(struct source *source)
{
	TRY(source->kind->find_rows(source));
	vec_for_each(column, &source->columns)
		if (column->is_used && column->prepare)
			TRY(column->prepare(source, column));
	return NULL;
}

void source_release(struct source *source)
{
	vec_for_each(column, &source->columns)
		free(column->values);
	vec_release(&source->columns);
	vec_release(&source->nodes);
	vec_release(&source->threads);
	vec_release(&source->keys);
	vec_release(&source->like_threads);
	vec_release(&source->function_rows);
	vec_release(&source->traces);
	string_pool_release(&source->strings);
	vec_release(&source->stack_text);
	free(source->field_text);
	perun_error_free(source->error);
}

struct perun_error *source_add(struct source *source, const struct source_column *columns,
			       size_t count)
{
	return vec_append(&source->columns, columns, count);
}

struct perun_error *source_add_family(struct source *source, struct source_column model,
				      bool is_prefixed)
{
	for (uint32_t i = 0; i < source->profile->metrics.count; i++) {
		const struct metric *metric = &source->profile->metrics.at[i];
		struct source_column column = model;
		const char *prefixed;
		TRY(string_format(&source->strings, &prefixed, "%s.%s",
				  strcmp(model.family, "total") ? "self" : "total", metric->label));
		column.name = is_prefixed ? prefixed : metric->label;
		column.alias = !is_prefixed		      ? prefixed
			       : strcmp(model.family, "self") ? NULL
							      : metric->label;
		column.heading = (struct heading){ DOMAIN_NUMBER, metric->unit };
		column.argument = i;
		TRY(vec_push(&source->columns, column));
	}
	return NULL;
}

struct value read_mean(struct source *source, const struct source_column *column, size_t row)
{
	const struct metric *metric = &source->profile->metrics.at[column->argument];
	return quotient_value(column->values[row], source->is_by_run ? power_of_ten(metric->scale)
								     : metric_divisor(metric));
}

bool source_check(struct source *source, struct perun_error *error)
{
	if (source->error)
		perun_error_free(error);
	else
		source->error = error;
	return !error;
}
