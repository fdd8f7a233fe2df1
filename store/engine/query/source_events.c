/* Events, with their fields as columns. */
#include "base/escape.h"
#include "base/memory_output.h"
#include "engine/durations.h"
#include "engine/query/source.h"

enum part {
	TIME,
	CPU,
	KIND,
	NAME,
};

static struct value read_event(struct source *source, const struct source_column *column,
			       size_t row)
{
	static const char *const kinds[] = { "enter", "exit", "marker", "switch" };
	const struct event *event = &source->profile->events.at[row];
	return column->argument == TIME	 ? integer_value(event->time)
	       : column->argument == CPU ? id_value(event->cpu)
	       : column->argument == KIND
		       ? text_value(kinds[event->kind])
		       : text_value(string_at(&source->profile->texts, event->name));
}

static struct perun_error *find_durations(struct source *source, struct source_column *column)
{
	return event_durations(source->profile, &column->values);
}

static struct value read_duration(struct source *source, const struct source_column *column,
				  size_t row)
{
	(void)source;
	return id_value(column->values[row]);
}

struct value field_value(const struct perun_profile *profile, const struct field *field)
{
	double real;
	memcpy(&real, &field->value, sizeof(real));
	if (field->type == FIELD_TEXT)
		return text_value(string_at(&profile->texts, (uint32_t)field->value));
	/* An address of the kernel comes out negative, as in SQLite, and so keeps all its bits. */
	return field->type == FIELD_REAL ? real_value(real) : integer_value(field->value);
}

static struct value read_field(struct source *source, const struct source_column *column,
			       size_t row)
{
	const struct event *event = &source->profile->events.at[row];
	for (uint32_t i = 0; i < event->field_count; i++) {
		const struct field *field = &source->profile->fields.at[event->first_field + i];
		if (field->key == column->argument)
			return field_value(source->profile, field);
	}
	return NULL_VALUE;
}

static void write_fields(FILE *out, const struct perun_profile *profile, const struct event *event)
{
	for (uint32_t i = 0; i < event->field_count; i++) {
		const struct field *field = &profile->fields.at[event->first_field + i];
		struct value value = field_value(profile, field);
		fputs(i ? ", " : "{", out);
		write_json_string(out, span_of(string_at(&profile->texts, field->key)));
		fputs(": ", out);
		if (value.type == PERUN_TEXT)
			write_json_string(out, span_of(value.text));
		else
			fputs(value.type == PERUN_NULL ? "null" : number_format(value).text, out);
	}
	putc('}', out);
}

static struct value read_fields(struct source *source, const struct source_column *column,
				size_t row)
{
	(void)column;
	const struct event *event = &source->profile->events.at[row];
	if (!event->field_count)
		return NULL_VALUE;
	if (source->row_of_fields != row + 1) {
		SCOPED(memory_output) text = { 0 };
		if (!source_check(source, memory_output_open(&text)))
			return NULL_VALUE;
		write_fields(text.stream, source->profile, event);
		if (!source_check(source, memory_output_close(&text)))
			return NULL_VALUE;
		free(source->field_text);
		source->field_text = TAKE(text.bytes.at);
		source->row_of_fields = row + 1;
	}
	return (struct value){ PERUN_TEXT, .is_transient = true, .text = source->field_text };
}

static struct perun_error *add_field_columns(struct source *source)
{
	const struct perun_profile *profile = source->profile;
	AUTO_FREE bool *is_added = NULL;
	TRY(ALLOCATE(is_added, profile->texts.strings.count));
	vec_for_each(field, &profile->fields) {
		if (is_added[field->key])
			continue;
		is_added[field->key] = true;
		struct source_column column = { .read = read_field,
						.argument = field->key,
						.is_hidden = true,
						.alias = string_at(&profile->texts, field->key) };
		TRY(string_format(&source->strings, &column.name, "field.%s", column.alias));
		TRY(source_add(source, &column, 1));
	}
	return NULL;
}

static struct perun_error *add_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "time", { DOMAIN_NUMBER, "ns", true }, read_event, TIME },
		{ "cpu", NUMBER_HEADING, read_event, CPU },
		{ "kind", TEXT_HEADING, read_event, KIND },
		{ "name", TEXT_HEADING, read_event, NAME },
		{ "duration", { DOMAIN_NUMBER, "ns" }, read_duration, .prepare = find_durations },
	};
	TRY(source_add(source, columns, COUNT_OF(columns)));
	TRY(source_add_thread_columns(source, true));
	TRY(source_add_stack_columns(source, ""));
	TRY(source_add(source, &(struct source_column){ "fields", TEXT_HEADING, read_fields }, 1));
	return add_field_columns(source);
}

static struct perun_error *find_events(struct source *source)
{
	return source_rows_of_stream(source, &source->profile->events);
}

const struct source_kind event_source = {
	.name = "events",
	.need = NEEDS_STREAMS,
	.has_stacks = true,
	.add_columns = add_columns,
	.find_rows = find_events,
};
