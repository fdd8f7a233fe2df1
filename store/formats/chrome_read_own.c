/* A file that we wrote says what its metric is, and gives each event and cost its whole stack. */
#include "formats/chrome_reader.h"
#include "formats/json_export.h"

static struct perun_error *add_record(struct chrome_reader *reader, struct chrome_record record)
{
	struct span category = reader->builder->profile->texts.strings.at[record.category];
	if (span_is(category, CHROME_PICTURE))
		return NULL;
	struct event event = { .time = record.start,
			       .kind = record.role == RECORD_BEGIN	  ? PERUN_ENTER
				       : record.role == RECORD_END	  ? PERUN_EXIT
				       : span_is(category, CHROME_SWITCH) ? PERUN_SWITCH
									  : PERUN_MARKER };
	if (span_is(category, CHROME_PLAIN) || span_is(category, CHROME_SWITCH))
		record.category = 0;
	TRY(chrome_node(reader, record.frame, &event.node));
	return chrome_add_event(reader, event, &record, &record);
}

static struct perun_error *read_whole(const struct json_value *column, size_t row, int64_t *ret)
{
	struct decimal number;
	if (!json_decimal(json_item(column, row), &number) || number.scale)
		return json_fail(column, "cost %zu is not a whole number; the file is damaged",
				 row);
	*ret = number.digits;
	return NULL;
}

static struct perun_error *add_costs(struct chrome_reader *reader, uint32_t metric,
				     const struct json_value *value)
{
	const struct json_value *weights = json_member(value, "weights");
	const struct json_value *counts = json_member(value, "samples");
	struct chrome_event track;
	struct cost cost;
	uint32_t thread;
	TRY(chrome_open_event(value, &track));
	TRY(chrome_find_thread(reader, &track, &thread));
	TRY(chrome_thread(reader, thread, &cost.thread));
	for (size_t row = 0; row < json_length(track.sf); row++) {
		uint32_t frame = NONE;
		const struct json_value *id = json_item(track.sf, row);
		if (id->type != JSON_INTEGER || id->integer != PERUN_ROOT)
			TRY(chrome_frame(reader, 0, id, &frame));
		TRY(chrome_node(reader, frame, &cost.place));
		TRY(read_whole(weights, row, &cost.value));
		TRY(read_whole(counts, row, &cost.samples));
		TRY(builder_cost(reader->builder, metric, cost));
	}
	return NULL;
}

static struct perun_error *read_run(struct perun_builder *builder, const struct json_value *own)
{
	const struct json_value *losses = json_member(own, "losses");
	for (size_t i = 0; i < json_length(losses); i++) {
		const struct json_value *loss = json_item(losses, i);
		const struct json_value *count = json_member(loss, "count");
		TRY(builder_loss(builder, json_text(json_member(loss, "kind")).at,
				 count->type == JSON_INTEGER ? MAX(count->integer, 0) : 0, "%s",
				 json_text(json_member(loss, "message")).at));
	}
	TRY(builder_fact(builder, RUN_PROGRAM, json_text(json_member(own, "program"))));
	return builder_fact(builder, RUN_COMMAND, json_text(json_member(own, "command")));
}

struct perun_error *chrome_finish_own(struct chrome_reader *reader, const struct json_value *own)
{
	struct perun_builder *builder = reader->builder;
	struct metric kind = json_metric(own);
	const struct json_value *scale = json_member(own, "decimals");
	const struct json_value *costs = json_member(own, "costs");
	if (scale->type != JSON_INTEGER || (uint64_t)scale->integer > MAX_SCALE)
		return json_fail(own, "'decimals' is not from 0 to %d; the file is damaged",
				 MAX_SCALE);
	uint32_t metric;
	TRY(builder_metric(builder, &kind, &metric));
	builder_rescale(builder, metric, (int)scale->integer);
	if (json_flag(own, "tallied"))
		TRY(builder_tally(builder, metric));
	if (json_flag(own, "estimated"))
		TRY(profile_mark_estimated(builder->profile, kind.source));
	TRY(read_run(builder, own));

	vec_for_each(record, &reader->records)
		TRY(add_record(reader, *record));
	for (size_t i = 0; i < json_length(costs); i++)
		TRY(add_costs(reader, metric, json_item(costs, i)));
	return chrome_add_profiles(reader, metric);
}
