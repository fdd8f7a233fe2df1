/* The file's chunks and records. Of the counters, which are mostly 0, only the others are kept. */
#include "base/cursor.h"
#include "base/files.h"
#include "base/sort.h"
#include "contrib/llvm/read/reader.h"

enum {
	PIECE = 64 << 10
};

void tally_reader_release(struct tally_reader *reader)
{
	vec_for_each(module, &reader->modules)
		tally_module_release(module);
	vec_for_each(record, &reader->records) {
		vec_release(&record->hits);
		free(record->bytes);
	}
	vec_release(&reader->modules);
	vec_release(&reader->records);
	vec_release(&reader->contexts);
}

/* Sets is_cut_short if the bytes are not there. */
static struct perun_error *take(struct tally_reader *reader, struct input *input, void *into,
				size_t size)
{
	TRY(input_fill(input, size));
	reader->is_cut_short |= input_buffered(input) < size;
	if (reader->is_cut_short)
		return NULL;
	memcpy(into, input->at, size);
	input->at += size;
	return NULL;
}

static struct perun_error *take_bytes(struct tally_reader *reader, struct input *input,
				      uint64_t size, char **ret)
{
	SCOPED_VEC byte_vec bytes = { 0 };
	while (bytes.count < size && !reader->is_cut_short) {
		size_t piece = MIN(size - bytes.count, PIECE);
		TRY(vec_reserve(&bytes, piece));
		bytes.count += piece;
		TRY(take(reader, input, bytes.at + bytes.count - piece, piece));
	}
	*ret = TAKE(bytes.at);
	return NULL;
}

static struct perun_error *take_hits(struct tally_reader *reader, struct input *input,
				     uint64_t count, hit_vec *hits)
{
	for (uint64_t index = 0; index < count && !reader->is_cut_short;) {
		TRY(input_fill(input, sizeof(uint64_t)));
		uint64_t end = MIN(count, index + input_buffered(input) / sizeof(uint64_t));
		reader->is_cut_short = end == index;
		for (; index < end; index++, input->at += sizeof(uint64_t)) {
			uint64_t value = load_u64(input->at);
			if (LIKELY(!value))
				continue;
			reader->has_overflowed |= value > INT64_MAX;
			TRY(vec_push(hits, (struct hit){ index, (int64_t)(value & INT64_MAX) }));
		}
	}
	return NULL;
}

static struct perun_error *take_module(struct tally_reader *reader, struct input *input,
				       const struct tally_record *record)
{
	SCOPED(tally_module) module = { .id = record->module };
	TRY(take_bytes(reader, input, record->size, &module.bytes));
	if (reader->is_cut_short)
		return NULL;
	TRY(module_parse(&module, record->size));
	TRY(vec_push(&reader->modules, module));
	reader->primitives |= module.description->primitives;
	module = (struct tally_module){ 0 };
	return NULL;
}

static struct perun_error *take_thread_record(struct tally_reader *reader, struct input *input,
					      const struct tally_record *record,
					      const struct tally_chunk *chunk)
{
	TRY(vec_push(&reader->records,
		     (struct thread_record){ record->kind, record->module, chunk->thread,
					     .size = record->size }));
	struct thread_record *kept = vec_last(&reader->records);
	struct perun_profile *profile = reader->builder->profile;
	struct thread thread = { .pid = chunk->pid, .tid = chunk->tid };
	struct span name = { chunk->name, strnlen(chunk->name, TALLY_NAME_BYTES) };
	TRY(profile_keep(profile,
			 (struct span){ chunk->process, strnlen(chunk->process, TALLY_NAME_BYTES) },
			 &thread.process));
	TRY(profile_keep(profile, chunk->tid < 0 ? span_of("[other threads]") : name,
			 &thread.name));
	TRY(builder_thread(reader->builder, &thread, &kept->thread));
	if (record->kind == TALLY_COUNTERS || record->kind == TALLY_CONTEXT)
		return take_hits(reader, input, record->size / sizeof(uint64_t), &kept->hits);
	TRY(take_bytes(reader, input, record->size, &kept->bytes));
	if (reader->is_cut_short)
		free(reader->records.at[--reader->records.count].bytes);
	return NULL;
}

static struct perun_error *take_chunk(struct tally_reader *reader, struct input *input)
{
	struct tally_chunk chunk = { 0 };
	TRY(take(reader, input, &chunk, sizeof(chunk)));
	/* A process that was given room may die before it writes there. */
	if (!chunk.size)
		chunk = (struct tally_chunk){ TALLY_PAGE };
	if (chunk.size % TALLY_PAGE || chunk.used > chunk.size)
		return fail("a chunk has a wrong size" TALLY_DAMAGED);
	uint64_t at = sizeof(chunk);
	while (at < chunk.used && !reader->is_cut_short) {
		struct tally_record record = { 0 };
		TRY(take(reader, input, &record, sizeof(record)));
		if (reader->is_cut_short)
			break;
		at += sizeof(record);
		if (at > chunk.used || record.size > chunk.used - at || record.size % 8 ||
		    record.kind >= TALLY_KINDS)
			return fail("a record has a wrong size or kind" TALLY_DAMAGED);
		TRY(record.kind == TALLY_MODULE
			    ? take_module(reader, input, &record)
			    : take_thread_record(reader, input, &record, &chunk));
		at += record.size;
	}
	return input_skip(input, chunk.size - at);
}

static uint64_t module_key(const void *module)
{
	return ((const struct tally_module *)module)->id;
}

struct perun_error *tally_parse(struct tally_reader *reader, struct input *input)
{
	struct tally_head *head = &reader->head;
	TRY(take(reader, input, head, sizeof(*head)));
	if (reader->is_cut_short || !shared_head_has_magic(&head->shared, TALLY_MAGIC))
		return fail("offset 0: this is no tally of 'record --with llvm'");
	if (head->shared.version != TALLY_VERSION)
		return fail("it has version %" PRIu32 ", and this Perun reads %d; record again",
			    head->shared.version, TALLY_VERSION);
	TRY(input_skip(input, TALLY_PAGE - sizeof(*head)));
	for (;;) {
		TRY(input_fill(input, 1));
		if (!input_buffered(input) || reader->is_cut_short)
			break;
		uint64_t offset = input_offset(input);
		TRY(error_wrap(take_chunk(reader, input), "offset %" PRIu64, offset));
	}
	reader->is_cut_short |= input_offset(input) < head->size && !head->failures;
	return vec_sort_by_key(&reader->modules, module_key);
}
