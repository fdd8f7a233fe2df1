/* A task is entered into the profile only once some of it is known to lie outside the pauses. */
#include "contrib/itt/read/reader.h"
#include "model/event_fields.h"

struct open_task {
	struct itt_label label;
	int64_t start;
	uint32_t tally;
	uint32_t event;	    /* its enter, or NONE */
	size_t first_field; /* of its metadata */
};

struct replay {
	struct itt_reader *reader;
	const struct itt_stream *stream;
	uint32_t thread; /* of the builder, or NONE until it is needed */
	int64_t now;
	VEC(struct open_task) tasks;
	size_t entered, too_deep;
	VEC(struct field) fields;
	/* The last sample's thread and task, and the place that they gave. */
	uint32_t sampled_thread, sampled_tally;
	struct sample_place place;
};

static void replay_release(struct replay *replay)
{
	vec_release(&replay->tasks);
	vec_release(&replay->fields);
}

static uint32_t innermost(const struct replay *replay)
{
	return replay->entered ? replay->tasks.at[replay->entered - 1].tally : NONE;
}

static uint32_t current_node(const struct replay *replay)
{
	return replay->entered ? replay->reader->tallies.at[innermost(replay)].node : PERUN_ROOT;
}

static const struct sample *next_sample(const struct replay *replay)
{
	const struct itt_reader *reader = replay->reader;
	if (reader->next_sample == reader->samples.count)
		return NULL;
	struct keyed next = reader->samples.at[reader->next_sample];
	return next.key == (uint32_t)replay->stream->thread.tid
		       ? &reader->sampled->samples.at[next.payload]
		       : NULL;
}

static struct perun_error *add_thread(struct replay *replay, struct thread thread, uint32_t *ret)
{
	struct itt_reader *reader = replay->reader;
	struct span given = itt_text(&reader->log, replay->stream->given_name);
	if (given.length)
		TRY(profile_keep(reader->builder->profile, given, &thread.name));
	return builder_thread(reader->builder, &thread, ret);
}

/* perf follows renames, so its names come first. */
static struct perun_error *need_thread(struct replay *replay)
{
	if (replay->thread != NONE)
		return NULL;
	const struct itt_thread *own = &replay->stream->thread;
	const struct sample *sample = next_sample(replay);
	return add_thread(replay,
			  sample ? replay->reader->sampled->threads.at[sample->thread]
				 : (struct thread){ own->pid, own->tid, own->process, own->name },
			  &replay->thread);
}

static struct perun_error *place_samples(struct replay *replay, int64_t until)
{
	struct itt_reader *reader = replay->reader;
	uint32_t tally = innermost(replay);
	for (const struct sample *sample; (sample = next_sample(replay)) && sample->time < until;
	     reader->next_sample++) {
		if (sample->thread != replay->sampled_thread || tally != replay->sampled_tally) {
			struct thread thread = reader->sampled->threads.at[sample->thread];
			if (tally != NONE)
				thread.task = string_at(&reader->builder->profile->texts,
							reader->tallies.at[tally].name);
			TRY(add_thread(replay, thread, &replay->place.thread));
			replay->place.root = current_node(replay);
			replay->sampled_thread = sample->thread;
			replay->sampled_tally = tally;
		}
		reader->places[sample - reader->sampled->samples.at] = replay->place;
	}
	return NULL;
}

static struct perun_error *enter_tasks(struct replay *replay)
{
	struct itt_reader *reader = replay->reader;
	for (; replay->entered < replay->tasks.count; replay->entered++) {
		struct open_task *task = &replay->tasks.at[replay->entered];
		TRY(need_thread(replay));
		struct tally key = { replay->thread, current_node(replay) };
		TRY(text_of(reader, task->label.name, &key.name));
		TRY(find_tally(reader, key, &task->tally));
		struct tally *tally = &reader->tallies.at[task->tally];
		tally->count++;
		if (!has_room_for_event(reader))
			continue;
		task->event = (uint32_t)reader->builder->profile->events.count;
		TRY(builder_event(reader->builder,
				  (struct event){ collected_from(&reader->log, task->start),
						  tally->node, replay->thread, tally->name,
						  .kind = PERUN_ENTER, .cpu = -1 }));
	}
	return NULL;
}

