/* Events and renames as Gecko markers. Events whose fields are alike share a schema. */
#include "base/escape.h"
#include "base/files.h"
#include "formats/gecko_writer.h"
#include "model/event_fields.h"

#define DISPLAY "\"display\":[\"marker-chart\",\"marker-table\"]"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const struct field *field_of(const struct perun_profile *profile, const struct event *event,
				    uint32_t index)
{
	return &profile->fields.at[event->first_field + index];
}

static struct span key_of(const struct perun_profile *profile, const struct field *field)
{
	return profile->texts.strings.at[field->key];
}

/* What to put after a key that would mean something to the profiler, or to our reader. */
static const char *key_suffix(struct span key)
{
	static const char *const reserved[] = {
		"type",	     "cause",	"stack",	 "cpu",
		"startTime", "endTime", "innerWindowID", "__proto__"
	};
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (span_is(key, reserved[i]))
			return "_";
	return "";
}

static void write_key(FILE *out, struct span key)
{
	if (*key_suffix(key))
		fprintf(out, "\"%s%s\"", key.at, key_suffix(key));
	else
		write_json_string(out, key);
}

static struct perun_error *find_schema(struct gecko_writer *writer, struct string_pool *shapes,
				       byte_vec *shape, struct gecko_marker *marker)
{
	const struct event *event = &writer->profile->events.at[marker->event];
	shape->count = 0;
	TRY(vec_push(shape, event->cpu < 0 ? '-' : '+'));
	for (uint32_t i = 0; i < event->field_count; i++) {
		const struct field *field = field_of(writer->profile, event, i);
		for (uint32_t key = field->key; key; key /= 16)
			TRY(vec_push(shape, (char)('a' + key % 16)));
		TRY(vec_push(shape, (char)('0' + field_shape(field))));
	}
	TRY(string_id(shapes, (struct span){ shape->at, shape->count }, &marker->schema));
	return marker->schema < writer->schemas.count ? NULL
						      : vec_push(&writer->schemas, marker->event);
}

static void write_schema(const struct gecko_writer *writer, size_t index)
{
	static const char *const formats[] = { "integer", "decimal", "string" };
	FILE *out = writer->out;
	const struct perun_profile *profile = writer->profile;
	const struct event *event = &profile->events.at[writer->schemas.at[index]];
	fprintf(out, ",{\"name\":\"PerunEvent%zu\"," DISPLAY ",\"tableLabel\":\"", index);
	/* The label is a template, in which only plain words are safe. */
	for (uint32_t i = 0; i < event->field_count; i++) {
		struct span key = key_of(profile, field_of(profile, event, i));
		if (span_consists_of(key, WORD_CHARACTERS))
			fprintf(out, "%s%s={marker.data.%s%s}", i ? " " : "", key.at, key.at,
				key_suffix(key));
	}
	fputs("\",\"fields\":[", out);
	if (event->cpu >= 0)
		fputs("{\"key\":\"cpu\",\"label\":\"CPU\",\"format\":\"integer\"}", out);
	for (uint32_t i = 0; i < event->field_count; i++) {
		const struct field *field = field_of(profile, event, i);
		fputs(i || event->cpu >= 0 ? ",{" : "{", out);
		write_text_member(out, "label", key_of(profile, field).at);
		fprintf(out, "\"format\":\"%s\",\"key\":", formats[field_shape(field)]);
		write_key(out, key_of(profile, field));
		putc('}', out);
	}
	fputs("]}", out);
}

struct perun_error *gecko_write_schemas(struct gecko_writer *writer)
{
	SCOPED(string_pool) shapes = { 0 };
	SCOPED_VEC byte_vec shape = { 0 };
	vec_for_each(marker, &writer->markers)
		if (marker->event != NONE)
			TRY(find_schema(writer, &shapes, &shape, marker));
	fputs("\"markerSchema\":[{\"name\":\"" GECKO_RENAME "\"," DISPLAY ","
	      "\"tableLabel\":\"{marker.data.from} to {marker.data.to}\",\"fields\":["
	      "{\"key\":\"from\",\"label\":\"Old name\",\"format\":\"string\"},"
	      "{\"key\":\"to\",\"label\":\"New name\",\"format\":\"string\"},"
	      "{\"key\":\"fromProcess\",\"label\":\"Old process name\",\"format\":\"string\"},"
	      "{\"key\":\"toProcess\",\"label\":\"New process name\",\"format\":\"string\"}]}",
	      writer->out);
	for (size_t i = 0; i < writer->schemas.count; i++)
		write_schema(writer, i);
	putc(']', writer->out);
	return NULL;
}

