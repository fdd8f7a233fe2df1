#include "base/cursor.h"
#include "base/files.h"
#include "formats/folded.h"

/* A frame of the previous line. Sorted files repeat most of it, which needs no look-ups. */
struct known_frame {
	uint32_t end; /* the offset just after its name */
	uint32_t node;
};

struct folded_reader {
	struct perun_builder *builder;
	uint32_t metric;
	byte_vec previous;
	VEC(struct known_frame) frames;
	uint64_t stacks, rounded, with_two_counts, doubtful_comments;
};

static void folded_reader_release(struct folded_reader *reader)
{
	vec_release(&reader->previous);
	vec_release(&reader->frames);
}

/* Names hold spaces, so the count is what follows the last one. */
static struct span split_count(struct span *line)
{
	size_t at = line->length;
	while (at && !is_blank(line->at[at - 1]))
		at--;
	struct span count = span_from(*line, at);
	*line = span_trim((struct span){ line->at, at });
	return count;
}

bool folded_ends_in_count(struct span line)
{
	struct decimal ignored;
	line = span_trim(line);
	struct span count = split_count(&line);
	return line.length && decimal_parse(count, &ignored);
}

enum line_kind {
	LINE_STACK,
	LINE_COMMENT,
	LINE_DOUBTFUL, /* read as a comment, though it could be a stack */
};

/* Frames start with a hash too, such as Ruby's "#<Class:Foo>". */
static enum line_kind kind_of(struct span line)
{
	if (LIKELY(line.at[0] != '#') || span_starts(line, "#<"))
		return LINE_STACK;
	if (!folded_ends_in_count(line))
		return LINE_COMMENT;
	bool set_off = is_blank(line.at[1]) || line.at[1] == '#';
	if (memchr(line.at, ';', line.length))
		return set_off ? LINE_DOUBTFUL : LINE_STACK;
	return set_off ? LINE_COMMENT : LINE_DOUBTFUL;
}

static size_t common_prefix(const char *a, const char *b, size_t limit)
{
	enum {
		STRIDE = 64
	};
	size_t length = 0;
	while (length + STRIDE <= limit && !memcmp(a + length, b + length, STRIDE))
		length += STRIDE;
	while (length + 8 <= limit && load_u64(a + length) == load_u64(b + length))
		length += 8;
	while (length < limit && a[length] == b[length])
		length++;
	return length;
}

static struct perun_error *find_node(struct folded_reader *reader, struct span stack, uint32_t *ret)
{
	size_t same = common_prefix(stack.at, reader->previous.at,
				    MIN(stack.length, reader->previous.count));
	/* A frame is known if its name and the ';' after it are the same. */
	while (reader->frames.count && vec_last(&reader->frames)->end >= same)
		reader->frames.count--;
	uint32_t node = reader->frames.count ? vec_last(&reader->frames)->node : PERUN_ROOT;
	size_t start = reader->frames.count ? vec_last(&reader->frames)->end + 1 : 0;

	struct perun_builder *builder = reader->builder;
	for (size_t end; start <= stack.length; start = end + 1) {
		const char *separator = memchr(stack.at + start, ';', stack.length - start);
		end = separator ? (size_t)(separator - stack.at) : stack.length;
		if (reader->frames.count == MAX_DEPTH)
			return stack_too_deep();
		uint32_t function;
		TRY(builder_function(builder, (struct span){ stack.at + start, end - start },
				     builder->empty_string, builder->empty_string, &function));
		TRY(builder_child(builder, node, function, &node));
		TRY(vec_push(&reader->frames, (struct known_frame){ (uint32_t)end, node }));
	}
	*ret = node;
	reader->previous.count = same;
	return vec_append(&reader->previous, stack.at + same, stack.length - same);
}

static struct perun_error *read_count(struct folded_reader *reader, struct span text, int64_t *ret)
{
	struct decimal count;
	if (!decimal_parse(text, &count))
		return fail("'%.*s' is not a count from 0 to 2^63; "
			    "each line should look like 'main;work 12'",
			    SPAN_EXCERPT(text));
	const struct metric *metric = &reader->builder->profile->metrics.at[reader->metric];
	if (UNLIKELY(count.scale != metric->scale) &&
	    !builder_match_scale(reader->builder, reader->metric, &count))
		return fail("'%.*s' is too large beside counts with %d decimals; round those",
			    SPAN_EXCERPT(text), metric->scale);
	reader->rounded += count.rounded;
	*ret = count.digits;
	return NULL;
}

static struct perun_error *read_line(struct folded_reader *reader, struct span line)
{
	struct span stack = span_trim(line);
	enum line_kind kind = stack.length ? kind_of(stack) : LINE_COMMENT;
	if (kind != LINE_STACK) {
		reader->doubtful_comments += kind == LINE_DOUBTFUL;
		return NULL;
	}
	struct span count = split_count(&stack);
	/* Collapsing a sample without frames gives " 1", but a bare number is a line cut in two. */
	if (!stack.length && count.at == line.at)
		return fail("'%.*s' has no count; the file is cut short, or is not folded stacks",
			    SPAN_EXCERPT(count));
	struct cost cost = { .thread = PERUN_NO_THREAD };
	TRY(read_count(reader, count, &cost.value));
	TRY(find_node(reader, stack, &cost.place));
	if (reader->with_two_counts == reader->stacks++)
		reader->with_two_counts += folded_ends_in_count(stack);
	return builder_cost(reader->builder, reader->metric, cost);
}

static struct perun_error *folded_read(struct input **input, const struct read_options *options,
				       struct perun_builder *builder)
{
	(void)options;
	SCOPED(folded_reader) reader = { .builder = builder };
	TRY(perun_builder_metric(builder, "weight", "count", PERUN_SAMPLED, &reader.metric));
	for (;;) {
		struct span line;
		TRY(input_line(*input, &line));
		if (!line.at)
			break;
		struct perun_error *error = read_line(&reader, line);
		if (error)
			return error_wrap(error, "line %" PRIu64, (*input)->line);
	}
	if (!reader.stacks)
		return fail("it holds no stacks; check the command that wrote it");
	if (reader.with_two_counts == reader.stacks)
		TRY(builder_loss(
			builder, "two_counts", reader.stacks,
			"every line ends in two numbers, and the first was read as part of "
			"a name; if this is a diff, give its two sides as two files"));
	TRY(builder_loss(builder, "comments", reader.doubtful_comments,
			 "lines that start with '#' and end in a count were skipped as comments: "
			 "%" PRIu64 "; if they are stacks, rename their first frame",
			 reader.doubtful_comments));
	return builder_loss(builder, "rounded", reader.rounded,
			    "%" PRIu64 " counts were rounded to %d decimals", reader.rounded,
			    builder->profile->metrics.at[reader.metric].scale);
}

/* Lenient, so that a bad first line gets the reader's message about it. */
static bool folded_sniff(struct span head)
{
	for (int tries = 0; tries < 3 && head.length;) {
		struct span line = span_trim(sniff_any_line(&head));
		if (!line.length || kind_of(line) != LINE_STACK)
			continue;
		tries++;
		if (memchr(line.at, '\0', line.length))
			return false;
		if (folded_ends_in_count(line) ||
		    (memchr(line.at, ';', line.length) && is_digit(span_end(line)[-1])))
			return true;
	}
	return false;
}

const struct format folded_format = {
	.name = "folded",
	.source = "folded",
	.is_text = true,
	.sniff = folded_sniff,
	.read = folded_read,
	.write = folded_write,
};
