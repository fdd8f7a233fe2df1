/* From metrics and runs to pprof's sample types and comments. */
#include <stdarg.h>

#include "formats/pprof_writer.h"
#include "model/noise.h"

PRINTF(2, 3)
static struct perun_error *put_comment(struct pprof_writer *writer, const char *format, ...)
{
	const char *text;
	size_t known = writer->strings.strings.count;
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(&writer->strings, &text, format, arguments);
	va_end(arguments);
	/* Runs may say the same. */
	if (error || writer->strings.strings.count == known)
		return error;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_comments_text = 1;
	part.comments_text = &(uint64_t){ known };
	return pprof_put(writer, &part);
}

static struct perun_error *describe_runs(struct pprof_writer *writer)
{
	const struct run *newest = vec_last(&writer->profile->runs);
	for (int fact = RUN_COMMAND; fact < RUN_COMMIT; fact++)
		if (*newest->facts[fact])
			TRY(put_comment(writer, PPROF_FACT_NOTE "%s %s", run_fact_names[fact],
					newest->facts[fact]));
	vec_for_each(run, &writer->profile->runs) {
		vec_for_each(label, &run->labels)
			TRY(strcmp(label->key, PPROF_COMMENT_LABEL)
				    ? put_comment(writer, PPROF_LABEL_NOTE "%s=%s", label->key,
						  label->value)
				    : put_comment(writer, "%s", label->value));
		vec_for_each(loss, &run->losses)
			TRY(put_comment(writer, "Warning: %s", loss->message));
	}
	return NULL;
}

static struct perun_error *describe_metric(struct pprof_writer *writer, const struct metric *metric,
					   int64_t divisor)
{
	if (metric->runs > 1)
		TRY(put_comment(writer, "Mean of %" PRIu32 " runs", metric->runs));
	if (metric_is_estimated(writer->profile, metric))
		TRY(put_comment(writer, "Warning: the stacks are estimated from call edges"));
	uint64_t period = metric->samples
				  ? magnitude_of(metric->total) / (uint64_t)metric->samples /
					    (uint64_t)(divisor / metric->runs)
				  : 0;
	bool is_word = *metric->source && !strpbrk(metric->source, " \t");
	return put_comment(writer, PPROF_METRIC_NOTE "%s %s %s %" PRIu64 " %s %s",
			   noise_names[metric->noise],
			   metric->combination == COMBINE_PEAK ? "peak" : "sum",
			   metric->higher_is_better ? "higher" : "lower", period,
			   is_word ? metric->source : "pprof", metric->label);
}

static struct perun_error *name_type(struct pprof_writer *writer,
				     const struct pprof_written_column *column, Pprof__Type *type)
{
	const char *name = column->metric->label, *unit = column->metric->unit;
	if (!strcmp(unit, "ns"))
		unit = "nanoseconds";
	else if (!strcmp(unit, "samples") && !strcmp(name, "samples"))
		unit = "count";
	AUTO_FREE char *part = NULL;
	if (column->scale)
		TRY(format_string(&part, "%s/%" PRId64, unit, power_of_ten(column->scale)));
	TRY(pprof_text(writer, span_of(name), &type->name_text));
	return pprof_text(writer, span_of(part ? part : unit), &type->unit_text);
}

struct perun_error *pprof_write_header(struct pprof_writer *writer, const pprof_column_vec *columns)
{
	Pprof__Type type = PPROF__TYPE__INIT, *one = &type;
	vec_for_each(column, columns) {
		Pprof__Profile part = PPROF__PROFILE__INIT;
		part.n_types = 1;
		part.types = &one;
		TRY(name_type(writer, column, &type));
		TRY(pprof_put(writer, &part));
	}
	const struct run *newest = vec_last(&writer->profile->runs);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.default_type_text = type.name_text;
	/* pprof compares only profiles that agree in this. */
	part.period_type = &type;
	part.duration_ns = newest->duration;
	if (__builtin_mul_overflow(newest->date, 1000000000, &part.start_ns))
		part.start_ns = 0;
	TRY(pprof_put(writer, &part));
	vec_for_each(column, columns)
		TRY(describe_metric(writer, column->metric, column->divisor));
	return describe_runs(writer);
}