static struct perun_error *advance(struct replay *replay, int64_t time)
{
	struct itt_reader *reader = replay->reader;
	time = MAX(time, replay->now);
	if (replay->tasks.count && collected_from(&reader->log, replay->now) <= time) {
		TRY(enter_tasks(replay));
		int64_t *total = &reader->tallies.at[innermost(replay)].time;
		if (__builtin_add_overflow(*total, collected_time(&reader->log, replay->now, time),
					   total))
			return fail("its times add up to more than 2^63 ns; the file is damaged");
	}
	replay->now = time;
	return place_samples(replay, time);
}

static struct perun_error *begin_task(struct replay *replay, const struct itt_label *label)
{
	if (replay->tasks.count < MAX_TASK_DEPTH)
		return vec_push(&replay->tasks, (struct open_task){ *label, replay->now, NONE, NONE,
								    replay->fields.count });
	replay->too_deep++;
	replay->reader->lost.too_deep++;
	return NULL;
}

/* Its fields belong to its enter, which has the duration in queries. They are known only now. */
static struct perun_error *add_exit(struct replay *replay, const struct open_task *task,
				    bool is_cut_off)
{
	struct itt_reader *reader = replay->reader;
	struct perun_profile *profile = reader->builder->profile;
	struct event *enter = &profile->events.at[task->event];
	enter->first_field = (uint32_t)profile->fields.count;
	if (task->label.domain) {
		struct field domain;
		TRY(domain_field(reader, task->label.domain, &domain));
		TRY(vec_push(&profile->fields, domain));
	}
	for (size_t i = task->first_field; i < replay->fields.count; i++)
		TRY(vec_push(&profile->fields, replay->fields.at[i]));
	enter->field_count = (uint32_t)profile->fields.count - enter->first_field;
	struct event leave = *enter;
	leave.kind = PERUN_EXIT;
	leave.time = collected_until(&reader->log, replay->now);
	TRY(builder_event(reader->builder, leave));
	return is_cut_off ? builder_named_field(reader->builder, CUT_OFF_FIELD, FIELD_SIGNED, 1)
			  : NULL;
}

static struct perun_error *end_task(struct replay *replay, bool is_cut_off)
{
	if (replay->too_deep) {
		replay->too_deep--;
		return NULL;
	}
	if (!replay->tasks.count) {
		replay->reader->lost.unbalanced++;
		return NULL;
	}
	const struct open_task *task = &replay->tasks.at[--replay->tasks.count];
	replay->entered = MIN(replay->entered, replay->tasks.count);
	if (task->event != NONE)
		TRY(add_exit(replay, task, is_cut_off));
	replay->fields.count = task->first_field;
	return NULL;
}

static struct perun_error *end_open_tasks(struct replay *replay, int64_t time)
{
	if (replay->tasks.count)
		TRY(advance(replay, time));
	replay->reader->lost.open += replay->tasks.count + replay->too_deep;
	replay->too_deep = 0;
	while (replay->tasks.count)
		TRY(end_task(replay, true));
	return NULL;
}

static struct perun_error *field_of(struct itt_reader *reader, const struct itt_value *value,
				    struct field *ret)
{
	static const enum field_type types[ITT_TYPES] = { FIELD_SIGNED, FIELD_UNSIGNED, FIELD_REAL,
							  FIELD_TEXT };
	*ret = (struct field){ (int64_t)value->bits, .type = types[value->type] };
	if (value->type == ITT_STRING) {
		uint32_t text;
		TRY(text_of(reader, (uint32_t)value->bits, &text));
		ret->value = text;
	}
	return text_of(reader, value->label.name, &ret->key);
}

static bool task_takes(const struct replay *replay, const struct field *field)
{
	enum {
		MOST_FIELDS = 64
	};
	if (!replay->tasks.count || replay->too_deep)
		return false;
	size_t first = vec_last(&replay->tasks)->first_field;
	for (size_t i = first; i < replay->fields.count; i++)
		if (replay->fields.at[i].key == field->key)
			return false;
	return replay->fields.count - first < MOST_FIELDS &&
	       strcmp(string_at(&replay->reader->builder->profile->texts, field->key),
		      DOMAIN_FIELD) != 0;
}

