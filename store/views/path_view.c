#include "views/path_view.h"

#include "views/amounts.h"
#include "views/cells.h"
#include "views/json.h"

const char *path_kind_name(enum path_kind kind)
{
	static const char *const names[PATH_KINDS] = { "paths", "blocks", "edges" };
	return names[kind];
}

/** The source lines of a row, as its newer side has them. */
struct route {
	const struct perun_profile *profile;
	const struct path *path;
};

static struct route route_of(const struct path_table *table, const struct path_row *row)
{
	return (struct route){ table->overlay->profiles[newer_side(row)],
			       row->of[newer_side(row)] };
}

static const struct site *route_site(struct route route, size_t step)
{
	return &route.profile->sites.at[route.profile->steps.at[route.path->lines.first + step]];
}

static const char *route_file(struct route route, size_t step)
{
	return string_at(&route.profile->texts, route_site(route, step)->file);
}

static bool compares(const struct path_table *table)
{
	return table->overlay->profiles[TARGET];
}

/* Whole paths */

struct path_listing {
	struct route route;
	struct own_sources *sources;
	char place[320];
	byte_vec text;
};

static void path_listing_release(struct path_listing *listing)
{
	vec_release(&listing->text);
}

static struct perun_error *fill_line(void *context, size_t step, struct cell *cells)
{
	struct path_listing *listing = context;
	const char *file = route_file(listing->route, step);
	uint32_t line = route_site(listing->route, step)->line;
	const struct own_source *source;
	TRY(own_source_open(listing->sources, file, vec_last(&listing->route.profile->runs),
			    &source));
	snprintf(listing->place, sizeof(listing->place), "%s:%u", span_basename(span_of(file)).at,
		 line);
	TRY(source_line_text(&source->file, line, &listing->text));
	cells[0] = (struct cell){ listing->place, .style = STYLE_DIM, .depth = 1 };
	cells[1].text = listing->text.at;
	return NULL;
}

static void print_figures(const struct path_table *table, const struct path_row *row, FILE *out)
{
	if (!compares(table)) {
		fprintf(out, "  %s time%s, %s instructions: %s of the function, %s of all\n",
			format_amount(row->count[BASE], "").text, row->count[BASE] == 1 ? "" : "s",
			format_amount(row->instructions[BASE], "").text,
			format_share(row->share[BASE], 1).text,
			format_share(row->instructions[BASE], table->instructions[BASE]).text);
		return;
	}
	fprintf(out, "  %s -> %s times, %s instructions: %s -> %s of the function\n",
		format_amount(row->count[BASE], "").text,
		format_amount(row->count[TARGET], "").text,
		format_change(row->instructions[TARGET] - row->instructions[BASE], "").text,
		format_share(row->share[BASE], 1).text, format_share(row->share[TARGET], 1).text);
}

static struct perun_error *print_path(const struct path_table *table, const struct path_row *row,
				      struct own_sources *sources, const struct terminal *terminal)
{
	static const char *const beginnings[PATH_ENDS] = { "its entry", "a loop's head", "a cut" };
	static const char *const endings[PATH_ENDS] = { "a return", "the next iteration", "a cut" };
	static const struct table_column columns[] = { { "", FIT_KEEP_END, 0 },
						       { "", FIT_KEEP_START, 0 } };
	SCOPED(path_listing) listing = { route_of(table, row), sources };
	const struct path *path = listing.route.path;
	print_styled(terminal, STYLE_BOLD, overlay_function(table->overlay, row->function)->name);
	fprintf(terminal->out, ", from %s to %s", beginnings[path->begins], endings[path->ends]);
	if (path_became_hot(row))
		print_styled(terminal, STYLE_BAD, ": became hot");
	putc('\n', terminal->out);
	print_figures(table, row, terminal->out);
	if (!path->lines.count)
		print_note(terminal, "  no lines; build with -g");
	return path->lines.count ? table_print(terminal, columns, COUNT_OF(columns),
					       path->lines.count, fill_line, &listing)
				 : NULL;
}

/* Blocks and edges */

struct piece_table {
	const struct path_table *table;
	char lines[640];
};

static void describe_lines(struct route route, char *text, size_t size)
{
	size_t last = route.path->lines.count - 1;
	if (!route.path->lines.count) {
		snprintf(text, size, "(no line)");
		return;
	}
	const struct site *from = route_site(route, 0), *to = route_site(route, last);
	bool stays = from->file == to->file;
	snprintf(text, size,
		 from->line != to->line || !stays || route.path->kind == PATH_EDGE
			 ? "%s:%u %s %s%s%u"
			 : "%s:%u",
		 span_basename(span_of(route_file(route, 0))).at, from->line,
		 route.path->kind == PATH_EDGE ? "->" : "..",
		 stays ? "" : span_basename(span_of(route_file(route, last))).at, stays ? "" : ":",
		 to->line);
}

