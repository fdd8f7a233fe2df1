/* The output of "perf stat": finds its lines among those of the program that it ran. */
#include "formats/formats.h"
#include "formats/perf_stat_counters.h"

#define TABLE_TITLE "Performance counter stats for "

enum section {
	OUTSIDE,
	TITLE, /* the command has line breaks in it */
	TABLE,
	TIMES,
	INTERVALS,
};

struct skipped_lines {
	uint64_t count, first;
};

struct stat_reader {
	struct stat_counters counters;
	struct input *input;
	enum section section;
	bool has_fields; /* it has lines of CSV or JSON */
	struct skipped_lines inside, outside;
	uint64_t unfinished_tables, other_commands;
};

static void stat_reader_release(struct stat_reader *reader)
{
	stat_counters_release(&reader->counters);
}

static bool is_interval_title(struct span text)
{
	return span_drop_prefix(&text, "#") && span_is(span_next_word(&text), "time") &&
	       span_ends(text, " events");
}

static bool parse_fields(struct span line, struct stat_line *ret)
{
	return line.length <= MAX_STAT_LINE &&
	       (stat_parse_json(line, ret) || stat_parse_csv(line, ret));
}

/* Take "':" or "' (5 runs):" off the end of a title. */
static bool take_title_end(struct span *text, struct span *repeats)
{
	struct span rest = *text;
	*repeats = span_of("");
	const char *open = memrchr(rest.at, '(', rest.length);
	if (open && span_drop_suffix(&rest, " runs):") && open < span_end(rest)) {
		*repeats = span_between(open + 1, span_end(rest));
		rest = span_trim(span_between(rest.at, open));
	} else if (!span_drop_suffix(&rest, ":")) {
		return false;
	}
	if (!span_drop_suffix(&rest, "'"))
		return false;
	*text = rest;
	return true;
}

static struct perun_error *read_title_end(struct stat_reader *reader, struct span *text)
{
	struct span repeats;
	reader->section = take_title_end(text, &repeats) ? TABLE : TITLE;
	struct perun_builder *builder = reader->counters.builder;
	return span_consists_of(repeats, "0123456789")
		       ? run_set_label(builder_run(builder), &builder->profile->strings,
				       span_of("repeats"), repeats)
		       : NULL;
}

static struct perun_error *read_title(struct stat_reader *reader, struct span command)
{
	reader->unfinished_tables += reader->section == TABLE;
	/* After intervals, the table is their summary. */
	if (reader->section != INTERVALS)
		stat_start_output(&reader->counters);
	TRY(read_title_end(reader, &command));
	if (!span_drop_prefix(&command, "'") || span_is(command, "system wide") ||
	    span_starts(command, "CPU(s) ") || span_starts(command, "BPF program(s) "))
		return NULL;
	struct perun_builder *builder = reader->counters.builder;
	const char *known = builder_run(builder)->facts[RUN_COMMAND];
	if (*known) {
		reader->other_commands += !span_is(command, known);
		return NULL;
	}
	TRY(builder_fact(builder, RUN_COMMAND, command));
	return builder_fact(builder, RUN_PROGRAM, span_basename(span_next_word(&command)));
}

static void skip_line(const struct stat_reader *reader, struct skipped_lines *skipped)
{
	if (!skipped->count++)
		skipped->first = reader->input->line;
}

static struct perun_error *cut_short(void)
{
	return fail("the file ends in the middle of a counter; get a complete copy");
}

/* A row of --table, such as "0.164 (-0.002) ##". */
static bool is_single_time(struct span text)
{
	struct decimal time;
	return stat_take_number(&text, &time) &&
	       (span_starts(text, " (+") || span_starts(text, " (-"));
}

static struct perun_error *read_table_line(struct stat_reader *reader, struct span text)
{
	struct stat_line line;
	if (reader->section == TABLE && reader->input->unterminated)
		return cut_short();
	if (is_single_time(text))
		return NULL;
	if (text.length <= MAX_STAT_LINE && stat_parse_text(text, &line) &&
	    (line.state == STAT_DERIVED || (line.time >= 0) == (reader->section == INTERVALS)))
		return stat_add_line(&reader->counters, &line);
	skip_line(reader, &reader->inside);
	return NULL;
}

