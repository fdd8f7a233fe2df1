/*
 * Massif's output: a header, then snapshots. Some have a tree, whose root is the allocator and
 * whose children are callers.
 */
#include "formats/formats.h"
#include "formats/valgrind_stack.h"

/* Massif stops at 200 frames, not counting inlined ones. */
enum {
	MAX_TREE_DEPTH = 2000
};

enum amount {
	AMOUNT_HEAP,
	AMOUNT_EXTRA,
	AMOUNT_STACKS,
	AMOUNTS,
};

static const struct {
	const char *key, *metric;
} amounts[AMOUNTS] = {
	{ "mem_heap_B=", "heap_peak" },
	{ "mem_heap_extra_B=", "heap_extra_peak" },
	{ "mem_stacks_B=", "stack_peak" },
};

struct holding {
	struct valgrind_place place;
	int64_t bytes;
};

/** Who held the heap at one instant. */
struct heap {
	VEC(struct holding) holdings;
	int64_t bytes, below_threshold;
};

/** A node of the tree whose callers are still being read. */
struct open_node {
	int64_t callers_left, bytes_left;
};

struct massif_reader {
	struct perun_builder *builder;
	struct input *input;
	struct span line; /* the next one; its start is NULL at the end */
	int64_t time_factor;
	uint32_t metrics[AMOUNTS];
	int64_t peaks[AMOUNTS];
	struct heap current, largest;
	VEC(struct open_node) open;
	valgrind_frame_vec frames;
	bool counts_pages;
};

static void massif_reader_release(struct massif_reader *reader)
{
	vec_release(&reader->current.holdings);
	vec_release(&reader->largest.holdings);
	vec_release(&reader->open);
	vec_release(&reader->frames);
}

static struct perun_error *advance(struct massif_reader *reader)
{
	do {
		TRY(input_line(reader->input, &reader->line));
		if (!reader->line.at)
			return NULL;
		reader->line = span_trim(reader->line);
	} while (!reader->line.length || *reader->line.at == '#');
	return NULL;
}

static struct perun_error *unexpected(const struct massif_reader *reader, const char *wanted)
{
	if (!reader->line.at || reader->input->unterminated)
		return fail("the file is cut short before '%s'; run Massif again", wanted);
	return fail("expected '%s', not '%.*s'; the file is damaged", wanted,
		    SPAN_EXCERPT(reader->line));
}

static bool to_amount(struct span text, int64_t *ret)
{
	uint64_t number;
	if (!span_to_decimal(text, &number) || number > INT64_MAX)
		return false;
	*ret = (int64_t)number;
	return true;
}

static struct perun_error *read_number(struct massif_reader *reader, const char *key, int64_t *ret)
{
	struct span value = reader->line;
	if (!span_drop_prefix(&value, key))
		return unexpected(reader, key);
	if (!to_amount(span_trim(value), ret))
		return fail("'%.*s' needs a number from 0 to 2^63; the file is damaged",
			    SPAN_EXCERPT(reader->line));
	return advance(reader);
}

static struct perun_error *read_header(struct massif_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	bool has_command = false;
	TRY(advance(reader));
	/* An argument with a line break makes the command go on for several lines. */
	while (!span_drop_prefix(&reader->line, "time_unit:")) {
		if (!has_command && span_drop_prefix(&reader->line, "cmd:")) {
			TRY(builder_fact(builder, RUN_COMMAND, span_trim(reader->line)));
			has_command = true;
		} else if (!reader->line.at) {
			return unexpected(reader, "time_unit:");
		} else if (!has_command) {
			static const char option[] = "--pages-as-heap=yes";
			reader->counts_pages |= !!memmem(reader->line.at, reader->line.length,
							 option, strlen(option));
		}
		TRY(advance(reader));
	}
	struct span unit = span_trim(reader->line);
	if (!span_is(unit, "i") && !span_is(unit, "ms") && !span_is(unit, "B"))
		return fail("the time unit is i, ms or B, not '%.*s'; the file is damaged",
			    SPAN_EXCERPT(unit));
	reader->time_factor = span_is(unit, "ms") ? 1000000 : 1;
	TRY(run_set_label(builder_run(builder), &builder->profile->strings,
			  span_of(TIME_UNIT_LABEL), unit));
	return advance(reader);
}

