/* Sorts trace events by their phase, and keeps those that become events of ours as records. */
#include "formats/chrome_reader.h"
#include "model/event_fields.h"

/* An id as text, which may be in @buffer. */
static const char *spell(const struct json_value *id, struct number_text *buffer)
{
	if (id->type != JSON_INTEGER)
		return id->type == JSON_STRING || id->type == JSON_NUMBER ? id->text : "";
	*buffer = quotient_format(id->integer, 1);
	return buffer->text;
}

/* Async events belong together by category, scope and id; the old kind also by name. */
static struct perun_error *join_async_track(struct chrome_reader *reader,
					    const struct chrome_event *event, bool by_name,
					    struct chrome_record *record)
{
	const struct json_value *local = json_member(event->id2, "local");
	const struct json_value *global = json_member(event->id2, "global");
	bool is_local = local->type != JSON_NULL;
	struct number_text buffers[2];
	const char *id = spell(is_local			   ? local
			       : global->type != JSON_NULL ? global
							   : event->id,
			       &buffers[0]);
	const char *process = is_local ? spell(event->pid, &buffers[1]) : "";
	const char *scope = json_text(event->scope).at;
	AUTO_FREE char *text = NULL;
	TRY(format_string(&text, "%s%s%s%s%s", process, *process ? ":" : "", scope,
			  *scope ? ":" : "", *id ? id : "0"));
	TRY(builder_text(reader->builder, span_of(text), &record->async_id));

	char key[40];
	snprintf(key, sizeof(key), "%x %x %x", record->async_id, record->category,
		 by_name ? record->name : NONE);
	TRY(string_id(&reader->async_tracks, span_of(key), &record->track));
	record->track |= ASYNC_TRACK;
	return NULL;
}

/* Each id has a counter of its own. */
static struct perun_error *mark_counter(struct chrome_reader *reader,
					const struct chrome_event *event,
					struct chrome_record *record)
{
	struct field mark = { .value = 1, .type = FIELD_SIGNED };
	TRY(builder_text(reader->builder, span_of(CHROME_COUNTER), &mark.key));
	TRY(vec_push(&reader->fields, mark));
	if (event->id->type == JSON_NULL)
		return NULL;
	struct number_text buffer;
	AUTO_FREE char *name = NULL;
	TRY(format_string(&name, "%s[%s]", json_text(event->name).at, spell(event->id, &buffer)));
	return builder_text(reader->builder, span_of(name), &record->name);
}

/* One without a duration was still running when the trace ended. */
static struct perun_error *read_duration(struct chrome_reader *reader,
					 const struct chrome_event *event,
					 struct chrome_record *record)
{
	const struct json_value *value = event->dur->type == JSON_NULL ? event->tdur : event->dur;
	int64_t duration = -1;
	if (value->type != JSON_NULL)
		TRY(chrome_time(value, &duration));
	if (duration < 0)
		return NULL;
	record->has_end = true;
	record->end = record->start + duration;
	if (record->end > CHROME_MAX_TIME)
		return json_fail(value,
				 "a slice ends past 2^62 ns; check the program that wrote it");

	struct chrome_thread *thread = &reader->threads.at[record->thread];
	thread->parents_last +=
		record->start < thread->last_start && record->end >= thread->last_end;
	thread->parents_last -=
		record->start > thread->last_start && record->end < thread->last_end;
	thread->last_start = record->start;
	thread->last_end = record->end;
	return NULL;
}

static struct perun_error *add_record(struct chrome_reader *reader,
				      const struct chrome_event *event, char phase,
				      enum chrome_role role)
{
	struct chrome_record record = { .first_field = (uint32_t)reader->fields.count,
					.partner = NONE,
					.cpu = chrome_cpu(event),
					.role = role };
	if (reader->records.count == INT32_MAX)
		return json_fail(event->whole, "more than %d events; record a shorter trace",
				 INT32_MAX);
	TRY(chrome_time(event->ts, &record.start));
	TRY(chrome_find_thread(reader, event, &record.thread));
	TRY(builder_text(reader->builder, json_text(event->name), &record.name));
	TRY(builder_text(reader->builder, json_text(event->cat), &record.category));
	TRY(chrome_event_frame(reader, event, &record.frame));
	record.end = record.start;
	record.track = record.thread;
	if (phase == 'X')
		TRY(read_duration(reader, event, &record));
	else if (phase == 'C')
		TRY(mark_counter(reader, event, &record));
	else if (strchr("benSFTp", phase))
		TRY(join_async_track(reader, event, !strchr("ben", phase), &record));
	TRY(chrome_read_arguments(reader, event->args));
	record.field_count = (uint32_t)reader->fields.count - record.first_field;
	reader->last_time = MAX(reader->last_time, record.end);
	return vec_push(&reader->records, record);
}

