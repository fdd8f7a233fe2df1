/* Gecko's samples and their weights. */
#include "formats/gecko_reader.h"

/* How the rows of one table count. */
struct weighing {
	struct gecko_column values; /* if there is none, each row counts 1 */
	uint32_t metric;
	bool in_milliseconds;
};

struct perun_error *gecko_read_own_metric(struct gecko_reader *reader)
{
	const struct json_value *own = reader->own;
	struct metric kind = json_metric(own);
	reader->timed = !*kind.name || json_flag(own, "timed");
	if (!*kind.name)
		return NULL;
	reader->own_column = span_is(json_text(json_member(own, "column")), "threadCPUDelta")
				     ? "threadCPUDelta"
				     : "weight";
	return builder_metric(reader->builder, &kind, &reader->own_metric);
}

static struct perun_error *choose_weighing(struct gecko_reader *reader,
					   const struct gecko_table *table, struct weighing *ret)
{
	const struct json_value *type_value = json_member(table->value, "weightType");
	struct span type = json_text(type_value);
	/* The profiler may add weights to a file of ours, as when it compares two. */
	bool has_weights = gecko_column(table, "weight").values->type != JSON_NULL;
	bool is_own = reader->own_column && has_weights == !strcmp(reader->own_column, "weight");
	const char *column = is_own ? reader->own_column : "weight";
	ret->in_milliseconds = span_is(type, "tracing-ms");
	ret->values = gecko_column(table, column);
	if (has_weights || is_own)
		TRY(gecko_whole_column(table, column, &ret->values));
	ret->metric = reader->own_metric;
	if (is_own)
		return NULL;

	struct metric kind = {
		.source = "gecko", .name = "weight", .unit = "samples", .noise = PERUN_SAMPLED
	};
	if (ret->in_milliseconds) {
		kind.name = "time";
		kind.unit = "ns";
		kind.noise = PERUN_TIMED;
	} else if (span_is(type, "bytes")) {
		kind.name = kind.unit = "bytes";
		kind.noise = PERUN_EXACT;
	} else if (type.length && !span_is(type, "samples")) {
		return json_fail(type_value, "weights in '%.*s' are unknown; try a newer Perun",
				 SPAN_EXCERPT(type));
	}
	return builder_metric(reader->builder, &kind, &ret->metric);
}

static struct perun_error *read_weight(const struct weighing *weighing, size_t row,
				       struct gecko_sample *ret)
{
	enum {
		MS_DIGITS = 6
	};
	struct decimal weight = { .digits = 1 };
	int shift = weighing->in_milliseconds ? MS_DIGITS : 0;
	if ((gecko_has(&weighing->values) &&
	     !json_decimal(gecko_cell(&weighing->values, row), &weight)) ||
	    !decimal_rescale(&weight, MAX(weight.scale, shift)))
		return gecko_bad_cell(&weighing->values, row, "a number below 2^63");
	ret->sample.value = weight.digits;
	ret->scale = weight.scale - shift;
	ret->rounded = weight.rounded;
	return NULL;
}

struct perun_error *gecko_read_samples(const struct gecko_thread *thread)
{
	const struct gecko_process *process = thread->stacks->process;
	struct gecko_reader *reader = process->reader;
	struct gecko_table table;
	TRY(gecko_table(thread->value, "samples", &table));
	if (table.value->type == JSON_NULL)
		return json_fail(thread->value,
				 "a thread has no table of samples; the file is damaged");

	struct gecko_column stacks, times;
	bool by_deltas = gecko_column(&table, "timeDeltas").values->type != JSON_NULL;
	TRY(gecko_whole_column(&table, "stack", &stacks));
	TRY(gecko_whole_column(&table, by_deltas ? "timeDeltas" : "time", &times));
	if (!table.length)
		return NULL;
	struct weighing weighing;
	TRY(choose_weighing(reader, &table, &weighing));

	int64_t time = process->time_offset;
	for (size_t row = 0; row < table.length; row++) {
		struct gecko_sample next = { .sample = { .metric = (uint16_t)weighing.metric,
							 .cpu = -1 } };
		uint32_t stack;
		time = by_deltas ? time : process->time_offset;
		TRY(gecko_add_time(&times, row, &time));
		TRY(gecko_optional_index(&stacks, row, thread->stacks->count, &stack));
		TRY(gecko_node(thread->stacks, stack, &next.sample.node));
		TRY(read_weight(&weighing, row, &next));
		next.sample.time = time;
		next.sample.thread = gecko_thread_at(thread, time);
		TRY(vec_push(&reader->samples, next));
	}
	return NULL;
}

/* Keep as many decimals as the weights have, and their total has room for. */
static void choose_scale(struct gecko_reader *reader, uint32_t metric)
{
	int scale = 0;
	double total = 0;
	vec_for_each(waiting, &reader->samples) {
		if (waiting->sample.metric != metric)
			continue;
		scale = MAX(scale, waiting->scale);
		total += (double)magnitude_of(waiting->sample.value) /
			 (double)power_of_ten(waiting->scale);
	}
	while (scale && total * (double)power_of_ten(scale) > 0x1p62)
		scale--;
	builder_rescale(reader->builder, metric, scale);
}

/* Where each sample weighs 1, the weight is just the number of samples. */
static bool has_only_plain_samples(const struct gecko_reader *reader)
{
	const struct perun_profile *profile = reader->builder->profile;
	if (reader->own_column || profile->metrics.count != 1 ||
	    strcmp(profile->metrics.at->name, "weight") != 0)
		return false;
	vec_for_each(waiting, &reader->samples)
		if (waiting->sample.value != 1 || waiting->scale)
			return false;
	return true;
}

struct perun_error *gecko_finish_samples(struct gecko_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	struct perun_profile *profile = builder->profile;
	uint32_t count = (uint32_t)profile->metrics.count, only;
	if (!count)
		return perun_builder_metric(builder, "samples", "samples", PERUN_SAMPLED, &only);
	if (has_only_plain_samples(reader))
		TRY(profile_keep(profile, span_of("samples"), &profile->metrics.at->name));
	for (uint32_t metric = 0; metric < count; metric++) {
		choose_scale(reader, metric);
		if (strcmp(profile->metrics.at[metric].name, "samples") != 0)
			TRY(builder_tally(builder, metric));
	}
	uint64_t rounded = 0;
	vec_for_each(waiting, &reader->samples) {
		struct sample *sample = &waiting->sample;
		struct decimal weight = { sample->value, waiting->scale, waiting->rounded };
		decimal_rescale(&weight, profile->metrics.at[sample->metric].scale);
		rounded += weight.rounded;
		sample->value = weight.digits;
		TRY(builder_sample(builder, sample, reader->timed));
	}
	return builder_loss(builder, "rounded", rounded,
			    "%" PRIu64 " weights had too many decimals, and were rounded", rounded);
}
