/* The jitdump format: a header, then records that load code, move it, and give its lines. */
#include "base/cursor.h"
#include "base/escape.h"
#include "base/sort.h"
#include "symbols/jit.h"

enum {
	MAGIC = 0x4A695444,
	HEADER_BYTES = 40,
	FLAG_CYCLE_TIMES = 1,
	PREFIX_BYTES = 16,
	MAX_RECORD_BYTES = 256 << 20,

	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_LINES = 2,

	/* V8 and LLVM add this to line addresses, as "perf inject" puts an ELF header first. */
	ELF_HEADER_BYTES = 0x40,
};

struct loaded_code {
	uint64_t index, offset, size;
};

struct dump_reader {
	struct binary *binary;
	/* Lines come just before their code, and hold its addresses until it arrives. */
	VEC(struct jit_line) lines;
	uint64_t lines_for;
	VEC(struct loaded_code) loaded;
	struct id_table by_index;
};

static void dump_reader_release(struct dump_reader *reader)
{
	vec_release(&reader->lines);
	vec_release(&reader->loaded);
	id_table_release(&reader->by_index);
}

/*
 * V8 may write freed memory, NULs and all, where a file's name belongs. So a name ends at the
 * NUL that an address in the code follows.
 */
static struct span take_file_name(struct cursor *body, uint64_t code, bool is_last)
{
	const char *start = (const char *)body->at;
	for (;;) {
		cursor_string(body);
		if (body->overrun || !cursor_left(body) ||
		    (!is_last && cursor_left(body) >= 8 &&
		     load_u64(body->at) - code < MAX_RECORD_BYTES))
			break;
	}
	struct span name = span_between(start, (const char *)body->at);
	while (name.length && !name.at[name.length - 1])
		name.length--;
	return name;
}

static struct perun_error *read_lines(struct dump_reader *reader, struct cursor *body)
{
	reader->lines.count = 0;
	reader->lines_for = cursor_u64(body);
	struct jit_line line = { 0 };
	for (uint64_t count = cursor_u64(body); count-- && !body->overrun;) {
		line.offset = cursor_u64(body);
		line.line = cursor_u32(body);
		cursor_u32(body); /* the column */
		struct span file = take_file_name(body, reader->lines_for, !count);
		if (!file.length || memchr(file.at, '\0', file.length) || glyph_at(file).code < ' ')
			line.file = span_is(file, "\xff") ? line.file : NULL; /* the same again */
		else
			TRY(string_keep(&reader->binary->jit->strings, file, &line.file));
		TRY(vec_push(&reader->lines, line));
	}
	return NULL;
}

/* V8's names end in " FILE:LINE:COLUMN". */
static struct perun_error *file_in_name(struct jit *jit, struct span name, const char **ret)
{
	const char *space = memchr(name.at, ' ', name.length);
	for (int i = 0; i < 2; i++) {
		const char *colon = memrchr(name.at, ':', name.length);
		if (!space || !colon || colon <= space + 1 ||
		    !span_consists_of(span_between(colon + 1, span_end(name)), "0123456789"))
			return NULL;
		name = span_between(name.at, colon);
	}
	return string_keep(&jit->strings, span_between(space + 1, span_end(name)), ret);
}

static uint64_t offset_key(const void *line)
{
	return ((const struct jit_line *)line)->offset;
}

static struct perun_error *attach_lines(struct dump_reader *reader, uint64_t address,
					struct span name, const struct loaded_code *code)
{
	struct jit *jit = reader->binary->jit;
	if (reader->lines_for != address || !reader->lines.count)
		return NULL;
	const char *own_file = NULL;
	TRY(file_in_name(jit, name, &own_file));
	TRY(vec_sort_by_key(&reader->lines, offset_key));
	if (reader->lines.at[0].offset - address >= ELF_HEADER_BYTES)
		address += ELF_HEADER_BYTES;
	vec_for_each(line, &reader->lines)
		if (line->offset - address < code->size)
			TRY(vec_push(&jit->lines,
				     (struct jit_line){ code->offset + line->offset - address,
							line->file ? line->file : own_file,
							line->line }));
	reader->lines.count = 0;
	return vec_push(&jit->lines, (struct jit_line){ .offset = code->offset + code->size });
}