static struct perun_error *read_instant(struct chrome_reader *reader,
					const struct chrome_event *event)
{
	if (!span_is(json_text(event->name), "CpuProfile"))
		return add_record(reader, event, 'i', RECORD_POINT);
	const struct json_value *profile =
		json_member(json_member(event->args, "data"), "cpuProfile");
	if (profile->type != JSON_OBJECT)
		return add_record(reader, event, 'i', RECORD_POINT);
	uint32_t thread;
	TRY(chrome_find_thread(reader, event, &thread));
	return chrome_read_cpu_profile(reader, thread, profile);
}

static struct perun_error *read_sample(struct chrome_reader *reader,
				       const struct chrome_event *event)
{
	struct span name = json_text(event->name);
	if (span_is(name, "Profile") || span_is(name, "ProfileChunk"))
		return chrome_read_chunk(reader, event);
	struct chrome_hit hit = { .count = 1 };
	TRY(chrome_event_frame(reader, event, &hit.frame));
	if (hit.frame == NONE)
		return read_instant(reader, event);
	TRY(chrome_time(event->ts, &hit.time));
	TRY(chrome_find_thread(reader, event, &hit.thread));
	return vec_push(&reader->stacked, hit);
}

/* clang -ftime-trace adds a made-up thread with one slice for the sum of each name. */
static bool is_clang_total(const struct chrome_event *event)
{
	return span_starts(json_text(event->name), "Total ") &&
	       json_member(event->args, "avg ms")->type != JSON_NULL;
}

static struct perun_error *skip(struct chrome_reader *reader, enum chrome_loss loss)
{
	reader->losses[loss]++;
	return NULL;
}

struct perun_error *chrome_read_event(void *context, const struct json_value *value)
{
	struct chrome_reader *reader = context;
	struct chrome_event event;
	TRY(chrome_open_event(value, &event));
	/* Writers end their list with an empty object, to use up the last comma. */
	if (!value->count)
		return NULL;
	struct span phase = json_text(event.ph);
	if (span_is(phase, "M"))
		return chrome_read_metadata(reader, &event);
	if (phase.length != 1 || event.ts->type == JSON_NULL)
		return skip(reader, LOSS_INCOMPLETE);
	switch (*phase.at) {
	case 'X':
		return is_clang_total(&event) ? skip(reader, LOSS_TOTALS)
					      : add_record(reader, &event, 'X', RECORD_COMPLETE);
	case 'B':
	case 'b':
	case 'S':
		return add_record(reader, &event, *phase.at, RECORD_BEGIN);
	case 'E':
	case 'e':
	case 'F':
		return add_record(reader, &event, *phase.at, RECORD_END);
	case 'C':
	case 'n':
	case 'T':
	case 'p':
		return add_record(reader, &event, *phase.at, RECORD_POINT);
	case 'I':
	case 'i':
	case 'R':
		return read_instant(reader, &event);
	case 'P':
		return read_sample(reader, &event);
	case 's':
	case 't':
	case 'f':
		return skip(reader, LOSS_FLOWS);
	case 'N':
	case 'O':
	case 'D':
		return skip(reader, LOSS_OBJECTS);
	default:
		return skip(reader, LOSS_OTHER_PHASES);
	}
}

struct perun_error *chrome_add_event(struct chrome_reader *reader, struct event event,
				     const struct chrome_record *owner,
				     const struct chrome_record *source)
{
	struct perun_builder *builder = reader->builder;
	const struct chrome_record *place = source ? source : owner;
	event.name = owner->name;
	event.cpu = place->cpu;
	TRY(chrome_thread(reader, place->thread, &event.thread));
	TRY(builder_event(builder, event));
	if (owner->category)
		TRY(builder_named_field(builder, CATEGORY_FIELD, FIELD_TEXT, owner->category));
	if (owner->async_id)
		TRY(builder_named_field(builder, ASYNC_ID_FIELD, FIELD_TEXT, owner->async_id));
	for (uint32_t i = 0; source && i < source->field_count; i++)
		TRY(builder_field(builder, reader->fields.at[source->first_field + i]));
	return NULL;
}
