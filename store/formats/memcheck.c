/* Memcheck's XML, protocols 4 to 6. Elements that are not named here are passed over. */
#include "base/files.h"
#include "base/xml_input.h"
#include "formats/formats.h"
#include "formats/valgrind_stack.h"
#include "model/memory_errors.h"

#define ROOT_ELEMENT "valgrindoutput"

/** An <error>. */
struct record {
	const char *kind;
	struct valgrind_place place;
	uint64_t unique;
	int64_t occurrences;
	int64_t leaked;	  /* with what is lost through its blocks */
	int64_t indirect; /* that part */
	int64_t number;	  /* of a loss record; each search counts upwards */
	uint32_t search;
};

struct memcheck_reader {
	struct perun_builder *builder;
	uint32_t errors, occurrences, leaked;
	VEC(struct record) records;
	struct id_table by_unique;
	VEC(const char *) command;
	bool has_protocol;

	/* The elements that are open. */
	struct record record;
	valgrind_frame_vec stack;
	struct frame_text frame;
	struct span directory;
	int64_t pair_count;
	uint64_t pair_unique;
	struct string_pool texts;

	/* A program can ask for searches for leaks. Each lists them all again. */
	uint32_t search;
	int64_t last_number;
};

static void memcheck_reader_release(struct memcheck_reader *reader)
{
	vec_release(&reader->records);
	id_table_release(&reader->by_unique);
	vec_release(&reader->command);
	vec_release(&reader->stack);
	string_pool_release(&reader->texts);
}

/* Some numbers have commas between their thousands. */
static struct perun_error *to_number(struct span text, int64_t *ret)
{
	bool is_bad = !span_consists_of(text, "0123456789,");
	*ret = 0;
	for (size_t i = 0; i < text.length && !is_bad; i++)
		is_bad = text.at[i] != ',' && (__builtin_mul_overflow(*ret, 10, ret) ||
					       __builtin_add_overflow(*ret, text.at[i] - '0', ret));
	return is_bad ? fail("'%.*s' is not a number from 0 to 2^63; the file is damaged",
			     SPAN_EXCERPT(text))
		      : NULL;
}

static struct perun_error *to_hex(struct span text, uint64_t *ret)
{
	struct span digits = text;
	return span_drop_prefix(&digits, "0x") && span_to_hex(digits, ret)
		       ? NULL
		       : fail("'%.*s' is not a number like 0x1f; the file is damaged",
			      SPAN_EXCERPT(text));
}

static struct perun_error *keep(struct memcheck_reader *reader, struct span text, struct span *ret)
{
	ret->length = text.length;
	return string_keep(&reader->texts, text, &ret->at);
}

static void start_frame(struct memcheck_reader *reader)
{
	struct span none = reader->directory = span_of("");
	reader->frame = (struct frame_text){ .name = none, .object = none, .file = none };
}

static struct perun_error *end_frame(struct memcheck_reader *reader)
{
	struct frame_text *frame = &reader->frame;
	AUTO_FREE char *path = NULL;
	if (reader->directory.length && frame->file.length && *frame->file.at != '/') {
		TRY(format_string(&path, "%s/%s", reader->directory.at, frame->file.at));
		frame->file = span_of(path);
	}
	if (reader->stack.count == MAX_DEPTH)
		return stack_too_deep();
	TRY(vec_resize(&reader->stack, reader->stack.count + 1));
	TRY(valgrind_frame_make(reader->builder, frame, vec_last(&reader->stack)));
	start_frame(reader);
	return NULL;
}

static struct perun_error *end_stack(struct memcheck_reader *reader)
{
	TRY(valgrind_place_find(reader->builder, &reader->stack, PERUN_ROOT,
				&reader->record.place));
	reader->stack.count = 0;
	return NULL;
}

static struct perun_error *in_stack(struct memcheck_reader *reader, struct span path,
				    struct span text)
{
	struct frame_text *frame = &reader->frame;
	if (!path.length)
		return end_stack(reader);
	if (span_is(path, "/frame"))
		return end_frame(reader);
	if (span_is(path, "/frame/ip"))
		return to_hex(text, &frame->address);
	if (span_is(path, "/frame/line")) {
		int64_t line;
		TRY(to_number(text, &line));
		frame->line = line <= UINT32_MAX ? (uint32_t)line : 0;
	}
	struct span *field = span_is(path, "/frame/fn")	    ? &frame->name
			     : span_is(path, "/frame/obj")  ? &frame->object
			     : span_is(path, "/frame/file") ? &frame->file
			     : span_is(path, "/frame/dir")  ? &reader->directory
							    : NULL;
	return field ? keep(reader, text, field) : NULL;
}