static uint32_t find_loaded(const struct dump_reader *reader, uint64_t index)
{
	return id_table_find(&reader->by_index, hash_pair(index, 0), id,
			     reader->loaded.at[id].index == index);
}

static struct perun_error *read_load(struct dump_reader *reader, uint64_t time, struct cursor *body)
{
	struct jit *jit = reader->binary->jit;
	cursor_take(body, 2, 8); /* pid and tid, and an address that is the next one again */
	uint64_t address = cursor_u64(body);
	struct loaded_code code = { .size = cursor_u64(body) };
	code.index = cursor_u64(body);
	struct span name = cursor_string(body);
	const uint8_t *bytes = cursor_take(body, code.size, 1);
	if (body->overrun || !code.size)
		return NULL;

	TRY(binary_list_symbol(reader->binary, name, code.size, &code.offset));
	TRY(vec_push(&jit->bodies, (struct jit_body){ code.offset, jit->bytes.count }));
	TRY(vec_append(&jit->bytes, bytes, code.size));
	TRY(attach_lines(reader, address, name, &code));
	uint32_t known = find_loaded(reader, code.index);
	if (known == NONE) {
		TRY(vec_push(&reader->loaded, code));
		TRY(id_table_add(&reader->by_index, hash_pair(code.index, 0),
				 reader->loaded.count - 1));
	} else {
		reader->loaded.at[known] = code;
	}
	return jit_place(jit, (struct jit_placement){ address, address + code.size, time,
						      .offset = code.offset });
}

static struct perun_error *read_move(struct dump_reader *reader, uint64_t time, struct cursor *body)
{
	cursor_take(body, 3, 8); /* pid and tid, the new address again, and the old one */
	uint64_t address = cursor_u64(body);
	cursor_u64(body); /* the size, which cannot change */
	uint32_t known = find_loaded(reader, cursor_u64(body));
	if (known == NONE || body->overrun)
		return NULL;
	const struct loaded_code *code = &reader->loaded.at[known];
	return jit_place(reader->binary->jit,
			 (struct jit_placement){ address, address + code->size, time,
						 .offset = code->offset });
}

static struct perun_error *read_record(struct dump_reader *reader, struct input *input, bool timed)
{
	size_t size =
		input_buffered(input) >= PREFIX_BYTES ? load_u32(input->at + 4) : PREFIX_BYTES;
	if (size < PREFIX_BYTES || size > MAX_RECORD_BYTES)
		return fail("a record claims a size of %zu bytes", size);
	TRY(input_fill(input, size));
	if (input_buffered(input) < size)
		return fail("it is cut short");
	uint32_t type = load_u32(input->at);
	uint64_t time = timed ? load_u64(input->at + 8) : 0;
	struct cursor body = cursor_over(input->at + PREFIX_BYTES, size - PREFIX_BYTES);
	input->at += size;
	if (type == CODE_LOAD)
		TRY(read_load(reader, time, &body));
	else if (type == CODE_MOVE)
		TRY(read_move(reader, time, &body));
	else if (type == CODE_LINES)
		TRY(read_lines(reader, &body));
	/* The code that follows a damaged line record is still sound. */
	if (body.overrun && type == CODE_LINES)
		reader->lines.count = 0;
	else if (body.overrun)
		return fail("a record is shorter than what it holds");
	return NULL;
}

struct perun_error *jitdump_read(struct input *input, struct binary *binary, bool timed)
{
	TRY(input_fill(input, HEADER_BYTES));
	if (input_buffered(input) < HEADER_BYTES || load_u32(input->at) != MAGIC)
		return fail("offset 0: it is no jitdump of this byte order");
	binary->jit->machine = (uint16_t)load_u32(input->at + 12);
	timed &= !(load_u64(input->at + 32) & FLAG_CYCLE_TIMES);
	TRY(input_skip(input, MAX(load_u32(input->at + 8), HEADER_BYTES)));

	SCOPED(dump_reader) reader = { .binary = binary };
	for (;;) {
		TRY(input_fill(input, PREFIX_BYTES));
		uint64_t offset = input_offset(input);
		if (!input_buffered(input))
			return NULL;
		TRY(error_wrap(read_record(&reader, input, timed), "offset %" PRIu64, offset));
	}
}
