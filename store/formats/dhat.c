/* The JSON of DHAT and of dhat-rs: program points, each with its counts and a stack. */
#include "base/json_input.h"
#include "formats/formats.h"
#include "formats/valgrind_stack.h"

enum {
	DHAT_VERSION = 2,
	MOST_COLUMNS = 6
};

struct column {
	const char *key, *metric, *unit;
	enum combination combination;
	const char *flag; /* the member of the file that says whether it is there, or NULL */
};

static const struct column heap_columns[MOST_COLUMNS] = {
	{ "tb", "alloc_bytes", "bytes", COMBINE_SUM, NULL },
	{ "tbk", "alloc_count", "count", COMBINE_SUM, NULL },
	{ "gb", "heap_peak", "bytes", COMBINE_PEAK, "bklt" },
	{ "eb", "leaked_bytes", "bytes", COMBINE_SUM, "bklt" },
	{ "rb", "read_bytes", "bytes", COMBINE_SUM, "bkacc" },
	{ "wb", "written_bytes", "bytes", COMBINE_SUM, "bkacc" },
};
static const struct column copy_columns[MOST_COLUMNS] = {
	{ "tb", "copied_bytes", "bytes", COMBINE_SUM, NULL },
	{ "tbk", "copy_count", "count", COMBINE_SUM, NULL },
};
static const struct column ad_hoc_columns[MOST_COLUMNS] = {
	{ "tb", "units", "count", COMBINE_SUM, NULL },
	{ "tbk", "events", "count", COMBINE_SUM, NULL },
};

struct dhat_reader {
	struct perun_builder *builder;
	const struct column *columns;
	uint32_t metrics[MOST_COLUMNS]; /* NONE for what the file lacks */
	valgrind_frame_vec table;	/* with an unknown frame at its end */
	valgrind_frame_vec stack;
	uint64_t unlisted_frames;
};

static void dhat_reader_release(struct dhat_reader *reader)
{
	vec_release(&reader->table);
	vec_release(&reader->stack);
}

/* The mode is free text: dhat-rs has "rust-heap" and "rust-ad-hoc". */
static struct perun_error *choose_metrics(struct dhat_reader *reader, const struct json_value *file)
{
	struct span mode = json_text(json_member(file, "mode"));
	reader->columns = span_ends(mode, "heap") || json_flag(file, "bklt") ? heap_columns
			  : span_ends(mode, "copy")			     ? copy_columns
									     : ad_hoc_columns;
	for (size_t i = 0; i < MOST_COLUMNS; i++) {
		const struct column *column = &reader->columns[i];
		reader->metrics[i] = NONE;
		if (column->key && (!column->flag || json_flag(file, column->flag)))
			TRY(valgrind_metric(reader->builder, column->metric, column->unit,
					    column->combination, &reader->metrics[i]));
	}
	return NULL;
}

static struct perun_error *require(const struct json_value *object, const char *key,
				   enum json_type type, const struct json_value **ret)
{
	*ret = json_member(object, key);
	return (*ret)->type == type ? NULL
				    : json_fail(object,
						"'%s' is missing or of the wrong type; "
						"the file is damaged, or is not DHAT's",
						key);
}

static struct perun_error *read_table(struct dhat_reader *reader, const struct json_value *texts)
{
	TRY(vec_resize(&reader->table, json_length(texts) + 1));
	for (size_t i = 0; i < reader->table.count; i++) {
		const struct json_value *item = json_item(texts, i);
		if (item != &json_null && item->type != JSON_STRING)
			return json_fail(item,
					 "a frame of 'ftbl' is no string; the file is damaged");
		struct frame_text text = frame_text_parse(json_text(item));
		TRY(valgrind_frame_make(reader->builder, &text, &reader->table.at[i]));
	}
	return NULL;
}

static struct perun_error *read_stack(struct dhat_reader *reader, const struct json_value *point)
{
	const struct json_value *indexes;
	TRY(require(point, "fs", JSON_ARRAY, &indexes));
	if (json_length(indexes) > MAX_DEPTH)
		return stack_too_deep();
	reader->stack.count = 0;
	for (size_t i = 0, listed = reader->table.count - 1; i < json_length(indexes); i++) {
		const struct json_value *index = json_item(indexes, i);
		if (index->type != JSON_INTEGER || index->integer < 0)
			return json_fail(index, "this is no index of a frame; the file is damaged");
		reader->unlisted_frames += (uint64_t)index->integer >= listed;
		TRY(vec_push(&reader->stack,
			     reader->table.at[MIN((uint64_t)index->integer, listed)]));
	}
	return NULL;
}

static struct perun_error *read_point(struct dhat_reader *reader, const struct json_value *point)
{
	struct valgrind_place place;
	TRY(read_stack(reader, point));
	TRY(valgrind_place_find(reader->builder, &reader->stack, PERUN_ROOT, &place));
	for (size_t i = 0; i < MOST_COLUMNS; i++) {
		const char *key = reader->columns[i].key;
		struct decimal value;
		if (reader->metrics[i] == NONE)
			continue;
		if (!json_decimal(json_member(point, key), &value) || value.scale ||
		    value.digits < 0)
			return json_fail(point,
					 "'%s' needs a whole number from 0 to 2^63; "
					 "the file is damaged",
					 key);
		TRY(valgrind_cost(reader->builder, reader->metrics[i], place, PERUN_NO_THREAD,
				  value.digits));
	}
	return NULL;
}

static struct perun_error *dhat_read(struct input **input, const struct read_options *options,
				     struct perun_builder *builder)
{
	(void)options;
	SCOPED(json_memory) memory = { 0 };
	SCOPED(dhat_reader) reader = { .builder = builder };
	struct json_value file;
	const struct json_value *version, *mode, *points, *texts;
	TRY(json_read(*input, &memory, &file));
	TRY(require(&file, "dhatFileVersion", JSON_INTEGER, &version));
	if (version->integer != DHAT_VERSION)
		return json_fail(version,
				 "this is version %" PRId64
				 " of DHAT's format, and only %d is read; "
				 "use Valgrind 3.17 or later",
				 version->integer, DHAT_VERSION);
	TRY(require(&file, "mode", JSON_STRING, &mode));
	TRY(require(&file, "pps", JSON_ARRAY, &points));
	TRY(require(&file, "ftbl", JSON_ARRAY, &texts));
	TRY(builder_fact(builder, RUN_COMMAND, json_text(json_member(&file, "cmd"))));
	TRY(choose_metrics(&reader, &file));
	TRY(read_table(&reader, texts));
	for (size_t i = 0; i < json_length(points); i++)
		TRY(read_point(&reader, json_item(points, i)));
	return builder_loss(builder, "unlisted_frames", reader.unlisted_frames,
			    "frames that the file's table lacks are shown as " UNKNOWN_FUNCTION
			    ": %" PRIu64,
			    reader.unlisted_frames);
}

/* A tool that sorts the keys moves the version away from the start. */
static bool dhat_sniff(struct span head)
{
	static const char key[] = "\"dhatFileVersion\"";
	return json_first_key(head).length &&
	       memmem(head.at, MIN(head.length, 1 << 20), key, strlen(key));
}

const struct format dhat_format = {
	.name = "dhat",
	.source = "dhat",
	.is_text = true,
	.sniff = dhat_sniff,
	.read = dhat_read,
};
