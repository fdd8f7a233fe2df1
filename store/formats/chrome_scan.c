/*
 * A trace need not be JSON: its list may lack the closing bracket, and may end in a comma. So this
 * only finds where each value ends, and hands the values to the JSON reader.
 */
#include "formats/chrome_scan.h"

#include <stdio.h>

#include "base/files.h"

enum {
	BATCH_BYTES = 64 << 10,
	MAX_VALUE_BYTES = 1 << 30,
};

void chrome_scan_release(struct chrome_scan *scan)
{
	json_memory_release(&scan->memory);
	vec_release(&scan->members);
}

/* Pass over white space, and give the byte after it, or EOF. */
static struct perun_error *peek(struct input *input, int *ret)
{
	for (;; input->at++) {
		TRY(input_fill(input, 1));
		*ret = input_buffered(input) ? (unsigned char)*input->at : EOF;
		if (*ret == EOF || !json_is_space(*input->at))
			return NULL;
	}
}

static struct perun_error *unexpected(const struct input *input, const char *wanted)
{
	if (!input_buffered(input))
		return fail("offset %" PRIu64 ": the JSON is cut short; get a new copy",
			    input_offset(input));
	return fail("offset %" PRIu64 ": this is not valid JSON (%s is missing); get a new copy",
		    input_offset(input), wanted);
}

struct extent {
	size_t length;
	int depth;
	bool in_string, whole;
};

/* @quote is in a string, whose opening quote bounds the search. */
static bool is_escaped(const char *quote)
{
	const char *first = quote;
	while (first[-1] == '\\')
		first--;
	return (quote - first) % 2;
}

/* Go on through @text, which starts with the value. */
static void extend(struct extent *extent, struct span text)
{
	struct extent at = *extent;
	while (at.length < text.length && !at.whole) {
		if (at.in_string) {
			const char *quote =
				memchr(text.at + at.length, '"', text.length - at.length);
			at.length = quote ? (size_t)(quote + 1 - text.at) : text.length;
			at.in_string = !quote || is_escaped(quote);
			at.whole = !at.in_string && !at.depth;
			continue;
		}
		char c = text.at[at.length++];
		if (c == '"') {
			at.in_string = true;
		} else if (c == '{' || c == '[') {
			/* The JSON reader refuses that, so there is no need to find its end. */
			at.whole = ++at.depth > MAX_JSON_DEPTH;
		} else if (at.depth) {
			at.whole = (c == '}' || c == ']') && !--at.depth;
		} else if (c == ',' || c == '}' || c == ']' || json_is_space(c)) {
			at.length--;
			at.whole = true;
		}
	}
	*extent = at;
}

/* Buffer the value that @input is at, or as much as there is of it. */
static struct perun_error *measure(struct input *input, struct extent *ret)
{
	*ret = (struct extent){ 0 };
	for (;;) {
		extend(ret, input_head(input));
		if (ret->whole)
			return ret->length ? NULL : unexpected(input, "a value");
		if (input->ended)
			return NULL;
		if (ret->length > MAX_VALUE_BYTES)
			return fail("offset %" PRIu64 ": a value is larger than the limit of 1 GiB",
				    input_offset(input));
		TRY(input_fill(input, ret->length + 1));
	}
}

/* An input for @text, which is at @offset in the file. */
static struct input window(struct span text, uint64_t offset)
{
	return (struct input){ .at = text.at,
			       .end = span_end(text),
			       .produced = offset + text.length,
			       .ended = true };
}

static struct perun_error *read_value(struct chrome_scan *scan, struct input *input)
{
	struct extent extent;
	struct json_value value;
	TRY(measure(input, &extent));
	struct input part = window((struct span){ input->at, extent.length }, input_offset(input));
	TRY(json_read(&part, &scan->memory, &value));
	input->at += extent.length;
	return vec_push(&scan->members, value);
}

/** Events as a JSON list, in which each is as far from the start as it is in the file. */
struct batch {
	byte_vec text;
	uint64_t offset;
};

static void batch_release(struct batch *batch)
{
	vec_release(&batch->text);
}

