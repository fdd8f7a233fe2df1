/* Gecko's markers become events, with the plain values of their payloads as fields. */
#include "formats/gecko_reader.h"
#include "model/event_fields.h"

struct marker_columns {
	struct gecko_column names, phases, starts, ends, payloads;
};

/* An entry of string_fields, or NULL for names that are longer than any in real use. */
static const char *field_id(char (*buffer)[256], const struct json_value *type,
			    const struct json_value *key)
{
	if (json_text(type).length + json_text(key).length + 2 > sizeof(*buffer))
		return NULL;
	snprintf(*buffer, sizeof(*buffer), "%s\n%s", json_text(type).at, json_text(key).at);
	return *buffer;
}

struct perun_error *gecko_read_schemas(struct gecko_reader *reader, const struct json_value *meta)
{
	const struct json_value *schemas = json_member(meta, "markerSchema");
	for (size_t i = 0; i < json_length(schemas); i++) {
		const struct json_value *schema = json_item(schemas, i);
		const struct json_value *type = json_member(schema, "name");
		const struct json_value *fields = json_member(schema, "fields");
		if (fields->type == JSON_NULL)
			fields = json_member(schema, "data");
		for (size_t k = 0; k < json_length(fields); k++) {
			const struct json_value *field = json_item(fields, k);
			struct span format = json_text(json_member(field, "format"));
			char buffer[256];
			const char *id = field_id(&buffer, type, json_member(field, "key"));
			uint32_t ignored;
			if (id &&
			    (span_is(format, "unique-string") || span_ends(format, "flow-id")))
				TRY(string_id(&reader->string_fields, span_of(id), &ignored));
		}
	}
	return NULL;
}

static struct perun_error *text_of(const struct gecko_stacks *stacks, size_t index, uint32_t *ret)
{
	struct gecko_strings *strings = stacks->strings;
	if (!strings->known[index].text) {
		TRY(builder_text(stacks->process->reader->builder,
				 json_text(json_item(strings->array, index)), ret));
		strings->known[index].text = *ret + 1;
	}
	*ret = strings->known[index].text - 1;
	return NULL;
}

static bool is_index(const struct json_value *value, size_t limit)
{
	return value->type == JSON_INTEGER && (uint64_t)value->integer < limit;
}

static struct perun_error *add_field(const struct gecko_stacks *stacks,
				     const struct json_value *type, const struct json_value *key,
				     const struct json_value *value)
{
	struct gecko_reader *reader = stacks->process->reader;
	struct perun_builder *builder = reader->builder;
	char buffer[256];
	uint32_t text;
	struct decimal number;
	if (is_index(value, json_length(stacks->strings->array)) &&
	    reader->string_fields.strings.count && field_id(&buffer, type, key) &&
	    string_is_known(&reader->string_fields, span_of(buffer))) {
		TRY(text_of(stacks, (size_t)value->integer, &text));
		return builder_named_field(builder, key->text, FIELD_TEXT, text);
	}
	if (value->type == JSON_INTEGER || value->type == JSON_BOOLEAN)
		return builder_named_field(builder, key->text, FIELD_SIGNED, value->integer);
	if (json_decimal(value, &number)) {
		double real = (double)number.digits / (double)power_of_ten(number.scale);
		int64_t bits;
		memcpy(&bits, &real, sizeof(bits));
		return builder_named_field(builder, key->text, FIELD_REAL, bits);
	}
	if (value->type != JSON_STRING && value->type != JSON_NUMBER)
		return NULL;
	TRY(builder_text(builder, (struct span){ value->text, value->count }, &text));
	return builder_named_field(builder, key->text, FIELD_TEXT, text);
}

static struct perun_error *add_fields(const struct gecko_stacks *stacks,
				      const struct json_value *payload)
{
	const struct json_value *type = json_member(payload, "type");
	bool is_own = span_starts(json_text(type), "PerunEvent");
	for (size_t i = 0; payload->type == JSON_OBJECT && i < payload->count; i += 2) {
		const struct json_value *key = &payload->items[i];
		struct span name = json_text(key);
		if (!is_own || !(span_is(name, "type") || span_is(name, "cpu") ||
				 span_is(name, DURATION_FIELD)))
			TRY(add_field(stacks, type, key, key + 1));
	}
	return NULL;
}

/* The raw format wraps a marker's stack in a thread of one sample. */
static struct perun_error *read_cause(struct gecko_stacks *stacks, const struct json_value *payload,
				      uint32_t *ret)
{
	const struct json_value *stack = json_member(json_member(payload, "cause"), "stack");
	if (stack->type == JSON_NULL) {
		const struct json_value *samples =
			json_member(json_member(payload, "stack"), "samples");
		const struct json_value *position =
			json_member(json_member(samples, "schema"), "stack");
		if (is_index(position, NONE))
			stack = json_item(json_item(json_member(samples, "data"), 0),
					  (size_t)position->integer);
	}
	if (stack->type != JSON_NULL && !is_index(stack, stacks->count))
		return json_fail(stack,
				 "a marker's stack is not an index below %" PRIu32
				 "; the file is damaged",
				 stacks->count);
	return gecko_node(stacks, stack->type == JSON_NULL ? NONE : (uint32_t)stack->integer, ret);
}

