#include "base/json_input.h"

#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "base/files.h"

enum {
	READ_BYTES = 256 << 10,
	BLOCK_VALUES = 4096,
	MAX_ITEMS = (1 << JSON_COUNT_BITS) - 1,
	MAX_PLAIN_DIGITS = 18,
	STRIDE = 64,
	FORGET_BYTES = 32 << 10, /* of input, after which visited values are freed */
};

/* yajl does not check its allocations, so one that fails leaves it by a jump. */
struct yajl_memory {
	void *blocks[16]; /* it has at most 8 at a time */
	jmp_buf escape;
};

static void **place_of(struct yajl_memory *memory, const void *block)
{
	for (size_t i = 0; i < COUNT_OF(memory->blocks); i++)
		if (memory->blocks[i] == block)
			return &memory->blocks[i];
	longjmp(memory->escape, 1);
}

static void *resize_block(void *memory, void *block, size_t size)
{
	void **place = place_of(memory, block), *resized = realloc(block, size);
	if (!resized)
		longjmp(((struct yajl_memory *)memory)->escape, 1);
	return *place = resized;
}

static void *allocate_block(void *memory, size_t size)
{
	return resize_block(memory, NULL, size);
}

static void free_block(void *memory, void *block)
{
	*place_of(memory, block) = NULL;
	free(block);
}

struct parser {
	yajl_handle yajl;
	struct yajl_memory yajl_memory;
	struct json_memory *memory;
	struct perun_error *error; /* why a callback stopped the parse */
	uint64_t block_offset, tokens;
	size_t depth;
	const struct json_visitor *visitor; /* or NULL */
	size_t visited_depth;		    /* the containers down to it give their items away */
	uint64_t forgotten;		    /* the offset at which memory was last freed */
	bool in_string, escaped;	    /* of the search for non-finite numbers */
	/* The items so far of each container that is open; the last is the next level's owner. */
	VEC(struct json_value) open[MAX_JSON_DEPTH + 1];
};

static void parser_release(struct parser *parser)
{
	for (size_t i = 0; i < COUNT_OF(parser->yajl_memory.blocks); i++)
		free(parser->yajl_memory.blocks[i]);
	for (size_t i = 0; i < COUNT_OF(parser->open); i++)
		vec_release(&parser->open[i]);
}

void json_memory_release(struct json_memory *memory)
{
	arena_release(&memory->texts);
	vec_for_each(block, &memory->blocks)
		free(*block);
	vec_release(&memory->blocks);
}

static uint64_t position(const struct parser *parser)
{
	return parser->block_offset + yajl_get_bytes_consumed(parser->yajl);
}

static bool is_visited(const struct parser *parser)
{
	return parser->visitor && parser->depth == parser->visited_depth;
}

/* A visited container holds no more than a key and its value. */
static struct span visited_key(const struct parser *parser)
{
	return parser->open[parser->depth].count == 2 ? json_text(parser->open[parser->depth].at)
						      : span_of("");
}

/* Give away the value that has just ended, unless it is a key. */
static struct perun_error *visit(struct parser *parser)
{
	__typeof__(*parser->open) *items = &parser->open[parser->depth];
	if (items->count == 1 && parser->depth && vec_last(items - 1)->type == JSON_OBJECT)
		return NULL;
	TRY(parser->visitor->take(parser->visitor->context, visited_key(parser), vec_last(items)));
	items->count = 0;
	return NULL;
}

/* Between the items of a visited container, nothing refers to the values so far. */
static void forget(struct parser *parser, uint64_t offset)
{
	if (offset < parser->forgotten + FORGET_BYTES || parser->open[parser->depth].count)
		return;
	json_memory_release(parser->memory);
	*parser->memory = (struct json_memory){ 0 };
	parser->forgotten = offset;
}

/* Add the value whose token of @length bytes has just ended. */
static struct perun_error *add(struct parser *parser, struct json_value value, size_t length)
{
	uint64_t end = position(parser);
	value.offset = end - MIN(end, length);
	parser->tokens++;
	if (UNLIKELY(parser->open[parser->depth].count == MAX_ITEMS))
		return fail("a list has more items than the limit of %d", MAX_ITEMS);
	TRY(vec_push(&parser->open[parser->depth], value));
	if (is_visited(parser) && value.type < JSON_ARRAY) {
		TRY(visit(parser));
		forget(parser, end);
	}
	return NULL;
}

static struct perun_error *too_long(void)
{
	return fail("a value is longer than the limit of %d MiB", MAX_LINE_BYTES >> 20);
}

