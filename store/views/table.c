#include "views/table.h"

#include "base/escape.h"

enum {
	GAP = 2,
	MAX_LEVELS =
		32, /* of indentation, or a tree's text would grow with the square of its depth */
	ROOMY = 28, /* names get this much before a spare column is kept */
	NARROWEST = 8,	/* and are never cut below this */
	MAX_PADDED = 60 /* without a terminal, longer names push their row's later cells aside */
};

#define ELLIPSIS ".."

static void begin_style(const struct terminal *terminal, enum style style)
{
	static const char *const codes[] = { "", "\033[1m", "\033[2m", "\033[31m", "\033[32m" };
	if (terminal->colour)
		fputs(codes[style], terminal->out);
}

static void end_style(const struct terminal *terminal, enum style style)
{
	if (terminal->colour && style != STYLE_PLAIN)
		fputs("\033[0m", terminal->out);
}

void print_styled(const struct terminal *terminal, enum style style, const char *text)
{
	begin_style(terminal, style);
	write_printable(terminal->out, span_of(text));
	end_style(terminal, style);
}

static struct span text_of(const struct cell *cell)
{
	return span_of(cell->text ? cell->text : cell->number.text);
}

static size_t indent_of(const struct cell *cell)
{
	return 2 * MIN(cell->depth, MAX_LEVELS);
}

struct layout {
	const struct terminal *terminal;
	const struct table_column *columns;
	size_t count;
	size_t widths[MAX_COLUMNS]; /* 0 for a column that is left out */
};

static bool can_cut(const struct layout *layout, size_t column)
{
	return layout->columns[column].fit >= FIT_KEEP_START;
}

/* The width of a line if no column that can be cut is wider than @cap. */
static size_t line_width(const struct layout *layout, size_t cap)
{
	size_t total = 0;
	for (size_t i = 0; i < layout->count; i++)
		if (layout->widths[i])
			total += (total ? GAP : 0) + (can_cut(layout, i)
							      ? MIN(layout->widths[i], cap)
							      : layout->widths[i]);
	return total;
}

static void fit_columns(struct layout *layout)
{
	size_t room = layout->terminal->width, cap = room ? room : MAX_PADDED;
	for (int spare = MAX_COLUMNS; room && spare && line_width(layout, ROOMY) > room; spare--)
		for (size_t i = 0; i < layout->count; i++)
			if (layout->columns[i].spare == spare)
				layout->widths[i] = 0;
	while (room && cap > NARROWEST && line_width(layout, cap) > room)
		cap--;
	for (size_t i = 0; i < layout->count; i++)
		if (can_cut(layout, i))
			layout->widths[i] = MIN(layout->widths[i], cap);
}

/* Shorten @text, which is *@width wide, to at most @room. */
static struct span cut(struct span text, bool keep_end, size_t room, size_t *width)
{
	struct span rest = text;
	size_t passed = 0;
	while (rest.length) {
		struct glyph glyph = glyph_at(rest);
		if (keep_end ? *width - passed <= room : passed + glyph_width(glyph) > room)
			break;
		passed += glyph_width(glyph);
		rest = span_from(rest, (size_t)glyph.size);
	}
	*width = keep_end ? *width - passed : passed;
	return keep_end ? rest : span_between(text.at, rest.at);
}

/* Padding is owed, not written, so that no line ends in spaces. */
static void print_cell(const struct layout *layout, size_t column, const struct cell *cell,
		       size_t *owed)
{
	FILE *out = layout->terminal->out;
	enum fit fit = layout->columns[column].fit;
	size_t room = layout->widths[column], indent = indent_of(cell);
	struct span text = text_of(cell);
	size_t width = printable_width(text);
	bool too_long = layout->terminal->width && indent + width > room;
	if (too_long)
		indent = MIN(indent, room - MIN(room, MAX(MIN(width, ROOMY), NARROWEST)));
	/* The depth is written into the end of an indentation that falls short. */
	char mark[24] = "";
	if (indent < 2 * cell->depth)
		snprintf(mark, sizeof(mark), "[%zu] ", cell->depth);
	if (strlen(mark) + strlen(ELLIPSIS) >= room)
		*mark = '\0';
	indent = MAX(indent, strlen(mark));
	too_long = layout->terminal->width && indent + width > room;
	if (too_long) {
		text = cut(text, fit == FIT_KEEP_END, room - indent - strlen(ELLIPSIS), &width);
		width += strlen(ELLIPSIS);
	}
	size_t padding = room - MIN(room, indent + width);
	*owed += indent + (fit == FIT_NUMBER ? padding : 0);
	if (width) {
		fprintf(out, "%*s", (int)*owed, mark);
		*owed = 0;
		begin_style(layout->terminal, cell->style);
		fputs(too_long && fit == FIT_KEEP_END ? ELLIPSIS : "", out);
		write_printable(out, text);
		fputs(too_long && fit != FIT_KEEP_END ? ELLIPSIS : "", out);
		end_style(layout->terminal, cell->style);
	}
	*owed += GAP + (fit == FIT_NUMBER ? 0 : padding);
}

static void print_row(const struct layout *layout, const struct cell *cells)
{
	size_t owed = 0;
	for (size_t i = 0; i < layout->count; i++)
		if (layout->widths[i])
			print_cell(layout, i, &cells[i], &owed);
	putc('\n', layout->terminal->out);
}

struct perun_error *table_print(const struct terminal *terminal, const struct table_column *columns,
				size_t column_count, size_t rows, fill_row *fill, void *context)
{
	struct layout layout = { terminal, columns, column_count, { 0 } };
	struct cell cells[MAX_COLUMNS];
	for (size_t row = 0; row < rows; row++) {
		memset(cells, 0, column_count * sizeof(*cells));
		TRY(fill(context, row, cells));
		for (size_t i = 0; i < column_count; i++) {
			size_t width = indent_of(&cells[i]) + printable_width(text_of(&cells[i]));
			layout.widths[i] = MAX(layout.widths[i], width);
		}
	}
	bool has_titles = false;
	for (size_t i = 0; i < column_count; i++) {
		has_titles |= *columns[i].title != 0;
		cells[i] = (struct cell){ .text = columns[i].title, .style = STYLE_BOLD };
		if (layout.widths[i])
			layout.widths[i] =
				MAX(layout.widths[i], printable_width(span_of(columns[i].title)));
	}
	fit_columns(&layout);
	if (rows && has_titles)
		print_row(&layout, cells);
	for (size_t row = 0; row < rows && !ferror(terminal->out); row++) {
		memset(cells, 0, column_count * sizeof(*cells));
		TRY(fill(context, row, cells));
		print_row(&layout, cells);
	}
	return NULL;
}
