#include "contrib/itt/read/reader.h"

#define DAMAGED "; the file is damaged, so record again"

void itt_log_release(struct itt_log *log)
{
	vec_release(&log->bytes);
	vec_release(&log->chunks);
	vec_release(&log->streams);
	vec_release(&log->processes);
	vec_release(&log->switches);
	vec_release(&log->windows);
	id_table_release(&log->by_pid);
}

struct span itt_text(const struct itt_log *log, uint64_t id)
{
	const struct itt_record *words = (const void *)log->bytes.at;
	size_t count = log->bytes.count / sizeof(*words);
	if (id < ITT_HEAD_BYTES / sizeof(*words) || id >= count || words[id].kind != ITT_TEXT ||
	    words[id].time > MIN(ITT_MAX_TEXT_BYTES, (count - id - 1) * sizeof(*words)))
		return span_of("");
	const char *text = (const char *)&words[id + 1];
	return (struct span){ text, strnlen(text, words[id].time) };
}

static uint32_t find_process(const struct itt_log *log, int32_t pid)
{
	return id_table_find(&log->by_pid, hash_pair((uint32_t)pid, 0), id,
			     log->processes.at[id].pid == pid);
}

bool process_has_ended(const struct itt_log *log, int32_t pid)
{
	return log->processes.at[find_process(log, pid)].has_ended;
}

int64_t process_end(const struct itt_log *log, int32_t pid)
{
	const struct itt_process *process = &log->processes.at[find_process(log, pid)];
	int64_t noted = (int64_t)(log->head->start + log->head->end);
	return process->has_ended || pid != log->head->pid ? process->last_time
							   : MAX(process->last_time, noted);
}

static struct perun_error *read_bytes(struct itt_log *log, struct input *input)
{
	for (;;) {
		TRY(input_fill(input, 1));
		if (!input_buffered(input))
			break;
		if (log->bytes.count + input_buffered(input) > ITT_MAX_LOG_BYTES)
			return fail("it is larger than the limit of 1 GiB" DAMAGED);
		TRY(vec_append(&log->bytes, input->at, input_buffered(input)));
		input->at = input->end;
	}
	log->head = (const void *)log->bytes.at;
	if (log->bytes.count < sizeof(*log->head) ||
	    !shared_head_has_magic(&log->head->shared, ITT_MAGIC))
		return fail("offset 0: it lacks the head of an ITT log");
	if (log->head->shared.version != ITT_VERSION)
		return fail("it is an ITT log of version %" PRIu32 "; use the Perun that wrote it",
			    log->head->shared.version);
	return log->head->start >> 62 || log->head->end >> 56
		       ? fail("offset 16: its times are impossible" DAMAGED)
		       : NULL;
}

static struct perun_error *find_chunks(struct itt_log *log)
{
	size_t offset = ITT_HEAD_BYTES;
	while (offset + sizeof(struct itt_chunk) <= log->bytes.count) {
		struct itt_chunk *chunk = (void *)(log->bytes.at + offset);
		if (!chunk->size) {
			offset += ITT_HEAD_BYTES;
			continue;
		}
		if (chunk->size % ITT_HEAD_BYTES || chunk->used > chunk->size ||
		    chunk->used < sizeof(*chunk) || chunk->used % sizeof(struct itt_record))
			return fail("offset %zu: a chunk has an impossible size" DAMAGED, offset);
		if (chunk->used > log->bytes.count - offset)
			break;
		TRY(vec_push(&log->chunks, (struct keyed){ chunk->stream, offset }));
		offset += chunk->size;
	}
	log->is_cut_short =
		offset != log->bytes.count || (!log->head->dropped && offset < log->head->size);
	return sort_keyed(log->chunks.at, log->chunks.count);
}

static struct perun_error *start_stream(struct itt_log *log, size_t index)
{
	const struct itt_chunk *chunk = chunk_at(log, index);
	const struct itt_record *record = (const void *)(chunk + 1);
	struct itt_stream stream = { .first_chunk = index };
	if (chunk->used < sizeof(*chunk) + sizeof(*record) + sizeof(stream.thread) ||
	    record->kind != ITT_THREAD)
		return fail("offset %" PRIu64 ": a chunk belongs to no thread" DAMAGED,
			    log->chunks.at[index].payload);
	memcpy(&stream.thread, record + 1, sizeof(stream.thread));
	stream.thread.process[ITT_COMM_BYTES - 1] = stream.thread.name[ITT_COMM_BYTES - 1] = '\0';
	stream.start = time_of(log, record);
	if (find_process(log, stream.thread.pid) == NONE) {
		TRY(vec_push(&log->processes, (struct itt_process){ stream.thread.pid }));
		TRY(id_table_add(&log->by_pid, hash_pair((uint32_t)stream.thread.pid, 0),
				 log->processes.count - 1));
	}
	return vec_push(&log->streams, stream);
}

static bool is_sound(const struct itt_record *record, const char *end)
{
	if (!record->kind || record->kind >= ITT_KINDS ||
	    itt_payload_size(*record) > (size_t)(end - (const char *)(record + 1)))
		return false;
	if (record->kind == ITT_OPEN || record->kind == ITT_CLOSE)
		return ((const struct itt_interval *)(record + 1))->kind < ITT_INTERVAL_KINDS;
	return record->kind < ITT_COUNTER ||
	       ((const struct itt_value *)(record + 1))->type < ITT_TYPES;
}

static struct perun_error *scan_chunk(struct itt_log *log, struct itt_stream *stream,
				      const struct itt_chunk *chunk)
{
	struct itt_process *process = &log->processes.at[find_process(log, stream->thread.pid)];
	for_each_record(record, chunk) {
		if (!is_sound(record, (const char *)chunk + chunk->used))
			return fail("offset %td: a record is of no known kind or size" DAMAGED,
				    (const char *)record - log->bytes.at);
		if (record->kind == ITT_TEXT)
			continue;
		int64_t time = time_of(log, record);
		process->last_time = MAX(process->last_time, time);
		process->has_ended |= record->kind == ITT_PROCESS_END;
		if (record->kind == ITT_THREAD_NAME)
			stream->given_name = ((const struct itt_label *)(record + 1))->name;
		if (record->kind == ITT_PAUSE || record->kind == ITT_RESUME)
			TRY(vec_push(&log->switches,
				     (struct keyed){ (uint64_t)time, record->kind == ITT_RESUME }));
	}
	return NULL;
}

static int compare_streams(const void *first, const void *second)
{
	const struct itt_stream *a = first, *b = second;
	int order = COMPARE((uint32_t)a->thread.tid, (uint32_t)b->thread.tid);
	return order ? order : COMPARE(a->start, b->start);
}

struct perun_error *itt_log_parse(struct itt_log *log, struct input *input)
{
	TRY(read_bytes(log, input));
	TRY(find_chunks(log));
	for (size_t i = 0; i < log->chunks.count; i++) {
		if (!i || log->chunks.at[i].key != log->chunks.at[i - 1].key)
			TRY(start_stream(log, i));
		vec_last(&log->streams)->chunk_count++;
		TRY(scan_chunk(log, vec_last(&log->streams), chunk_at(log, i)));
	}
	vec_sort(&log->streams, compare_streams);
	return find_windows(log);
}
