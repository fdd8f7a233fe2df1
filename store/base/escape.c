#include "base/escape.h"

#include <wchar.h>

struct glyph glyph_at(struct span text)
{
	static const int32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const struct glyph stray = { -1, 1 };
	const uint8_t *bytes = (const uint8_t *)text.at;
	if (bytes[0] < 0x80)
		return (struct glyph){ bytes[0], 1 };
	int size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || (size_t)size > text.length)
		return stray;
	int32_t code = bytes[0] & 0x7f >> size;
	for (int i = 1; i < size; i++) {
		if (bytes[i] >> 6 != 2)
			return stray;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return stray;
	return (struct glyph){ code, size };
}

static bool is_printable(int32_t code)
{
	if (code < 0x7f)
		return code >= ' ';
	return code >= 0xa0 && !(code >= 0x2028 && code <= 0x202e) &&
	       !(code >= 0x2066 && code <= 0x2069) && code != 0xfffe && code != 0xffff;
}

size_t glyph_width(struct glyph glyph)
{
	if (!is_printable(glyph.code))
		return 4 * (size_t)glyph.size;
	int width = glyph.code < 0x80 ? 1 : wcwidth(glyph.code);
	return width < 0 ? 1 : (size_t)width;
}

size_t printable_width(struct span text)
{
	size_t width = 0;
	for (struct glyph glyph; text.length; text = span_from(text, (size_t)glyph.size))
		width += glyph_width(glyph = glyph_at(text));
	return width;
}

/* Copy @text, but let @escape write each character that is in @special or not printable. */
static void write_escaped(FILE *out, struct span text, const char *special,
			  void (*escape)(FILE *, struct glyph, const char *bytes))
{
	const char *clean = text.at;
	for (struct glyph glyph; text.length; text = span_from(text, (size_t)glyph.size)) {
		glyph = glyph_at(text);
		if (is_printable(glyph.code) && (glyph.code > '\\' || !strchr(special, glyph.code)))
			continue;
		fwrite(clean, 1, (size_t)(text.at - clean), out);
		escape(out, glyph, text.at);
		clean = text.at + glyph.size;
	}
	fwrite(clean, 1, (size_t)(text.at - clean), out);
}

static void escape_bytes(FILE *out, struct glyph glyph, const char *bytes)
{
	for (int i = 0; i < glyph.size; i++)
		fprintf(out, "\\x%02x", (uint8_t)bytes[i]);
}

void write_printable(FILE *out, struct span text)
{
	write_escaped(out, text, "", escape_bytes);
}

static void escape_json(FILE *out, struct glyph glyph, const char *bytes)
{
	if (is_printable(glyph.code))
		fprintf(out, "\\%c", *bytes);
	else
		fprintf(out, "\\u%04x", glyph.code < 0 ? 0xfffd : (unsigned)glyph.code);
}

void write_json_string(FILE *out, struct span text)
{
	putc('"', out);
	write_escaped(out, text, "\"\\", escape_json);
	putc('"', out);
}

static void escape_xml(FILE *out, struct glyph glyph, const char *bytes)
{
	if (!is_printable(glyph.code))
		escape_bytes(out, glyph, bytes);
	else if (*bytes == '<' || *bytes == '>')
		fputs(*bytes == '<' ? "&lt;" : "&gt;", out);
	else
		fputs(*bytes == '&' ? "&amp;" : *bytes == '"' ? "&quot;" : "&#39;", out);
}

void write_xml_text(FILE *out, struct span text)
{
	write_escaped(out, text, "<>&\"'", escape_xml);
}

void write_csv_text(FILE *out, struct span text, bool to_terminal)
{
	size_t blanks = 0;
	while (blanks < text.length && (unsigned char)text.at[blanks] <= ' ')
		blanks++;
	bool is_formula = (blanks < text.length && strchr("=+-@", text.at[blanks])) ||
			  (blanks && strchr("\t\r\n", text.at[0]));
	/* Some countries' spreadsheets split at semicolons. */
	bool needs_quotes = !text.length || blanks;
	for (const char *sign = ",;\"\t\r\n"; *sign; sign++)
		needs_quotes |= memchr(text.at, *sign, text.length) != NULL;
	fputs(needs_quotes ? "\"" : "", out);
	fputs(is_formula ? "'" : "", out);
	while (text.length) {
		const char *quote = memchr(text.at, '"', text.length);
		struct span piece = span_between(text.at, quote ? quote + 1 : span_end(text));
		if (to_terminal)
			write_printable(out, piece);
		else
			fwrite(piece.at, 1, piece.length, out);
		fputs(quote ? "\"" : "", out);
		text = span_from(text, piece.length);
	}
	fputs(needs_quotes ? "\"" : "", out);
}
