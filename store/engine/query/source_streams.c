/* The sources whose rows have a time: samples and the entries of snapshots. */
#include "engine/query/source.h"

enum part {
	TIME,
	CPU,
	METRIC,
	VALUE,
	SOURCE_FILE,
	LINE,
	SNAPSHOT,
	KIND,
};

static struct value scaled(const struct source *source, uint32_t metric, int64_t value)
{
	return quotient_value(value, power_of_ten(source->profile->metrics.at[metric].scale));
}

/* The heading of a column that has the values of the metrics for which @occurs is set. */
static struct heading shared_heading(struct source *source, const bool *occurs)
{
	const struct perun_profile *profile = source->profile;
	const char *unit = NULL;
	for (size_t i = 0; i < profile->metrics.count; i++) {
		source->mixes_metrics |= occurs[i] && unit;
		if (occurs[i] && unit && strcmp(unit, profile->metrics.at[i].unit) != 0)
			return NUMBER_HEADING;
		unit = occurs[i] ? profile->metrics.at[i].unit : unit;
	}
	return (struct heading){ DOMAIN_NUMBER, unit };
}

static struct value read_sample(struct source *source, const struct source_column *column,
				size_t row)
{
	const struct perun_profile *profile = source->profile;
	const struct sample *sample = &profile->samples.at[row];
	const struct site *site = &profile->sites.at[sample->site];
	switch (column->argument) {
	case TIME:
		return integer_value(sample->time);
	case CPU:
		return id_value(sample->cpu);
	case METRIC:
		return text_value(profile->metrics.at[sample->metric].label);
	case VALUE:
		return scaled(source, sample->metric, sample->value);
	case LINE:
		return site->line ? integer_value(site->line) : NULL_VALUE;
	default:
		return text_value(site->file ? string_at(&profile->texts, site->file) : NULL);
	}
}

static struct value read_sample_cost(struct source *source, const struct source_column *column,
				     size_t row)
{
	const struct sample *sample = &source->profile->samples.at[row];
	if (source->profile->metrics.at[sample->metric].tally == column->argument)
		return integer_value(1);
	return sample->metric == column->argument ? scaled(source, sample->metric, sample->value)
						  : NULL_VALUE;
}

static struct perun_error *add_sample_columns(struct source *source)
{
	AUTO_FREE bool *occurs = NULL;
	TRY(ALLOCATE(occurs, source->profile->metrics.count));
	vec_for_each(sample, &source->profile->samples)
		occurs[sample->metric] = true;
	const struct source_column columns[] = {
		{ "time", { DOMAIN_NUMBER, "ns", true }, read_sample, TIME },
		{ "cpu", NUMBER_HEADING, read_sample, CPU },
		{ "metric", TEXT_HEADING, read_sample, METRIC },
		{ "value", shared_heading(source, occurs), read_sample, VALUE },
		{ "line_file", TEXT_HEADING, read_sample, SOURCE_FILE, true },
		{ "line", NUMBER_HEADING, read_sample, LINE, true },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	TRY(source_add_thread_columns(source, true));
	TRY(source_add_stack_columns(source, "leaf"));
	return source_add_family(source,
				 (struct source_column){ .read = read_sample_cost,
							 .family = "value",
							 .is_hidden = true },
				 false);
}

static struct perun_error *find_samples(struct source *source)
{
	return source_rows_of_stream(source, &source->profile->samples);
}

const struct source_kind sample_source = {
	.name = "samples",
	.need = NEEDS_STREAMS,
	.has_stacks = true,
	.add_columns = add_sample_columns,
	.find_rows = find_samples,
};

/* A row's key is its snapshot, and below that its entry. */
static const struct snapshot_entry *entry_of(const struct source *source, size_t row)
{
	return &source->profile->snapshot_entries.at[(uint32_t)source->keys.at[row]];
}

static struct value read_entry(struct source *source, const struct source_column *column,
			       size_t row)
{
	uint32_t number = (uint32_t)(source->keys.at[row] >> 32);
	const struct snapshot *snapshot = &source->profile->snapshots.at[number];
	const struct snapshot_entry *entry = entry_of(source, row);
	switch (column->argument) {
	case SNAPSHOT:
		return integer_value(number);
	case TIME:
		return integer_value(snapshot->time);
	case KIND:
		return text_value(snapshot->kind == PERUN_HEAP ? "heap" : "threads");
	case METRIC:
		return text_value(source->profile->metrics.at[entry->metric].label);
	default:
		return scaled(source, entry->metric, entry->value);
	}
}

static struct value read_entry_cost(struct source *source, const struct source_column *column,
				    size_t row)
{
	const struct snapshot_entry *entry = entry_of(source, row);
	return entry->metric == column->argument ? scaled(source, entry->metric, entry->value)
						 : NULL_VALUE;
}

static struct perun_error *add_snapshot_columns(struct source *source)
{
	AUTO_FREE bool *occurs = NULL;
	TRY(ALLOCATE(occurs, source->profile->metrics.count));
	vec_for_each(entry, &source->profile->snapshot_entries)
		occurs[entry->metric] = true;
	struct heading time = { DOMAIN_NUMBER, "ns", true };
	vec_for_each(run, &source->profile->runs)
		if (strcmp(run_clock(run), "ns") != 0)
			time.unit = strcmp(run_clock(run), "bytes") ? "count" : "bytes";
	const struct source_column columns[] = {
		{ "snapshot", NUMBER_HEADING, read_entry, SNAPSHOT },
		{ "time", time, read_entry, TIME },
		{ "kind", TEXT_HEADING, read_entry, KIND },
		{ "metric", TEXT_HEADING, read_entry, METRIC },
		{ "value", shared_heading(source, occurs), read_entry, VALUE },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	TRY(source_add_thread_columns(source, true));
	TRY(source_add_stack_columns(source, "leaf"));
	return source_add_family(source,
				 (struct source_column){ .read = read_entry_cost,
							 .family = "value",
							 .is_hidden = true },
				 false);
}

static struct perun_error *find_entries(struct source *source)
{
	const struct perun_profile *profile = source->profile;
	for (size_t number = 0; number < profile->snapshots.count; number++) {
		const struct snapshot *snapshot = &profile->snapshots.at[number];
		for (uint32_t i = 0; i < snapshot->entry_count; i++, source->rows++) {
			TRY(vec_push(&source->keys,
				     (uint64_t)number << 32 | (snapshot->first_entry + i)));
			TRY(vec_push(&source->nodes, entry_of(source, source->rows)->node));
			TRY(vec_push(&source->threads, entry_of(source, source->rows)->thread));
		}
	}
	return NULL;
}

const struct source_kind snapshot_source = {
	.name = "snapshots",
	.need = NEEDS_STREAMS,
	.has_stacks = true,
	.add_columns = add_snapshot_columns,
	.find_rows = find_entries,
};