static struct perun_error *read_other_line(struct stat_reader *reader, struct span whole)
{
	struct stat_line line;
	struct span text = span_trim(whole);
	bool is_known = parse_fields(whole, &line);
	if (reader->has_fields && reader->input->unterminated &&
	    (text.at[0] == '{' ? !span_ends(text, "}") : !is_known && is_digit(text.at[0])))
		return cut_short();
	if (!is_known) {
		if (text.at[0] != '#')
			skip_line(reader, &reader->outside);
		return NULL;
	}
	reader->has_fields |= line.state != STAT_DERIVED;
	return stat_add_line(&reader->counters, &line);
}

static struct perun_error *read_line(struct stat_reader *reader, struct span whole)
{
	struct span text = span_trim(whole);
	struct stat_line line;
	if (!text.length)
		return NULL;
	if (span_drop_prefix(&text, TABLE_TITLE))
		return read_title(reader, text);
	if (reader->section == TITLE)
		return read_title_end(reader, &text);
	if (span_starts(text, "# started on ")) {
		reader->unfinished_tables += reader->section == TABLE;
		reader->section = OUTSIDE;
		stat_start_output(&reader->counters);
		return NULL;
	}
	if (is_interval_title(text)) {
		reader->section = INTERVALS;
		return NULL;
	}
	if ((reader->section == TABLE || reader->section == TIMES) &&
	    stat_parse_seconds(text, &line)) {
		reader->section = TIMES;
		return stat_add_line(&reader->counters, &line);
	}
	if (reader->section == TABLE || reader->section == INTERVALS)
		return read_table_line(reader, text);
	return read_other_line(reader, whole);
}

static struct perun_error *finish(struct stat_reader *reader)
{
	struct perun_builder *builder = reader->counters.builder;
	/* Only a table has bounds that tell the program's lines from damaged ones of perf's. */
	struct skipped_lines skipped = reader->inside;
	if (reader->has_fields) {
		skipped.first = skipped.count ? skipped.first : reader->outside.first;
		skipped.count += reader->outside.count;
	}
	if (skipped.count && !reader->counters.readings.count)
		return fail("line %" PRIu64 " is no counter, and no other line has a count; "
			    "give the file as perf wrote it",
			    skipped.first);
	TRY(stat_finish(&reader->counters));
	TRY(builder_loss(builder, "skipped", skipped.count,
			 "lines that are no counters were skipped (%" PRIu64
			 " in all, from line %" PRIu64
			 "); 'perf stat -o FILE' keeps the program's own output apart",
			 skipped.count, skipped.first));
	TRY(builder_loss(builder, "cut_short",
			 reader->unfinished_tables + (reader->section == TABLE),
			 "a table ends before its elapsed time, so counters may be missing; "
			 "get a complete copy"));
	return builder_loss(builder, "mixed_commands", reader->other_commands,
			    "it holds the outputs of different commands, and shows their mean; "
			    "to compare them, give each a file of its own");
}

static struct perun_error *perf_stat_read(struct input **input, const struct read_options *options,
					  struct perun_builder *builder)
{
	(void)options;
	SCOPED(stat_reader) reader = { .counters.builder = builder, .input = *input };
	for (;;) {
		struct span line;
		TRY(input_line(*input, &line));
		if (!line.at)
			break;
		struct perun_error *error = read_line(&reader, line);
		if (error)
			return error_wrap(error, "line %" PRIu64, (*input)->line);
	}
	return finish(&reader);
}

/* The program's own output may come first, so any line can be the first of perf's. */
static bool perf_stat_sniff(struct span head)
{
	while (head.length) {
		struct span whole = sniff_any_line(&head), text = span_trim(whole);
		struct stat_line line;
		if (span_starts(text, TABLE_TITLE) || is_interval_title(text) ||
		    (parse_fields(whole, &line) && line.state != STAT_DERIVED))
			return true;
	}
	return false;
}

const struct format perf_stat_format = {
	.name = "perf-stat",
	.source = "perf-stat",
	.is_text = true,
	.sniff = perf_stat_sniff,
	.read = perf_stat_read,
};