/* Metadata that no task takes, and a counter, is a marker with a value. */
static struct perun_error *add_instant(struct replay *replay, const struct itt_record *record)
{
	struct itt_reader *reader = replay->reader;
	const struct itt_label *label = (const void *)(record + 1);
	struct field field = { 0 };
	if (record->kind != ITT_MARKER)
		TRY(field_of(reader, (const void *)(record + 1), &field));
	if (record->kind == ITT_TASK_METADATA && task_takes(replay, &field))
		return vec_push(&replay->fields, field);
	if (!has_room_for_event(reader))
		return NULL;
	if (collected_from(&reader->log, replay->now) <= time_of(&reader->log, record))
		TRY(enter_tasks(replay));
	TRY(need_thread(replay));
	struct event event = { time_of(&reader->log, record), current_node(replay),
			       replay->thread };
	TRY(text_of(reader, label->name, &event.name));
	TRY(add_marker(reader, event, label->domain));
	return record->kind == ITT_MARKER
		       ? NULL
		       : builder_named_field(reader->builder, "value", field.type, field.value);
}

static struct perun_error *replay_record(struct replay *replay, const struct itt_record *record)
{
	struct itt_reader *reader = replay->reader;
	int64_t time = time_of(&reader->log, record);
	switch (record->kind) {
	case ITT_BEGIN:
		TRY(advance(replay, time));
		return begin_task(replay, (const void *)(record + 1));
	case ITT_END:
		TRY(advance(replay, time));
		return end_task(replay, false);
	case ITT_THREAD_END:
		return end_open_tasks(replay, time);
	case ITT_OPEN:
	case ITT_CLOSE:
		TRY(need_thread(replay));
		return vec_push(&reader->edges,
				(struct interval_edge){ record, time, replay->stream->thread.pid,
							replay->thread });
	case ITT_MARKER:
	case ITT_COUNTER:
	case ITT_METADATA:
	case ITT_TASK_METADATA:
		return add_instant(replay, record);
	default:
		return NULL;
	}
}

/* A child that is killed or calls _exit() logs no end, but its samples show how long it ran. */
static int64_t thread_end(const struct replay *replay, int64_t limit)
{
	const struct itt_reader *reader = replay->reader;
	const struct itt_thread *own = &replay->stream->thread;
	int64_t end = process_end(&reader->log, own->pid);
	if (process_has_ended(&reader->log, own->pid))
		return MIN(end, limit);
	for (size_t i = reader->next_sample;
	     i < reader->samples.count && reader->samples.at[i].key == (uint32_t)own->tid; i++) {
		const struct sample *sample =
			&reader->sampled->samples.at[reader->samples.at[i].payload];
		if (sample->time >= limit ||
		    reader->sampled->threads.at[sample->thread].pid != own->pid)
			break;
		end = MAX(end, sample->time + 1);
	}
	return MIN(end, limit);
}

/* After an exec, or once its tid is used again, a thread has a successor that starts at @limit. */
static struct perun_error *replay_stream(struct itt_reader *reader, const struct itt_stream *stream,
					 int64_t limit)
{
	SCOPED(replay) replay = { reader, stream, NONE, .sampled_thread = NONE };
	while (reader->next_sample < reader->samples.count &&
	       reader->samples.at[reader->next_sample].key < (uint32_t)stream->thread.tid)
		reader->next_sample++;
	TRY(advance(&replay, stream->start));
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct itt_chunk *chunk = chunk_at(&reader->log, stream->first_chunk + i);
		for_each_record(record, chunk)
			TRY(replay_record(&replay, record));
	}
	TRY(end_open_tasks(&replay, thread_end(&replay, limit)));
	return place_samples(&replay, limit);
}

struct perun_error *replay_streams(struct itt_reader *reader)
{
	vec_for_each(stream, &reader->log.streams) {
		bool has_successor = stream != vec_last(&reader->log.streams) &&
				     stream[1].thread.tid == stream->thread.tid;
		TRY(replay_stream(reader, stream, has_successor ? stream[1].start : INT64_MAX));
	}
	return NULL;
}