static struct perun_error *fill_piece(void *context, size_t index, struct cell *cells)
{
	struct piece_table *pieces = context;
	const struct path_table *table = pieces->table;
	const struct path_row *row = &table->rows.at[index];
	cells[0].number = format_amount(row->count[BASE], "");
	if (compares(table)) {
		cells[1].number = format_amount(row->count[TARGET], "");
		cells[2].number =
			format_growth(row->count[BASE], row->count[TARGET] - row->count[BASE]);
	}
	if (table->kind == PATH_BLOCK)
		cells[3].number =
			compares(table)
				? format_change(row->instructions[TARGET] - row->instructions[BASE],
						"")
				: format_amount(row->instructions[BASE], "");
	describe_lines(route_of(table, row), pieces->lines, sizeof(pieces->lines));
	cells[4].text = pieces->lines;
	cells[5].text = overlay_function(table->overlay, row->function)->name;
	return NULL;
}

struct perun_error *paths_print(const struct path_table *table, struct own_sources *sources,
				size_t limit, const struct terminal *terminal)
{
	const struct table_column columns[] = {
		NUMBER(compares(table) ? "Before" : "Count", 0),
		NUMBER("After", 0),
		NUMBER("Change", 1),
		NUMBER("Instructions", 1),
		{ "Lines", FIT_KEEP_END, 0 },
		{ "Function", FIT_KEEP_START, 0 },
	};
	size_t count = table->rows.count;
	const char *kinds = path_kind_name(table->kind);
	fprintf(terminal->out, "%zu %.*s %s.\n", count, (int)strlen(kinds) - (count == 1), kinds,
		compares(table) ? "changed" : "ran");
	if (table->kind != PATH_WHOLE)
		return print_limited(terminal, columns, COUNT_OF(columns), count, limit, fill_piece,
				     &(struct piece_table){ table });
	for (size_t i = 0; i < MIN(count, limit); i++) {
		putc('\n', terminal->out);
		TRY(print_path(table, &table->rows.at[i], sources, terminal));
	}
	if (count > limit)
		fprintf(terminal->out, "\n%zu more; --limit 0 shows all.\n", count - limit);
	return NULL;
}

/* JSON */

/* Whole counts keep all their digits. */
static void mean_json(struct json *json, const char *key, double mean)
{
	if (mean < 0x1p62 && mean == (double)(int64_t)mean)
		json_integer(json, key, (int64_t)mean);
	else
		json_real(json, key, mean);
}

static void side_json(struct json *json, const struct path_row *row, enum side side)
{
	mean_json(json, "count", row->count[side]);
	mean_json(json, "instructions", row->instructions[side]);
	json_real(json, "share", row->share[side]);
}

static void row_json(struct json *json, const struct path_table *table, const struct path_row *row)
{
	static const char *const ends[PATH_ENDS] = { "call", "loop", "cut" };
	const struct function *function = overlay_function(table->overlay, row->function);
	struct route route = route_of(table, row);
	char id[16];
	snprintf(id, sizeof(id), "%08" PRIx32, route.path->id);
	json_string(json, "function", function->name);
	json_string(json, "object", function->object);
	json_string(json, "id", id);
	if (!compares(table))
		side_json(json, row, BASE);
	for (enum side side = BASE; compares(table) && side < SIDES; side++) {
		json_open(json, side == BASE ? "base" : "target", '{');
		side_json(json, row, side);
		json_close(json, '}');
	}
	if (compares(table))
		json_boolean(json, "became_hot", path_became_hot(row));
	if (table->kind == PATH_WHOLE) {
		json_string(json, "begins", ends[route.path->begins]);
		json_string(json, "ends", ends[route.path->ends]);
	}
	json_open(json, "lines", '[');
	for (size_t step = 0; step < route.path->lines.count; step++) {
		json_open(json, NULL, '{');
		json_string(json, "file", route_file(route, step));
		json_integer(json, "line", route_site(route, step)->line);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void paths_json(const struct path_table *table, size_t limit, FILE *out)
{
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_open(&json, path_kind_name(table->kind), '[');
	for (size_t i = 0; i < MIN(table->rows.count, limit); i++) {
		json_open(&json, NULL, '{');
		row_json(&json, table, &table->rows.at[i]);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}
