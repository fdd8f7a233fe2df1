/* Writing untrusted names so that they stay text wherever they are read. */
#pragma once

#include <stdio.h>

#include "base/span.h"

/** One character of UTF-8, or one byte that is not part of any. */
struct glyph {
	int32_t code; /* -1 for such a byte */
	int size;
};

/** @text is not empty. */
struct glyph glyph_at(struct span text);

/* For terminals: control characters, direction overrides and stray bytes become \xNN. */
void write_printable(FILE *out, struct span text);
size_t glyph_width(struct glyph glyph);
size_t printable_width(struct span text);

/** With its quotes. Stray bytes become U+FFFD. */
void write_json_string(FILE *out, struct span text);

/** One cell, in quotes if need be. One that a spreadsheet would run gets a ' in front. */
void write_csv_text(FILE *out, struct span text, bool to_terminal);

/** For element content and quoted attributes; what XML cannot hold becomes \xNN. */
void write_xml_text(FILE *out, struct span text);
