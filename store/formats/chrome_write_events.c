/* Events as slices and instants, and snapshots as counters. */
#include "base/escape.h"
#include "base/sort.h"
#include "formats/chrome_writer.h"
#include "model/event_fields.h"

/** The fields of an event that are not written yet. */
struct field_list {
	const struct perun_profile *profile;
	uint32_t next, end;
};

/* Take the next field if it is @key. These are the ones that our reader puts first. */
static const struct field *take(struct field_list *list, const char *key, enum field_type type)
{
	if (list->next == list->end)
		return NULL;
	const struct field *field = &list->profile->fields.at[list->next];
	if (field->type != type || !span_is(list->profile->texts.strings.at[field->key], key))
		return NULL;
	list->next++;
	return field;
}

static const char *take_text(struct field_list *list, const char *key)
{
	const struct field *field = take(list, key, FIELD_TEXT);
	return field ? string_at(&list->profile->texts, (uint32_t)field->value) : NULL;
}

static void write_arguments(FILE *out, struct field_list list)
{
	fputs(",\"args\":{", out);
	for (uint32_t i = list.next; i < list.end; i++) {
		const struct field *field = &list.profile->fields.at[i];
		if (i > list.next)
			putc(',', out);
		write_json_string(out, list.profile->texts.strings.at[field->key]);
		putc(':', out);
		write_field_value(out, list.profile, field);
	}
	fputs("}}", out);
}

static void write_event(struct chrome_writer *writer, const struct event *event)
{
	FILE *out = writer->out;
	const struct perun_profile *profile = writer->profile;
	struct field_list fields = { profile, event->first_field,
				     event->first_field + event->field_count };
	struct chrome_head head = { 'I', writer->tracks[event->thread].event_thread, event->time,
				    string_at(&profile->texts, event->name), CHROME_SWITCH };
	const char *async_id = NULL;
	const struct field *duration = NULL;
	if (event->kind != PERUN_SWITCH) {
		const char *category = take_text(&fields, CATEGORY_FIELD);
		head.category = category ? category : CHROME_PLAIN;
		async_id = take_text(&fields, ASYNC_ID_FIELD);
		head.phase = (async_id ? "ben" : "BEI")[event->kind];
	}
	if (event->kind == PERUN_MARKER && !async_id) {
		if (take(&fields, CHROME_COUNTER, FIELD_SIGNED))
			head.phase = 'C';
		else
			duration = take(&(struct field_list){ profile, fields.next, fields.end },
					DURATION_FIELD, FIELD_SIGNED);
	}
	if (duration && duration->value >= 0 && duration->value < CHROME_MAX_TIME / 2)
		head.phase = 'X';
	if (!*head.name && event->node != PERUN_ROOT)
		head.name = chrome_function_of(profile, event->node)->name;

	chrome_begin_event(writer, head);
	if (head.phase == 'I')
		fputs(",\"s\":\"t\"", out);
	if (head.phase == 'X')
		fprintf(out, ",\"dur\":%s", chrome_microseconds(duration->value).text);
	if (async_id) {
		fputs(",\"id\":", out);
		write_json_string(out, span_of(async_id));
	}
	if (event->cpu >= 0)
		fprintf(out, ",\"cpu\":%d", event->cpu);
	if (event->node != PERUN_ROOT)
		fprintf(out, ",\"sf\":%" PRIu32, event->node);
	write_arguments(out, fields);
}

void chrome_write_events(struct chrome_writer *writer)
{
	for (size_t i = 0; i < writer->profile->events.count && !ferror(writer->out); i++)
		write_event(writer, &writer->profile->events.at[i]);
}

/** What one process holds of one metric. */
struct level {
	uint64_t key;
	uint64_t value; /* wraps around, as nothing bounds the sum of a snapshot */
	uint32_t thread, metric;
};
typedef VEC(struct level) level_vec;

static uint64_t level_key(const void *level)
{
	return ((const struct level *)level)->key;
}

static struct perun_error *add_up(const struct chrome_writer *writer,
				  const struct snapshot *snapshot, level_vec *levels)
{
	levels->count = 0;
	for (uint32_t i = 0; i < snapshot->entry_count; i++) {
		const struct snapshot_entry *entry =
			&writer->profile->snapshot_entries.at[snapshot->first_entry + i];
		uint64_t key = (uint64_t)writer->tracks[entry->thread].pid << 16 | entry->metric;
		if (levels->count && vec_last(levels)->key == key)
			vec_last(levels)->value += (uint64_t)entry->value;
		else
			TRY(vec_push(levels, (struct level){ key, (uint64_t)entry->value,
							     entry->thread, entry->metric }));
	}
	TRY(vec_sort_by_key(levels, level_key));
	size_t kept = 0;
	vec_for_each(level, levels) {
		if (kept && levels->at[kept - 1].key == level->key)
			levels->at[kept - 1].value += level->value;
		else
			levels->at[kept++] = *level;
	}
	levels->count = kept;
	return NULL;
}

static void write_level(struct chrome_writer *writer, int64_t time, const struct level *level)
{
	const struct metric *metric = &writer->profile->metrics.at[level->metric];
	chrome_begin_event(writer, (struct chrome_head){ 'C', level->thread, time, metric->label,
							 CHROME_PLAIN });
	fputs(",\"args\":{", writer->out);
	write_json_string(writer->out, span_of(*metric->unit ? metric->unit : "value"));
	fprintf(writer->out, ":%s}}",
		quotient_format((int64_t)level->value, power_of_ten(metric->scale)).text);
}

/* A snapshot says nothing of processes that it does not list, unless it lists none at all. */
struct perun_error *chrome_write_counters(struct chrome_writer *writer)
{
	SCOPED_VEC level_vec heap = { 0 };
	SCOPED_VEC level_vec threads = { 0 };
	vec_for_each(snapshot, &writer->profile->snapshots) {
		level_vec *levels = snapshot->kind == PERUN_HEAP ? &heap : &threads;
		if (snapshot->entry_count)
			TRY(add_up(writer, snapshot, levels));
		vec_for_each(level, levels) {
			write_level(writer, snapshot->time, level);
			level->value = 0;
		}
		if (!snapshot->entry_count)
			levels->count = 0;
	}
	return NULL;
}
