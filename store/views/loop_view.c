#include "views/loop_view.h"

#include <math.h>

#include "engine/diff.h"
#include "views/amounts.h"
#include "views/cells.h"

struct loop_table {
	const struct loop_survey *survey;
	char place[320], form[64];
	byte_vec callers;
};

static void loop_table_release(struct loop_table *table)
{
	vec_release(&table->callers);
}

static struct number_text id_text(uint32_t id)
{
	struct number_text text;
	snprintf(text.text, sizeof(text.text), "%08" PRIx32, id);
	return text;
}

static struct cell *figure_cell(struct cell *cell, double value, const char *unit)
{
	if (value > 0 && isfinite(value))
		cell->number = format_amount(value, unit);
	return cell + 1;
}

static void describe_form(char *text, size_t size, const struct loop *loop)
{
	char lanes[24] = "scalar";
	if (loop->vector_width > 1)
		snprintf(lanes, sizeof(lanes), "vector x%u", loop->vector_width);
	snprintf(text, size, "%s%s%s", loop->id ? lanes : "",
		 loop->marks & LOOP_UNROLLED ? ", unrolled" : "",
		 loop->marks & LOOP_SPLIT ? ", split" : "");
}

/* The innermost first. */
static struct perun_error *list_callers(const struct perun_profile *profile, uint32_t node,
					byte_vec *text)
{
	text->count = 0;
	while (node != PERUN_ROOT && (node = profile->nodes.at[node].parent) != PERUN_ROOT) {
		const char *name = profile->functions.at[profile->nodes.at[node].function].name;
		TRY(vec_append(text, " < ", text->count ? 3 : 0));
		TRY(vec_append(text, name, strlen(name)));
	}
	return vec_push(text, '\0');
}

static struct perun_error *fill_loop(void *context, size_t row, struct cell *cell)
{
	struct loop_table *table = context;
	const struct perun_profile *profile = table->survey->profile;
	const struct surveyed_loop *surveyed = &table->survey->loops.at[row];
	const struct loop *loop = &surveyed->sum;
	const struct site *site = &profile->sites.at[loop->site];
	const struct function *function = &profile->functions.at[site->function];
	double runs = (double)table->survey->runs;
	cell++->number = format_amount((double)loop->iterations / runs, "");
	cell++->number = format_amount((double)loop->entries / runs, "");
	cell = figure_cell(cell, (double)loop->iterations / (double)loop->entries, "");
	cell = figure_cell(cell, (double)loop->flop / runs, "");
	cell = figure_cell(cell, (double)loop->bytes / runs, "bytes");
	cell = figure_cell(cell, loop_intensity(surveyed), "");
	cell = figure_cell(cell, surveyed->time, "ns");
	cell = figure_cell(cell, loop_rate(table->survey, surveyed, loop->flop), "");
	describe_form(table->form, sizeof(table->form), loop);
	cell = word_cell(cell, table->form, STYLE_PLAIN);
	if (loop->id)
		*cell = (struct cell){ .number = id_text(loop->id), .style = STYLE_DIM };
	if (site->line)
		snprintf(table->place, sizeof(table->place), "%s:%u",
			 span_basename(profile->texts.strings.at[site->file]).at, site->line);
	else if (loop->id)
		snprintf(table->place, sizeof(table->place), "(no line)");
	else
		snprintf(table->place, sizeof(table->place), "0x%" PRIx64, site->address);
	cell = word_cell(cell + 1, table->place, STYLE_PLAIN);
	cell = word_cell(word_cell(cell, function->name, STYLE_PLAIN), function->object, STYLE_DIM);
	TRY(list_callers(profile, loop->node, &table->callers));
	word_cell(cell, table->callers.at, STYLE_PLAIN);
	return NULL;
}