/* The open frames hold @bytes. @outermost, if not NULL, stands for the callers that are missing. */
static struct perun_error *hold(struct massif_reader *reader, const char *outermost, int64_t bytes)
{
	if (!bytes)
		return NULL;
	struct holding holding = { .bytes = bytes };
	if (outermost)
		TRY(perun_builder_call(reader->builder, PERUN_ROOT, outermost, NULL, NULL,
				       &holding.place.node));
	if (reader->frames.count || !outermost)
		TRY(valgrind_place_find(reader->builder, &reader->frames, holding.place.node,
					&holding.place));
	return vec_push(&reader->current.holdings, holding);
}

static bool has_reached_main(const struct massif_reader *reader)
{
	return reader->frames.count &&
	       !strcmp(reader->builder->profile->functions.at[vec_last(&reader->frames)->function]
			       .name,
		       "main");
}

static struct perun_error *read_node(struct massif_reader *reader)
{
	struct span text = reader->line.at ? reader->line : span_of("");
	struct span head = span_next_word(&text), size = span_next_word(&text);
	struct open_node node;
	if (!span_drop_prefix(&head, "n") || !span_drop_suffix(&head, ":") ||
	    !to_amount(head, &node.callers_left) || !to_amount(size, &node.bytes_left) ||
	    !(text = span_trim(text)).length)
		return unexpected(reader, "nCALLERS: BYTES FRAME");
	if (!reader->open.count) {
		reader->counts_pages |= span_starts(text, "(page allocation");
		if (node.bytes_left > reader->current.bytes)
			return fail("the tree holds more than mem_heap_B; the file is damaged");
		TRY(hold(reader, NULL, reader->current.bytes - node.bytes_left));
		return vec_push(&reader->open, node);
	}
	struct open_node *callee = vec_last(&reader->open);
	callee->callers_left--;
	if ((callee->bytes_left -= node.bytes_left) < 0)
		return fail("the callers hold more than the frame above them; the file is damaged");
	if (span_starts(text, "in ") && !node.callers_left) {
		if (has_reached_main(reader))
			return hold(reader, NULL, node.bytes_left);
		reader->current.below_threshold += node.bytes_left;
		return hold(reader, reader->frames.count ? TRUNCATED_STACK : "[below threshold]",
			    node.bytes_left);
	}
	if (reader->frames.count == MAX_TREE_DEPTH)
		return fail("the tree is deeper than the limit of %d frames", MAX_TREE_DEPTH);
	struct frame_text frame = frame_text_parse(text);
	TRY(vec_resize(&reader->frames, reader->frames.count + 1));
	TRY(valgrind_frame_make(reader->builder, &frame, vec_last(&reader->frames)));
	return vec_push(&reader->open, node);
}

static struct perun_error *read_tree(struct massif_reader *reader)
{
	do {
		TRY(read_node(reader));
		while (reader->open.count && !vec_last(&reader->open)->callers_left) {
			TRY(hold(reader, NULL, vec_last(&reader->open)->bytes_left));
			reader->open.count--;
			reader->frames.count -= !!reader->frames.count;
		}
		TRY(advance(reader));
	} while (reader->open.count);
	return NULL;
}

static struct perun_error *add_entry(struct massif_reader *reader, enum amount amount,
				     uint32_t node, int64_t bytes)
{
	uint32_t *metric = &reader->metrics[amount];
	/* Stacks are measured only on request. */
	if (*metric == NONE && bytes)
		TRY(valgrind_metric(reader->builder, amounts[amount].metric, "bytes", COMBINE_PEAK,
				    metric));
	return bytes || amount == AMOUNT_HEAP
		       ? builder_snapshot_entry(
				 reader->builder,
				 (struct snapshot_entry){ bytes, node, PERUN_NO_THREAD, *metric })
		       : NULL;
}

static struct perun_error *read_snapshot(struct massif_reader *reader)
{
	int64_t number = 0, time = 0, bytes[AMOUNTS] = { 0 };
	TRY(read_number(reader, "snapshot=", &number));
	TRY(read_number(reader, "time=", &time));
	if (__builtin_mul_overflow(time, reader->time_factor, &time))
		return fail("the time is beyond 2^63 ns; the file is damaged");
	for (int i = 0; i < AMOUNTS; i++) {
		TRY(read_number(reader, amounts[i].key, &bytes[i]));
		reader->peaks[i] = MAX(reader->peaks[i], bytes[i]);
	}
	bool has_tree = span_is(reader->line, "heap_tree=detailed") ||
			span_is(reader->line, "heap_tree=peak");
	if (!has_tree && !span_is(reader->line, "heap_tree=empty"))
		return unexpected(reader, "heap_tree=empty|detailed|peak");
	TRY(advance(reader));

