/* The threads of a trace, and the metadata that names them. */
#include "formats/chrome_reader.h"

/* The tid of the entry that holds the name of a process. No id is that large. */
#define WHOLE_PROCESS INT64_MAX

static uint32_t look_up(const struct chrome_reader *reader, int64_t pid, int64_t tid)
{
	const struct chrome_thread *threads = reader->threads.at;
	return id_table_find(&reader->thread_index, hash_pair((uint64_t)pid, (uint64_t)tid), id,
			     threads[id].pid == pid && threads[id].tid == tid);
}

static struct perun_error *find(struct chrome_reader *reader, int64_t pid, int64_t tid,
				uint32_t *ret)
{
	*ret = look_up(reader, pid, tid);
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)reader->threads.count;
	TRY(vec_push(&reader->threads, (struct chrome_thread){ pid, tid, .thread = NONE }));
	return id_table_add(&reader->thread_index, hash_pair((uint64_t)pid, (uint64_t)tid), *ret);
}

struct perun_error *chrome_find_thread(struct chrome_reader *reader,
				       const struct chrome_event *event, uint32_t *ret)
{
	int64_t pid, tid;
	TRY(chrome_id(reader, event->pid, &pid));
	TRY(chrome_id(reader, event->tid, &tid));
	return find(reader, pid, tid, ret);
}

static int32_t narrow(int64_t id)
{
	return id >= 0 && id <= INT32_MAX ? (int32_t)id : -1;
}

/* Our own files say who a track really is, as its ids may be made up. */
static struct perun_error *read_identity(struct chrome_reader *reader, const struct json_value *own,
					 uint32_t *ret)
{
	int64_t pid, tid;
	TRY(chrome_id(reader, json_member(own, "pid"), &pid));
	TRY(chrome_id(reader, json_member(own, "tid"), &tid));
	struct thread thread = {
		.pid = narrow(pid),
		.tid = narrow(tid),
		.process = json_text(json_member(own, "process")).at,
		.name = json_text(json_member(own, "name")).at,
		.task = json_text(json_member(own, "task")).at,
	};
	return builder_thread(reader->builder, &thread, ret);
}

struct perun_error *chrome_read_metadata(struct chrome_reader *reader,
					 const struct chrome_event *event)
{
	struct span kind = json_text(event->name);
	uint32_t index;
	if (span_is(kind, "process_name")) {
		int64_t pid;
		TRY(chrome_id(reader, event->pid, &pid));
		TRY(find(reader, pid, WHOLE_PROCESS, &index));
	} else if (span_is(kind, "thread_name")) {
		TRY(chrome_find_thread(reader, event, &index));
	} else {
		return NULL;
	}
	struct chrome_thread *thread = &reader->threads.at[index];
	const struct json_value *own = json_member(event->args, "perun");
	if (own->type == JSON_OBJECT)
		TRY(read_identity(reader, own, &thread->thread));
	return profile_keep(reader->builder->profile, json_text(json_member(event->args, "name")),
			    &thread->name);
}

/* An id that our threads cannot hold becomes part of the name, to keep them apart. */
static struct perun_error *label(struct chrome_reader *reader, int64_t id, const char **name)
{
	if (id == -1 || narrow(id) >= 0)
		return NULL;
	struct number_text number = quotient_format(id, 1);
	uint64_t index = (uint64_t)id - (uint64_t)INT64_MIN;
	const char *text = index < reader->ids.strings.count
				   ? string_at(&reader->ids, (uint32_t)index)
				   : number.text;
	struct string_pool *strings = &reader->builder->profile->strings;
	return *name && **name && strcmp(*name, text) != 0
		       ? string_format(strings, name, "%s (%s)", *name, text)
		       : string_keep(strings, span_of(text), name);
}

struct perun_error *chrome_thread(struct chrome_reader *reader, uint32_t index, uint32_t *ret)
{
	struct chrome_thread *entry = &reader->threads.at[index];
	if (entry->thread == NONE) {
		uint32_t process = look_up(reader, entry->pid, WHOLE_PROCESS);
		struct thread thread = {
			.pid = narrow(entry->pid),
			.tid = narrow(entry->tid),
			.process = process == NONE ? NULL : reader->threads.at[process].name,
			.name = entry->name,
		};
		TRY(label(reader, entry->pid, &thread.process));
		TRY(label(reader, entry->tid, &thread.name));
		TRY(builder_thread(reader->builder, &thread, &entry->thread));
	}
	*ret = entry->thread;
	return NULL;
}