static void write_field(FILE *out, const struct perun_profile *profile, const struct field *field)
{
	putc(',', out);
	write_key(out, key_of(profile, field));
	putc(':', out);
	write_field_value(out, profile, field);
}

static void write_payload(const struct gecko_writer *writer, const struct gecko_marker *marker)
{
	FILE *out = writer->out;
	const struct perun_profile *profile = writer->profile;
	putc('{', out);
	if (marker->event == NONE) {
		const struct thread *threads = profile->threads.at;
		write_text_member(out, "from", threads[marker->from].name);
		write_text_member(out, "to", threads[marker->to].name);
		write_text_member(out, "fromProcess", threads[marker->from].process);
		write_text_member(out, "toProcess", threads[marker->to].process);
		fputs("\"type\":\"" GECKO_RENAME "\"}", out);
		return;
	}
	const struct event *event = &profile->events.at[marker->event];
	fprintf(out, "\"type\":\"PerunEvent%" PRIu32 "\"", marker->schema);
	if (event->cpu >= 0)
		fprintf(out, ",\"cpu\":%d", event->cpu);
	if (event->node != PERUN_ROOT)
		fprintf(out, ",\"cause\":{\"stack\":%" PRIu32 "}",
			gecko_stack_of(profile, event->node));
	for (uint32_t i = 0; i < event->field_count; i++)
		write_field(out, profile, field_of(profile, event, i));
	putc('}', out);
}

/* A marker's entries in the columns of numbers. */
struct placed_marker {
	uint32_t name;
	enum gecko_phase phase;
	enum gecko_category category;
	int64_t end;
};

static struct perun_error *place(struct gecko_writer *writer, const struct gecko_marker *marker,
				 struct placed_marker *ret)
{
	const struct perun_profile *profile = writer->profile;
	ret->end = marker->time;
	if (marker->event == NONE)
		return string_id(&writer->strings, span_of("renamed"), &ret->name);
	const struct event *event = &profile->events.at[marker->event];
	ret->category = event->kind == PERUN_SWITCH ? CATEGORY_SCHEDULER : CATEGORY_OTHER;
	ret->phase = event->kind == PERUN_ENTER	 ? PHASE_START
		     : event->kind == PERUN_EXIT ? PHASE_END
						 : PHASE_INSTANT;
	for (uint32_t i = 0; i < event->field_count && ret->phase == PHASE_INSTANT; i++) {
		const struct field *field = field_of(profile, event, i);
		if (field_shape(field) == AS_INTEGER && field->value >= 0 &&
		    marker->time <= INT64_MAX - field->value &&
		    span_is(key_of(profile, field), DURATION_FIELD)) {
			ret->phase = PHASE_INTERVAL;
			ret->end += field->value;
		}
	}
	struct span name = profile->texts.strings.at[event->name];
	if (!name.length && event->node != PERUN_ROOT)
		name = span_of(profile->functions.at[profile->nodes.at[event->node].function].name);
	return string_id(&writer->strings, name, &ret->name);
}

struct perun_error *gecko_write_markers(struct gecko_writer *writer,
					const struct gecko_track *track)
{
	FILE *out = writer->out;
	size_t count = track->marker_count;
	const struct gecko_marker *markers =
		count ? writer->markers.at + track->first_marker : NULL;
	AUTO_FREE struct placed_marker *placed = NULL;
	TRY(ALLOCATE(placed, count));
	for (size_t i = 0; i < count; i++)
		TRY(place(writer, &markers[i], &placed[i]));

	fputs("\"markers\":{", out);
	COLUMN_OF(out, "name", i, count, placed[i].name);
	COLUMN_OF(out, "phase", i, count, placed[i].phase);
	COLUMN_OF(out, "category", i, count, placed[i].category);
	struct json_column column;
	column_open(&column, out, "startTime");
	for (size_t i = 0; i < count; i++)
		column_milliseconds(&column, markers[i].time);
	column_close(&column);
	column_open(&column, out, "endTime");
	for (size_t i = 0; i < count; i++) {
		if (placed[i].phase == PHASE_INTERVAL || placed[i].phase == PHASE_END)
			column_milliseconds(&column, placed[i].end);
		else
			column_literal(&column, "null");
	}
	column_close(&column);
	fputs("\"data\":[", out);
	for (size_t i = 0; i < count; i++) {
		if (i)
			putc(',', out);
		write_payload(writer, &markers[i]);
	}
	fprintf(out, "],\"length\":%zu}", count);
	return NULL;
}
