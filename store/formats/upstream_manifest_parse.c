#include "base/files.h"
#include "formats/folded.h"
#include "formats/upstream.h"
#include "formats/upstream_manifest.h"

enum {
	MAX_LINES_ABOVE = 3, /* the headings, not counting blank ones and comments */
	MAX_ROWS = 100000,
	MAX_CELLS = 4096,
	MAX_VALUES = 10000000, /* rows times statistics */
	MAX_ROW_BYTES = 1 << 20,
	FIRST_STAT = 2,
};

void manifest_release(struct manifest *manifest)
{
	vec_release(&manifest->rows);
	upstream_stats_release(&manifest->stats);
}

static struct span take_part(struct span *text, char separator)
{
	const char *end = memchr(text->at, separator, text->length);
	struct span part = span_between(text->at, end ? end : span_end(*text));
	*text = span_from(*text, part.length + !!end);
	return span_trim(part);
}

static bool is_exit_heading(struct span cell)
{
	char letters[16] = "";
	size_t count = 0;
	for (const char *at = cell.at; at < span_end(cell) && count < sizeof(letters) - 1; at++)
		if (!strchr("\"_- ", *at))
			letters[count++] = *at;
	return !strcasecmp(letters, "exitcode") || !strcasecmp(letters, "exitstatus");
}

static bool is_stat_heading(struct span cell)
{
	take_part(&cell, '|');
	struct span comparison = take_part(&cell, '|');
	span_drop_suffix(&comparison, "\"");
	return span_is(comparison, "higher_is_better") || span_is(comparison, "lower_is_better") ||
	       span_is(comparison, "equality") || span_is(comparison, "auto");
}

/* What parts the cells of @line if it is the row of headings, else 0. Spreadsheets differ. */
static char separator_of_headings(struct span line)
{
	for (const char *separator = ",;\t"; *separator; separator++) {
		struct span rest = line;
		take_part(&rest, *separator);
		while (rest.length) {
			struct span cell = take_part(&rest, *separator);
			if (is_exit_heading(cell) || is_stat_heading(cell))
				return *separator;
		}
	}
	return '\0';
}

static bool is_comment(struct span line)
{
	return span_starts(span_trim(line), "#") || span_consists_of(line, ",;\t \"") ||
	       !line.length || span_starts(line, "sep=");
}

/* Take lines off @head, up to the headings, which mostly start with '#' like a comment. */
static char find_headings(struct span *head, struct span *line)
{
	head->length = MIN(head->length, MAX_ROW_BYTES);
	for (size_t others = 0; head->length && others <= MAX_LINES_ABOVE;) {
		*line = sniff_any_line(head);
		char separator = separator_of_headings(*line);
		if (separator)
			return separator;
		others += !is_comment(*line);
	}
	return '\0';
}

/* Folded stacks have separators too, and may call a function "exit_code". */
bool is_upstream_manifest(struct span head)
{
	struct span headings;
	char separator = json_first_key(head).length ? '\0' : find_headings(&head, &headings);
	if (!separator || (separator == ';' && folded_ends_in_count(headings)))
		return false;
	struct span row = sniff_line(&head), cells = row;
	struct decimal exit_code;
	take_part(&cells, separator);
	return !folded_ends_in_count(row) ||
	       signed_decimal_parse(take_part(&cells, separator), &exit_code);
}

struct csv {
	struct input *input;
	char separator;
	byte_vec text;
	VEC(size_t) ends; /* of each cell in the text */
};

static void csv_release(struct csv *csv)
{
	vec_release(&csv->text);
	vec_release(&csv->ends);
}

static struct span cell_at(const struct csv *csv, size_t index)
{
	if (index >= csv->ends.count)
		return span_of("");
	size_t start = index ? csv->ends.at[index - 1] : 0;
	return span_trim((struct span){ csv->text.at + start, csv->ends.at[index] - start });
}

static struct perun_error *split_line(struct csv *csv, struct span line, bool *is_quoted)
{
	if (csv->text.count + line.length > MAX_ROW_BYTES)
		return fail("the row is longer than the limit of 1 MiB; is a quote missing?");
	if (memchr(line.at, '\0', line.length))
		return fail("this is not text; the file is damaged, or is no manifest");
	bool at_start = !*is_quoted;
	for (const char *at = line.at; at < span_end(line); at++) {
		if (*at == '"' && *is_quoted && at + 1 < span_end(line) && at[1] == '"') {
			TRY(vec_push(&csv->text, *at++));
		} else if (*at == '"' && (*is_quoted || at_start)) {
			*is_quoted = !*is_quoted;
			at_start = false;
		} else if (*at == csv->separator && !*is_quoted) {
			TRY(vec_push(&csv->ends, csv->text.count));
			at_start = true;
		} else {
			TRY(vec_push(&csv->text, *at));
			at_start &= is_blank(*at);
		}
	}
	return NULL;
}