	struct heap *heap = &reader->current;
	heap->holdings.count = 0;
	heap->below_threshold = 0;
	heap->bytes = bytes[AMOUNT_HEAP];
	if (has_tree)
		TRY(read_tree(reader));
	TRY(builder_snapshot(reader->builder, (struct snapshot){ time, .kind = PERUN_HEAP }));
	vec_for_each(holding, &heap->holdings)
		TRY(add_entry(reader, AMOUNT_HEAP, holding->place.node, holding->bytes));
	for (int i = heap->holdings.count ? AMOUNT_EXTRA : AMOUNT_HEAP; i < AMOUNTS; i++)
		TRY(add_entry(reader, (enum amount)i, PERUN_ROOT, bytes[i]));
	if (has_tree && heap->bytes > reader->largest.bytes) {
		struct heap smaller = reader->largest;
		reader->largest = *heap;
		*heap = smaller;
	}
	return NULL;
}

static struct perun_error *read_lines(struct massif_reader *reader)
{
	TRY(read_header(reader));
	do
		TRY(read_snapshot(reader));
	while (reader->line.at);
	return NULL;
}

static struct perun_error *add_peaks(struct massif_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	const struct heap *largest = &reader->largest;
	int64_t unexplained = reader->peaks[AMOUNT_HEAP] - largest->bytes;
	reader->current.holdings.count = 0;
	TRY(hold(reader, "[no snapshot]", unexplained));
	TRY(vec_append(&reader->current.holdings, largest->holdings.at, largest->holdings.count));
	vec_for_each(holding, &reader->current.holdings)
		TRY(valgrind_cost(builder, reader->metrics[AMOUNT_HEAP], holding->place,
				  PERUN_NO_THREAD, holding->bytes));
	for (int i = AMOUNT_EXTRA; i < AMOUNTS; i++)
		TRY(valgrind_cost(builder, reader->metrics[i], (struct valgrind_place){ 0 },
				  PERUN_NO_THREAD, reader->peaks[i]));
	TRY(builder_loss(builder, "peak_without_stacks", unexplained,
			 "Massif kept no stacks at the peak, so %" PRId64
			 " bytes are in [no snapshot], and the rest is as in the largest snapshot "
			 "that has stacks; run it with --detailed-freq=1",
			 unexplained));
	/* The frames that stand for it say enough about a little. */
	if (largest->below_threshold <= largest->bytes / 100)
		return NULL;
	return builder_loss(builder, "below_threshold", largest->below_threshold,
			    "Massif left out the callers of %" PRId64
			    " bytes of the peak; run it with --threshold=0",
			    largest->below_threshold);
}

static struct perun_error *massif_read(struct input **input, const struct read_options *options,
				       struct perun_builder *builder)
{
	(void)options;
	SCOPED(massif_reader) reader = { builder, *input, .metrics = { NONE, NONE, NONE } };
	for (int i = AMOUNT_HEAP; i <= AMOUNT_EXTRA; i++)
		TRY(valgrind_metric(builder, amounts[i].metric, "bytes", COMBINE_PEAK,
				    &reader.metrics[i]));
	struct perun_error *error = read_lines(&reader);
	if (error)
		return error_wrap(error, "line %" PRIu64, (*input)->line);
	/* Mapped pages are not comparable with heap blocks. */
	if (reader.counts_pages) {
		TRY(builder_fact(builder, RUN_SOURCE, span_of("massif-pages")));
		vec_for_each(metric, &builder->profile->metrics)
			metric->source = builder_run(builder)->facts[RUN_SOURCE];
	}
	return add_peaks(&reader);
}

/* Cachegrind's files start with "desc:" and "cmd:" too. */
static bool massif_sniff(struct span head)
{
	struct span line = span_trim(sniff_line(&head));
	if (!span_starts(line, "desc:") && !span_starts(line, "cmd:"))
		return false;
	while (line.length && !span_starts(line, "time_unit:") && !span_starts(line, "events:"))
		line = span_trim(sniff_line(&head));
	return span_starts(line, "time_unit:");
}

const struct format massif_format = {
	.name = "massif",
	.source = "massif",
	.is_text = true,
	.sniff = massif_sniff,
	.read = massif_read,
};