static struct perun_error *add_marker(const struct gecko_thread *thread,
				      const struct marker_columns *columns, size_t row)
{
	struct gecko_stacks *stacks = thread->stacks;
	struct gecko_reader *reader = stacks->process->reader;
	const struct json_value *payload = gecko_cell(&columns->payloads, row);
	struct span type = json_text(json_member(payload, "type"));
	bool is_allocation = span_is(type, "JS allocation") || span_is(type, "Native allocation");
	reader->unread_allocations += is_allocation;
	if (is_allocation || span_is(type, GECKO_RENAME))
		return NULL;

	uint32_t phase, name;
	TRY(gecko_optional_index(&columns->phases, row, PHASE_END + 1, &phase));
	const struct gecko_column *times = phase == PHASE_END ? &columns->ends : &columns->starts;
	if (gecko_cell(times, row)->type == JSON_NULL) {
		reader->untimed_markers++;
		return NULL;
	}
	const struct json_value *cpu = json_member(payload, "cpu");
	struct event event = {
		.time = stacks->process->time_offset,
		.kind = phase == PHASE_START ? PERUN_ENTER
			: phase == PHASE_END ? PERUN_EXIT
					     : PERUN_MARKER,
		.cpu = (int16_t)(is_index(cpu, INT16_MAX) ? cpu->integer : -1),
	};
	TRY(gecko_add_time(times, row, &event.time));
	event.thread = gecko_thread_at(thread, event.time);
	TRY(gecko_index(&columns->names, row, json_length(stacks->strings->array), &name));
	TRY(text_of(stacks, name, &event.name));
	TRY(read_cause(stacks, payload, &event.node));
	TRY(builder_event(reader->builder, event));
	if (phase == PHASE_INTERVAL && gecko_cell(&columns->ends, row)->type != JSON_NULL) {
		int64_t end = stacks->process->time_offset;
		TRY(gecko_add_time(&columns->ends, row, &end));
		TRY(builder_named_field(reader->builder, DURATION_FIELD, FIELD_SIGNED,
					end - event.time));
	}
	return add_fields(stacks, payload);
}

static struct perun_error *add_naming(struct gecko_thread *thread, int64_t time,
				      const struct json_value *payload, const char *name_key,
				      const char *process_key)
{
	struct thread identity = thread->identity;
	if (payload) {
		identity.name = json_text(json_member(payload, name_key)).at;
		identity.process = json_text(json_member(payload, process_key)).at;
	}
	struct gecko_naming naming = { .time = time };
	TRY(builder_thread(thread->stacks->process->reader->builder, &identity, &naming.thread));
	return vec_push(&thread->namings, naming);
}

static struct perun_error *read_renames(struct gecko_thread *thread,
					const struct marker_columns *columns, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		const struct json_value *payload = gecko_cell(&columns->payloads, row);
		if (!span_is(json_text(json_member(payload, "type")), GECKO_RENAME))
			continue;
		int64_t time = thread->stacks->process->time_offset;
		TRY(gecko_add_time(&columns->starts, row, &time));
		if (!thread->namings.count)
			TRY(add_naming(thread, INT64_MIN, payload, "from", "fromProcess"));
		if (time < vec_last(&thread->namings)->time)
			return gecko_bad_cell(&columns->starts, row, "after the previous rename");
		TRY(add_naming(thread, time, payload, "to", "toProcess"));
	}
	return thread->namings.count ? NULL : add_naming(thread, INT64_MIN, NULL, NULL, NULL);
}

struct perun_error *gecko_read_markers(struct gecko_thread *thread)
{
	struct gecko_table table;
	TRY(gecko_table(thread->value, "markers", &table));
	struct marker_columns columns = {
		.phases = gecko_column(&table, "phase"),
		.starts = gecko_column(&table, "startTime"),
		.ends = gecko_column(&table, "endTime"),
		.payloads = gecko_column(&table, "data"),
	};
	/* Before there were phases, a marker had one time. */
	if (!gecko_has(&columns.starts))
		columns.starts = gecko_column(&table, "time");
	TRY(gecko_whole_column(&table, "name", &columns.names));
	TRY(read_renames(thread, &columns, table.length));
	for (size_t row = 0; row < table.length; row++)
		TRY(add_marker(thread, &columns, row));
	return NULL;
}