/* Split the row that starts with @line. A quoted cell may go on in the next. */
static struct perun_error *split_row(struct csv *csv, struct span line)
{
	bool is_quoted = false;
	csv->text.count = csv->ends.count = 0;
	TRY(vec_reserve(&csv->text, 1));
	for (;;) {
		TRY(split_line(csv, line, &is_quoted));
		if (csv->ends.count >= MAX_CELLS)
			return fail("the row has more cells than the limit of %d", MAX_CELLS);
		if (!is_quoted)
			return vec_push(&csv->ends, csv->text.count);
		TRY(vec_push(&csv->text, '\n'));
		TRY(input_line(csv->input, &line));
		if (!line.at)
			return fail("a quote is never closed; the file is cut short");
	}
}

/* A heading is "name|comparison|unit|aggregate|description", or the start of that. */
static struct perun_error *read_headings(const struct csv *csv, struct manifest *manifest)
{
	struct decimal number;
	if (signed_decimal_parse(cell_at(csv, 1), &number))
		return fail("this is a run; put a row like '#File,Exit_code' above it");
	size_t count = csv->ends.count;
	while (count > FIRST_STAT && !cell_at(csv, count - 1).length)
		count--;
	for (size_t i = FIRST_STAT; i < count; i++) {
		struct span heading = cell_at(csv, i), name = take_part(&heading, '|');
		struct span comparison = take_part(&heading, '|');
		if (is_exit_heading(name) && !is_exit_heading(cell_at(csv, 1)))
			return fail(
				"the file has to be the first column, and the exit code the second");
		TRY(upstream_stats_add(&manifest->stats, name, comparison,
				       take_part(&heading, '|')));
	}
	return NULL;
}

/* "1,234" is two different numbers in two countries, and must not pass for a label. */
static struct perun_error *check_stat(struct span cell)
{
	if (memchr(cell.at, ',', cell.length) && span_consists_of(cell, "0123456789,.- ") &&
	    is_digit(span_end(cell)[-1]))
		return fail("write '%.*s' with a decimal point, and without commas",
			    SPAN_EXCERPT(cell));
	return NULL;
}

static struct perun_error *read_run(const struct csv *csv, uint64_t line, struct manifest *manifest)
{
	struct span path = cell_at(csv, 0), code = cell_at(csv, 1);
	if (!path.length) {
		manifest->skipped_lines++;
		return NULL;
	}
	if (manifest->rows.count == MAX_ROWS)
		return fail("there are more runs than the limit of %d", MAX_ROWS);
	if (manifest->rows.count * manifest->stats.all.count >= MAX_VALUES)
		return fail("there are more values of statistics than the limit of %d", MAX_VALUES);
	struct decimal status = { 0 };
	if (code.length && (!signed_decimal_parse(code, &status) || status.scale))
		return fail("'%.*s' is no exit code; a row is like 'run1.folded,0,12.5'",
			    SPAN_EXCERPT(code));
	struct manifest_row row = { .line = line,
				    .exit_status = upstream_exit_status(status.digits) };
	TRY(string_keep(&manifest->stats.strings, path, &row.path));
	for (size_t i = 0; i < manifest->stats.all.count; i++) {
		TRY(check_stat(cell_at(csv, FIRST_STAT + i)));
		TRY(upstream_stats_push(&manifest->stats, i, cell_at(csv, FIRST_STAT + i)));
	}
	for (size_t i = FIRST_STAT + manifest->stats.all.count; i < csv->ends.count; i++)
		row.surplus_cells += cell_at(csv, i).length > 0;
	return vec_push(&manifest->rows, row);
}

static struct perun_error *read_row(struct csv *csv, struct span line, bool is_headings,
				    struct manifest *manifest)
{
	uint64_t number = csv->input->line;
	struct perun_error *error = split_row(csv, line);
	if (!error)
		error = is_headings ? read_headings(csv, manifest)
				    : read_run(csv, number, manifest);
	return error_wrap(error, "line %" PRIu64, number);
}

struct perun_error *manifest_parse(struct input *input, struct manifest *ret)
{
	TRY(input_fill(input, MAX_ROW_BYTES));
	struct span head = input_head(input), ignored;
	char separator = find_headings(&head, &ignored);
	SCOPED(csv) csv = { .input = input, .separator = (char)(separator ? separator : ',') };
	for (bool has_headings = false;;) {
		struct span line;
		TRY(input_line(input, &line));
		if (!line.at)
			break;
		/* Headings that are not the usual ones are the first line with two cells. */
		bool is_headings =
			!has_headings && (separator ? separator_of_headings(line) != 0
						    : !!memchr(line.at, ',', line.length));
		if (is_headings || (has_headings && !is_comment(line)))
			TRY(read_row(&csv, line, is_headings, ret));
		else
			ret->skipped_lines += !is_comment(line);
		has_headings |= is_headings;
	}
	return ret->rows.count ? NULL
			       : fail("it names no runs; a manifest has a row like "
				      "'#File,Exit_code', and then one for each run");
}