/* "48 (16 direct, 32 indirect) bytes in 1 blocks are definitely lost in loss record 2 of 3" */
static struct perun_error *read_leak_text(struct record *record, struct span text)
{
	for (struct span before = span_of(""), word; (word = span_next_word(&text)).length;
	     before = word) {
		if (span_is(before, "direct,") && is_digit(*word.at))
			TRY(to_number(word, &record->indirect));
		else if (span_is(before, "record") && is_digit(*word.at))
			TRY(to_number(word, &record->number));
	}
	return NULL;
}

static uint32_t find_record(const struct memcheck_reader *reader, uint64_t unique)
{
	return id_table_find(&reader->by_unique, hash_pair(unique, 0), id,
			     reader->records.at[id].unique == unique);
}

static struct perun_error *end_error(struct memcheck_reader *reader)
{
	struct record *record = &reader->record;
	if (!record->kind)
		return fail("this <error> has no <kind>; the file is damaged");
	if (!record->place.node)
		TRY(end_stack(reader));
	if (is_leak_kind(record->kind)) {
		reader->search += record->number && record->number <= reader->last_number;
		reader->last_number = record->number;
		record->search = reader->search;
	} else if (find_record(reader, record->unique) == NONE) {
		TRY(id_table_add(&reader->by_unique, hash_pair(record->unique, 0),
				 reader->records.count));
	}
	record->occurrences = 1;
	TRY(vec_push(&reader->records, *record));
	*record = (struct record){ 0 };
	return NULL;
}

static struct perun_error *in_error(struct memcheck_reader *reader, struct span path,
				    struct span text)
{
	struct record *record = &reader->record;
	if (!path.length)
		return end_error(reader);
	/* Further stacks tell where the block was allocated or freed. */
	if (span_drop_prefix(&path, "/stack"))
		return record->place.node ? NULL : in_stack(reader, path, text);
	if (span_is(path, "/unique"))
		return to_hex(text, &record->unique);
	if (span_is(path, "/xwhat/leakedbytes"))
		return to_number(text, &record->leaked);
	if (span_is(path, "/xwhat/text") && record->kind && is_leak_kind(record->kind))
		return read_leak_text(record, text);
	if (!span_is(path, "/kind"))
		return NULL;
	return is_error_kind(text) ? string_keep(&reader->texts, text, &record->kind)
				   : fail("'%.*s' is not a kind of error; the file is damaged",
					  SPAN_EXCERPT(text));
}

/* A forked child also counts its parent's errors, which are not in its file. */
static struct perun_error *in_count(struct memcheck_reader *reader, struct span path,
				    struct span text)
{
	if (span_is(path, "/count"))
		return to_number(text, &reader->pair_count);
	if (span_is(path, "/unique"))
		return to_hex(text, &reader->pair_unique);
	uint32_t id = path.length ? NONE : find_record(reader, reader->pair_unique);
	if (id != NONE)
		reader->records.at[id].occurrences = MAX(reader->pair_count, 1);
	return NULL;
}

static struct perun_error *add_counter(struct memcheck_reader *reader, const char *name,
				       const char *unit, struct span text)
{
	int64_t value;
	uint32_t metric;
	TRY(to_number(text, &value));
	TRY(valgrind_metric(reader->builder, name, unit, COMBINE_SUM, &metric));
	return valgrind_cost(reader->builder, metric, (struct valgrind_place){ 0 }, PERUN_NO_THREAD,
			     value);
}

static struct perun_error *read_protocol(struct memcheck_reader *reader, struct span version)
{
	reader->has_protocol = true;
	return span_is(version, "4") || span_is(version, "5") || span_is(version, "6")
		       ? NULL
		       : fail("protocol '%.*s' is not read; versions 4 to 6 are",
			      SPAN_EXCERPT(version));
}