static struct perun_error *add_text(struct parser *parser, enum json_type type, struct span text)
{
	size_t token_length = text.length + (type == JSON_STRING ? 2 : 0);
	SCOPED_VEC byte_vec clean = { 0 };
	if (UNLIKELY(memchr(text.at, '\0', text.length))) {
		for (const char *at = text.at; at < span_end(text); at++)
			TRY(*at ? vec_push(&clean, *at) : vec_append(&clean, "\xef\xbf\xbd", 3));
		text = (struct span){ clean.at, clean.count };
	}
	if (text.length > MAX_LINE_BYTES)
		return too_long();
	struct json_value value = { .type = type, .count = text.length };
	TRY(arena_copy(&parser->memory->texts, text, &value.text));
	return add(parser, value, token_length);
}

static struct perun_error *add_number(struct parser *parser, struct span text)
{
	bool negative = text.at[0] == '-';
	size_t token_length = text.length;
	/* JSON has one type of number, and some writers give them all a fraction. */
	span_drop_suffix(&text, ".0");
	if (text.length > MAX_PLAIN_DIGITS)
		return add_text(parser, JSON_NUMBER, text);
	int64_t number = 0;
	for (size_t i = negative; i < text.length; i++) {
		if (!is_digit(text.at[i]))
			return add_text(parser, JSON_NUMBER, text);
		number = number * 10 + (text.at[i] - '0');
	}
	struct json_value value = { .type = JSON_INTEGER, .integer = negative ? -number : number };
	return add(parser, value, token_length);
}

static struct perun_error *open_container(struct parser *parser, enum json_type type)
{
	if (parser->depth == MAX_JSON_DEPTH)
		return fail("the JSON is nested deeper than the limit of %d levels",
			    MAX_JSON_DEPTH);
	TRY(add(parser, (struct json_value){ .type = type }, 1));
	bool open = false;
	if (is_visited(parser))
		TRY(parser->visitor->enter(parser->visitor->context, visited_key(parser), type,
					   &open));
	parser->visited_depth += open;
	parser->depth++;
	return NULL;
}

static struct perun_error *gather_items(struct parser *parser)
{
	struct json_memory *memory = parser->memory;
	__typeof__(*parser->open) *items = &parser->open[parser->depth--];
	struct json_value *owner = vec_last(&parser->open[parser->depth]);
	size_t count = owner->count = items->count;
	TRY(vec_reserve(&memory->blocks, 1));
	/* A long column stays where it grew. */
	if (count > BLOCK_VALUES / 4) {
		owner->items = memory->blocks.at[memory->blocks.count++] = TAKE(items->at);
		items->capacity = 0;
	} else if (count) {
		if (count > memory->room) {
			TRY(ALLOCATE(memory->free, BLOCK_VALUES));
			memory->blocks.at[memory->blocks.count++] = memory->free;
			memory->room = BLOCK_VALUES;
		}
		owner->items = memcpy(memory->free, items->at, count * sizeof(*items->at));
		memory->free += count;
		memory->room -= count;
	}
	items->count = 0;
	return NULL;
}

static struct perun_error *close_container(struct parser *parser)
{
	if (is_visited(parser)) {
		TRY(parser->visitor->leave(parser->visitor->context));
		parser->visited_depth = --parser->depth;
		parser->open[parser->depth].count = 0;
	} else {
		TRY(gather_items(parser));
		if (!is_visited(parser))
			return NULL;
		TRY(visit(parser));
	}
	forget(parser, position(parser));
	return NULL;
}

static int proceed(struct parser *parser, struct perun_error *error)
{
	parser->error = error;
	return !error;
}

static int on_null(void *parser)
{
	return proceed(parser, add(parser, json_null, 4));
}

static int on_boolean(void *parser, int truth)
{
	struct json_value value = { .type = JSON_BOOLEAN, .integer = !!truth };
	return proceed(parser, add(parser, value, truth ? 4 : 5));
}

static int on_number(void *parser, const char *text, size_t length)
{
	return proceed(parser, add_number(parser, (struct span){ text, length }));
}

static int on_string(void *parser, const unsigned char *text, size_t length)
{
	struct span span = { (const char *)text, length };
	return proceed(parser, add_text(parser, JSON_STRING, span));
}

static int on_object(void *parser)
{
	return proceed(parser, open_container(parser, JSON_OBJECT));
}

static int on_array(void *parser)
{
	return proceed(parser, open_container(parser, JSON_ARRAY));
}

static int on_end(void *parser)
{
	return proceed(parser, close_container(parser));
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_string,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};

static struct perun_error *syntax_error(const struct parser *parser)
{
	unsigned char *message = yajl_get_error(parser->yajl, 0, NULL, 0);
	struct span cause = span_of((const char *)message);
	span_drop_suffix(&cause, "\n");
	span_drop_suffix(&cause, ".");
	struct perun_error *error =
		fail("this is not valid JSON (%.*s); get a new copy", (int)cause.length, cause.at);
	yajl_free_error(parser->yajl, message);
	return error;
}