static struct perun_error *flush(struct chrome_scan *scan, struct batch *batch)
{
	if (!batch->text.count)
		return NULL;
	SCOPED(json_memory) memory = { 0 };
	struct json_value events;
	TRY(vec_push(&batch->text, ']'));
	struct input part =
		window((struct span){ batch->text.at, batch->text.count }, batch->offset);
	TRY(json_read(&part, &memory, &events));
	batch->text.count = 0;
	for (size_t i = 0; i < json_length(&events); i++)
		TRY(scan->visit(scan->context, &events.items[i]));
	return NULL;
}

static struct perun_error *take_event(struct chrome_scan *scan, struct batch *batch,
				      struct input *input, size_t length)
{
	uint64_t offset = input_offset(input);
	if (offset - batch->offset > BATCH_BYTES)
		TRY(flush(scan, batch));
	if (!batch->text.count)
		batch->offset = offset - 1;
	TRY(vec_push(&batch->text, batch->text.count ? ',' : '['));
	while (batch->offset + batch->text.count < offset)
		TRY(vec_push(&batch->text, ' '));
	TRY(vec_append(&batch->text, input->at, length));
	input->at += length;
	return NULL;
}

/* A lost quote or brace also makes an event seem endless, but the JSON reader stops at those. */
static struct perun_error *drop_last_event(struct chrome_scan *scan, struct input *input)
{
	SCOPED(json_memory) memory = { 0 };
	struct json_value ignored;
	struct perun_error *error = json_read(input, &memory, &ignored);
	scan->cut_short = true;
	return input_buffered(input) ? error : error_forgive(error);
}

/* @input is past the opening bracket. */
static struct perun_error *scan_events(struct chrome_scan *scan, struct input *input)
{
	SCOPED(batch) batch = { 0 };
	int next;
	scan->has_events = true;
	TRY(peek(input, &next));
	while (next != ']' && next != EOF) {
		struct extent extent;
		TRY(measure(input, &extent));
		if (!extent.whole) {
			TRY(flush(scan, &batch));
			return drop_last_event(scan, input);
		}
		TRY(take_event(scan, &batch, input, extent.length));
		TRY(peek(input, &next));
		if (next == ',') {
			input->at++;
			TRY(peek(input, &next));
		} else if (next != ']' && next != EOF) {
			TRY(flush(scan, &batch));
			return unexpected(input, "a comma");
		}
	}
	input->at += next == ']';
	return flush(scan, &batch);
}

static struct perun_error *scan_member(struct chrome_scan *scan, struct input *input)
{
	int next;
	TRY(read_value(scan, input));
	TRY(peek(input, &next));
	if (next != ':')
		return unexpected(input, "a colon");
	input->at++;
	TRY(peek(input, &next));
	if (next != '[' || !span_is(json_text(vec_last(&scan->members)), "traceEvents"))
		return read_value(scan, input);
	scan->members.count--;
	input->at++;
	return scan_events(scan, input);
}

static struct perun_error *scan_object(struct chrome_scan *scan, struct input *input)
{
	int next;
	TRY(peek(input, &next));
	while (next != '}') {
		if (next != '"')
			return unexpected(input, "a key");
		if (scan->members.count >> (JSON_COUNT_BITS - 1))
			return fail("the trace has more members than any real one");
		TRY(scan_member(scan, input));
		TRY(peek(input, &next));
		if (next == ',') {
			input->at++;
			TRY(peek(input, &next));
		} else if (next != '}') {
			return unexpected(input, "a comma");
		}
	}
	input->at++;
	scan->document = (struct json_value){ .type = JSON_OBJECT,
					      .count = scan->members.count,
					      .items = scan->members.at };
	return NULL;
}

struct perun_error *chrome_scan(struct chrome_scan *scan, struct input *input)
{
	int next;
	TRY(peek(input, &next));
	if (next != '[' && next != '{')
		return unexpected(input, "'[' or '{'");
	input->at++;
	TRY(next == '[' ? scan_events(scan, input) : scan_object(scan, input));
	TRY(peek(input, &next));
	if (next != EOF)
		return fail("offset %" PRIu64 ": text follows the end of the trace; keep one trace "
			    "in each file",
			    input_offset(input));
	return NULL;
}