static struct perun_error *on_element(void *context, struct span path, struct span text)
{
	struct memcheck_reader *reader = context;
	if (!span_drop_prefix(&path, "/" ROOT_ELEMENT))
		return fail("this XML is not Valgrind's; write one with 'valgrind --xml=yes'");
	if (span_drop_prefix(&path, "/errorcounts/pair"))
		return in_count(reader, path, text);
	if (span_is(path, "/error") || span_starts(path, "/error/"))
		return in_error(reader, span_from(path, strlen("/error")), text);
	if (span_is(path, "/protocolversion"))
		return read_protocol(reader, text);
	if (span_is(path, "/protocoltool") && !span_is(text, "memcheck"))
		return fail("this is the output of '%.*s'; only Memcheck's XML is read",
			    SPAN_EXCERPT(text));
	if (span_is(path, "/args/argv/exe") || span_is(path, "/args/argv/arg")) {
		TRY(vec_push(&reader->command, NULL));
		return string_keep(&reader->texts, text, vec_last(&reader->command));
	}
	if (span_is(path, "/status/state") && span_is(text, "FINISHED"))
		reader->last_number = INT64_MAX;
	if (span_is(path, "/fatal_signal/signame"))
		return builder_loss(reader->builder, "fatal_signal", 1,
				    "the program died of %.*s, so later errors are missing",
				    SPAN_EXCERPT(text));
	if (span_is(path, "/heap_summary/total_heap_usage/bytes_allocated"))
		return add_counter(reader, "alloc_bytes", "bytes", text);
	if (span_is(path, "/heap_summary/total_heap_usage/allocs"))
		return add_counter(reader, "alloc_count", "count", text);
	return NULL;
}

static bool is_current(const struct memcheck_reader *reader, const struct record *record)
{
	return !is_leak_kind(record->kind) || record->search == reader->search;
}

static struct perun_error *add_records(struct memcheck_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	/* Indirect losses that have records of their own would count twice. */
	bool lists_indirect = false;
	vec_for_each(record, &reader->records)
		lists_indirect |=
			is_current(reader, record) && !strcmp(record->kind, "Leak_IndirectlyLost");
	vec_for_each(record, &reader->records) {
		if (!is_current(reader, record))
			continue;
		uint32_t kind;
		TRY(builder_thread(builder, &(struct thread){ -1, -1, "", "", record->kind, 0 },
				   &kind));
		int64_t elsewhere = lists_indirect ? MIN(record->indirect, record->leaked) : 0;
		TRY(valgrind_cost(builder, reader->errors, record->place, kind, 1));
		TRY(valgrind_cost(builder, reader->occurrences, record->place, kind,
				  record->occurrences));
		TRY(valgrind_cost(builder, reader->leaked, record->place, kind,
				  record->leaked - elsewhere));
	}
	return NULL;
}

static struct perun_error *memcheck_read(struct input **input, const struct read_options *options,
					 struct perun_builder *builder)
{
	(void)options;
	SCOPED(memcheck_reader) reader = { .builder = builder };
	start_frame(&reader);
	TRY(valgrind_metric(builder, ERRORS_METRIC, "count", COMBINE_SUM, &reader.errors));
	TRY(valgrind_metric(builder, OCCURRENCES_METRIC, "count", COMBINE_SUM,
			    &reader.occurrences));
	TRY(valgrind_metric(builder, LEAKED_METRIC, "bytes", COMBINE_SUM, &reader.leaked));
	bool is_cut_short = false;
	TRY(xml_read(*input, on_element, &reader, &is_cut_short));
	if (!reader.has_protocol)
		return fail(
			"it has no <protocolversion>; write it again with 'valgrind --xml=yes'");
	TRY(add_records(&reader));
	TRY(run_set_command(builder_run(builder), &builder->profile->strings, reader.command.at,
			    reader.command.count));
	return builder_loss(
		builder, "cut_short", is_cut_short,
		"the XML is cut short, so later errors, their counts and the leaks may be "
		"missing; the program was killed, or called exec");
}

static bool memcheck_sniff(struct span head)
{
	static const char root[] = "<" ROOT_ELEMENT;
	struct span rest = head, line = span_trim(sniff_line(&rest));
	return (span_starts(line, "<?xml") || span_starts(line, "<!") || span_starts(line, root)) &&
	       memmem(head.at, MIN(head.length, 64 << 10), root, strlen(root));
}

const struct format memcheck_format = {
	.name = "memcheck",
	.source = "memcheck",
	.is_text = true,
	.sniff = memcheck_sniff,
	.read = memcheck_read,
};
