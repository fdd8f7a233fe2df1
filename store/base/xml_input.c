#include "base/xml_input.h"

#include <ctype.h>
#include <expat.h>

#include "base/files.h"

enum {
	/* expat scans an unfinished token again with each block. */
	BLOCK_BYTES = 4 << 20
};

struct xml_reader {
	XML_Parser parser;
	xml_handler *handler;
	void *context;
	byte_vec path, text;
	struct perun_error *error;
	bool has_root;
};

static void xml_reader_release(struct xml_reader *reader)
{
	XML_ParserFree(reader->parser);
	vec_release(&reader->path);
	vec_release(&reader->text);
}

static void stop_on(struct xml_reader *reader, struct perun_error *error)
{
	if (reader->error) {
		perun_error_free(error);
	} else if (error) {
		reader->error = error;
		XML_StopParser(reader->parser, XML_FALSE);
	}
}

static void on_start(void *data, const char *name, const char **attributes)
{
	(void)attributes;
	struct xml_reader *reader = data;
	reader->has_root = true;
	reader->text.count = 0;
	stop_on(reader, vec_push(&reader->path, '/'));
	stop_on(reader, vec_append(&reader->path, name, strlen(name)));
	if (reader->path.count > MAX_XML_PATH)
		stop_on(reader, fail("the names of the open elements pass the limit of %d bytes",
				     MAX_XML_PATH));
}

static void on_end(void *data, const char *name)
{
	struct xml_reader *reader = data;
	if (reader->error)
		return;
	struct span text = span_of_bytes(&reader->text);
	while (text.length && isspace((unsigned char)*text.at))
		text = span_from(text, 1);
	while (text.length && isspace((unsigned char)span_end(text)[-1]))
		text.length--;
	stop_on(reader,
		reader->handler(reader->context,
				(struct span){ reader->path.at, reader->path.count }, text));
	reader->path.count -= strlen(name) + 1;
	reader->text.count = 0;
}

/* Paths and arguments need not be UTF-8, so they are parsed as Latin-1, which this undoes. */
static void on_text(void *data, const char *text, int length)
{
	struct xml_reader *reader = data;
	if (reader->text.count > MAX_LINE_BYTES)
		stop_on(reader,
			fail("a text is longer than the limit of %d MiB", MAX_LINE_BYTES >> 20));
	stop_on(reader, vec_reserve(&reader->text, length));
	for (int i = 0; i < length && !reader->error; i++) {
		unsigned byte = (unsigned char)text[i];
		if ((byte & 0xfe) == 0xc2 && i + 1 < length)
			byte = byte << 6 | (text[++i] & 0x3f);
		reader->text.at[reader->text.count++] = (char)byte;
	}
}

static void on_doctype(void *data, const char *name, const char *system, const char *public,
		       int has_subset)
{
	(void)name;
	if (system || public || has_subset)
		stop_on(data, fail("a DOCTYPE that can declare entities is refused; remove it"));
}

static struct perun_error *parse(struct xml_reader *reader, struct input *input, bool *is_cut_short)
{
	for (;;) {
		TRY(input_fill(input, BLOCK_BYTES));
		int size = (int)MIN(input_buffered(input), BLOCK_BYTES);
		char *block = size ? XML_GetBuffer(reader->parser, size) : NULL;
		if (size && !block)
			return &out_of_memory;
		/* Valgrind does not escape control characters, and XML forbids them. */
		for (int i = 0; i < size; i++) {
			char c = *input->at++;
			block[i] = (char)(c > 0 && c < ' ' && !strchr("\t\n\r", c) ? '?' : c);
		}
		bool is_fine = size ? XML_ParseBuffer(reader->parser, size, false)
				    : XML_Parse(reader->parser, "", 0, true);
		if (reader->error)
			return TAKE(reader->error);
		*is_cut_short = !size && reader->path.count;
		if (!size && (is_fine || *is_cut_short))
			return NULL;
		enum XML_Error cause = XML_GetErrorCode(reader->parser);
		if (!is_fine)
			return fail(
				"%s; the XML is damaged%s", XML_ErrorString(cause),
				reader->has_root && size
					? ", or several processes wrote it: put %p in --xml-file, and not in --log-file"
					: "");
	}
}

struct perun_error *xml_read(struct input *input, xml_handler *handler, void *context,
			     bool *is_cut_short)
{
	SCOPED(xml_reader) reader = { XML_ParserCreate("ISO-8859-1"), handler, .context = context };
	if (!reader.parser)
		return &out_of_memory;
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	/* XML allows nothing before its declaration, but editors put blank lines there. */
	uint64_t skipped_lines = 0;
	while (input_buffered(input) && isspace((unsigned char)*input->at))
		skipped_lines += *input->at++ == '\n';
	struct perun_error *error = parse(&reader, input, is_cut_short);
	return error_wrap(error, "line %" PRIu64,
			  skipped_lines + XML_GetCurrentLineNumber(reader.parser));
}
