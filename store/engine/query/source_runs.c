/* The runs of a profile, with their facts, labels and totals. */
#include "engine/query/source.h"

enum part {
	ID = RUN_FACTS,
	NAME,
	DATE,
	DIRTY,
	FAILED,
	EXIT_STATUS,
	DURATION,
};

static struct value read_run(struct source *source, const struct source_column *column, size_t row)
{
	const struct run *run = &source->profile->runs.at[row];
	switch (column->argument) {
	case ID:
		return run->id ? integer_value(run->id) : NULL_VALUE;
	case NAME:
		return text_value(run->id ? run->name : NULL);
	case DATE:
		return integer_value(run->date);
	case DIRTY:
		return boolean_value(run->dirty);
	case FAILED:
		return boolean_value(run->failed);
	case EXIT_STATUS:
		return id_value(run->exit_status);
	case DURATION:
		return run->timed ? integer_value(run->duration) : NULL_VALUE;
	default:
		return text_value(*run->facts[column->argument] ? run->facts[column->argument]
								: NULL);
	}
}

static struct value read_label(struct source *source, const struct source_column *column,
			       size_t row)
{
	const char *value = run_label(&source->profile->runs.at[row], column->alias);
	return value ? text_value(value) : NULL_VALUE;
}

/* Two values for each run: its total, and whether it has the metric. */
static struct perun_error *add_up(struct source *source, struct source_column *column)
{
	const struct metric *metric = &source->profile->metrics.at[column->argument];
	TRY(ALLOCATE(column->values, 2 * source->rows));
	vec_for_each(cost, &metric->costs) {
		int64_t *sum = &column->values[2 * source->profile->threads.at[cost->thread].run];
		sum[0] += cost->value;
		sum[1] = true;
	}
	return NULL;
}

static struct value read_total(struct source *source, const struct source_column *column,
			       size_t row)
{
	const struct metric *metric = &source->profile->metrics.at[column->argument];
	return column->values[2 * row + 1] || metric->runs == source->rows
		       ? quotient_value(column->values[2 * row], power_of_ten(metric->scale))
		       : NULL_VALUE;
}

static struct perun_error *add_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "run", NUMBER_HEADING, read_run, ID, .alias = "id" },
		{ "name", TEXT_HEADING, read_run, NAME },
		{ "date", NUMBER_HEADING, read_run, DATE },
		{ "exit_status", NUMBER_HEADING, read_run, EXIT_STATUS },
		{ "duration", { DOMAIN_NUMBER, "ns" }, read_run, DURATION },
		{ "failed", BOOLEAN_HEADING, read_run, FAILED, true },
		{ "dirty", BOOLEAN_HEADING, read_run, DIRTY, true },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	for (uint32_t fact = 0; fact < RUN_FACTS; fact++)
		TRY(source_add(source,
			       &(struct source_column){ run_fact_names[fact], TEXT_HEADING,
							read_run, fact, fact > RUN_COMMAND },
			       1));
	TRY(source_add_family(
		source,
		(struct source_column){ .read = read_total, .family = "total", .prepare = add_up },
		false));
	vec_for_each(run, &source->profile->runs)
		vec_for_each(label, &run->labels) {
			struct source_column column = { .heading = TEXT_HEADING,
							.read = read_label,
							.alias = label->key };
			size_t known = source->strings.strings.count;
			TRY(string_format(&source->strings, &column.name, "label.%s", label->key));
			if (source->strings.strings.count > known)
				TRY(source_add(source, &column, 1));
		}
	return NULL;
}

static struct perun_error *find_runs(struct source *source)
{
	source->rows = source->profile->runs.count;
	return NULL;
}

const struct source_kind run_source = {
	.name = "runs",
	.need = NEEDS_TREE,
	.add_columns = add_columns,
	.find_rows = find_runs,
};