static struct perun_error *feed(struct parser *parser, struct span text)
{
	if (!yajl_parse(parser->yajl, (const unsigned char *)text.at, text.length))
		return NULL;
	return error_wrap(parser->error ? parser->error : syntax_error(parser), "offset %" PRIu64,
			  position(parser));
}

/* Step over bytes that have no escape and start no such word. The compiler makes this SIMD. */
static bool skip_stride(const char *at, bool *in_string)
{
	uint8_t special = 0, quotes = 0;
	for (size_t i = 0; i < STRIDE; i++) {
		special |= (uint8_t)((at[i] == '\\') | (at[i] == 'N') | (at[i] == 'I'));
		quotes ^= at[i] == '"';
	}
	*in_string ^= quotes & !special;
	return !special;
}

/* How much of @block comes before a word that may be NaN or Infinity, which yajl refuses. */
static size_t before_non_finite(struct parser *parser, struct span block)
{
	bool in_string = parser->in_string;
	size_t i = parser->escaped;
	for (size_t next_try = 0; i < block.length; i++) {
		if (i >= next_try) {
			while (i + STRIDE < block.length && skip_stride(block.at + i, &in_string))
				i += STRIDE;
			next_try = i + STRIDE;
		}
		char c = block.at[i];
		in_string ^= c == '"';
		if (c == '\\')
			i++;
		else if ((c == 'N' || c == 'I') && !in_string)
			break;
	}
	parser->in_string = in_string;
	parser->escaped = i > block.length;
	i = MIN(i, block.length);
	/* A sign goes with what follows it. */
	return i - (i && !in_string && !parser->escaped && block.at[i - 1] == '-');
}

static struct perun_error *feed_non_finite(struct parser *parser, struct input *input)
{
	struct span rest = input_head(input);
	bool known = span_drop_prefix(&rest, "NaN") || span_drop_prefix(&rest, "Infinity") ||
		     span_drop_prefix(&rest, "-Infinity");
	TRY(feed(parser, known ? span_of("null") : (struct span){ rest.at, 1 }));
	input->at = rest.at + !known;
	return NULL;
}

static struct perun_error *parse_blocks(struct parser *parser, struct input *input)
{
	/* yajl scans an unfinished token anew with each block, so blocks grow with the token. */
	for (size_t unfinished = 0;;) {
		size_t wanted = MAX(unfinished, READ_BYTES);
		TRY(input_fill(input, wanted));
		size_t length = MIN(input_buffered(input), wanted);
		uint64_t tokens = parser->tokens;
		parser->block_offset = input_offset(input);
		if (!length)
			return NULL;
		if ((parser->block_offset + length) >> JSON_OFFSET_BITS)
			return fail("the JSON is larger than the limit of %d GiB",
				    1 << (JSON_OFFSET_BITS - 30));
		if (parser->visitor && parser->visitor->allows_non_finite)
			length = before_non_finite(parser, (struct span){ input->at, length });
		TRY(length ? feed(parser, (struct span){ input->at, length })
			   : feed_non_finite(parser, input));
		input->at += length;
		unfinished = parser->tokens == tokens ? unfinished + length : 0;
		if (unfinished > MAX_LINE_BYTES)
			return error_wrap(too_long(), "offset %" PRIu64,
					  input_offset(input) - unfinished);
	}
}

static struct perun_error *parse(struct parser *parser, struct input *input)
{
	yajl_alloc_funcs allocator = { allocate_block, resize_block, free_block,
				       &parser->yajl_memory };
	if (setjmp(parser->yajl_memory.escape))
		return &out_of_memory;
	parser->yajl = yajl_alloc(&callbacks, &allocator, parser);
	/* Names are bytes, and one that is not UTF-8 should not cost the whole file. */
	yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
	TRY(parse_blocks(parser, input));
	if (yajl_complete_parse(parser->yajl) || !parser->tokens)
		return error_wrap(parser->error ? parser->error
						: fail("the JSON is cut short; get a new copy"),
				  "offset %" PRIu64, parser->block_offset);
	return NULL;
}

struct perun_error *json_read(struct input *input, struct json_memory *memory,
			      struct json_value *ret)
{
	SCOPED(parser) parser = { .memory = memory };
	TRY(parse(&parser, input));
	*ret = parser.open[0].at[0];
	return NULL;
}

struct perun_error *json_visit(struct input *input, const struct json_visitor *visitor)
{
	SCOPED(json_memory) memory = { 0 };
	SCOPED(parser) parser = { .memory = &memory, .visitor = visitor };
	return parse(&parser, input);
}

struct perun_error *json_read_embedded(const struct json_value *holder, struct json_memory *memory,
				       struct json_value *ret)
{
	AUTO(input) *input = NULL;
	TRY(input_from_memory("", holder->text, holder->count, &input));
	return error_wrap(json_read(input, memory, ret), "in the string at offset %" PRIu64,
			  (uint64_t)holder->offset);
}