struct perun_error *loops_print(const struct loop_survey *survey, size_t limit,
				const struct terminal *terminal)
{
	/* clang-format off */
	static const struct table_column columns[] = {
		NUMBER("Iterations", 0), NUMBER("Entries", 4), NUMBER("Trips", 0), NUMBER("FLOP", 1),
		NUMBER("Bytes", 5), NUMBER("FLOP/B", 3), NUMBER("Time", 1), NUMBER("FLOP/s", 1),
		{ "Form", FIT_WORD, 2 }, { "Id", FIT_WORD, 3 }, { "Loop", FIT_KEEP_END, 0 },
		{ "Function", FIT_KEEP_START, 0 }, { "Object", FIT_KEEP_START, 6 },
		{ "Called from", FIT_KEEP_START, 0 },
	};
	/* clang-format on */
	SCOPED(loop_table) table = { survey };
	size_t count = survey->loops.count;
	fprintf(terminal->out, "%zu loop%s ran.\n", count, plural(count));
	TRY(print_limited(terminal, columns, COUNT_OF(columns), count, limit, fill_loop, &table));
	if (count && survey->loops.at->sum.id && !survey->clock)
		print_note(
			terminal,
			"For time and FLOP/s, record '--with llvm,perf -e cpu-clock', or merge this with a perf run.");
	return NULL;
}

static struct perun_error *stack_json(struct json *json, const struct perun_profile *profile,
				      uint32_t node)
{
	SCOPED_VEC name_vec names = { 0 };
	for (; node != PERUN_ROOT; node = profile->nodes.at[node].parent)
		TRY(vec_push(&names, profile->functions.at[profile->nodes.at[node].function].name));
	json_open(json, "stack", '[');
	while (names.count)
		json_string(json, NULL, names.at[--names.count]);
	json_close(json, ']');
	return NULL;
}

static void details_json(struct json *json, const struct loop_survey *survey,
			 const struct surveyed_loop *surveyed)
{
	const struct loop *loop = &surveyed->sum;
	json_string(json, "id", id_text(loop->id).text);
	json_integer(json, "depth", loop->depth);
	json_quotient(json, "bytes", loop->bytes, survey->runs);
	json_real(json, "intensity", loop_intensity(surveyed));
	json_boolean(json, "vectorised", loop->vector_width > 1);
	json_integer(json, "vector_width", loop->vector_width);
	json_boolean(json, "unrolled", loop->marks & LOOP_UNROLLED);
	json_boolean(json, "split", loop->marks & LOOP_SPLIT);
	json_real(json, "time", survey->clock ? surveyed->time : NAN);
	json_real(json, "flop_per_second", loop_rate(survey, surveyed, loop->flop));
}

struct perun_error *loops_json(struct json *json, const struct loop_survey *survey, size_t limit)
{
	const struct perun_profile *profile = survey->profile;
	json_open(json, "loops", '[');
	for (size_t i = 0; i < MIN(survey->loops.count, limit); i++) {
		const struct loop *loop = &survey->loops.at[i].sum;
		const struct site *site = &profile->sites.at[loop->site];
		char address[24];
		snprintf(address, sizeof(address), "0x%" PRIx64, site->address);
		json_open(json, NULL, '{');
		json_string(json, "function", profile->functions.at[site->function].name);
		json_string(json, "object", profile->functions.at[site->function].object);
		json_string(json, "file",
			    site->file ? string_at(&profile->texts, site->file) : NULL);
		json_integer_if(json, "line", site->line, site->line);
		json_string(json, "address", loop->id ? NULL : address);
		json_quotient(json, "entries", loop->entries, survey->runs);
		json_quotient(json, "iterations", loop->iterations, survey->runs);
		json_real(json, "trips", (double)loop->iterations / (double)loop->entries);
		json_quotient(json, "flop", loop->flop, survey->runs);
		if (loop->id)
			details_json(json, survey, &survey->loops.at[i]);
		if (loop->node != PERUN_ROOT)
			TRY(stack_json(json, profile, loop->node));
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}
