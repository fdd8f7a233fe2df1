#include <math.h>

#include "base/escape.h"
#include "base/sort.h"
#include "formats/callgrind_sheet.h"
#include "model/noise.h"

enum diff_column {
	BASE_COLUMN,
	TARGET_COLUMN,
	INCREASE_COLUMN,
	DECREASE_COLUMN,
	DIFF_COLUMNS
};

enum {
	AS_FILE = 1,
	AS_OBJECT = 2
};

struct printer {
	FILE *out;
	const struct sheet *sheet;
	uint8_t *name_uses, *function_uses; /* what a number already stands for */
	uint64_t *totals;
	uint32_t function, file;
};

static void printer_release(struct printer *printer)
{
	free(printer->name_uses);
	free(printer->function_uses);
	free(printer->totals);
}

/* Every name has a number before it, so none can pass for one; and none can end its line. */
static void print_alias(FILE *out, const char *key, uint32_t id, const char *name, uint8_t *uses,
			uint8_t use)
{
	fprintf(out, "%s=(%u)", key, id + 1);
	if (!(uses[id] & use)) {
		struct span text = span_trim(span_of(name));
		putc(' ', out);
		write_printable(out, text.length ? text : span_of("???"));
	}
	uses[id] |= use;
	putc('\n', out);
}

static void print_name(struct printer *printer, const char *key, uint32_t name, uint8_t use)
{
	print_alias(printer->out, key, name, string_at(&printer->sheet->names, name),
		    printer->name_uses, use);
}

static void print_function(struct printer *printer, const char *const keys[3], uint32_t id)
{
	const struct sheet_function *function = &printer->sheet->functions.at[id];
	print_name(printer, keys[0], function->object, AS_OBJECT);
	print_name(printer, keys[1], function->file, AS_FILE);
	print_alias(printer->out, keys[2], id, function->name, printer->function_uses, 1);
}

static uint64_t whole(long double value)
{
	return value < 0			? 0
	       : value < (long double)INT64_MAX ? (uint64_t)llroundl(value)
						: INT64_MAX;
}

static void print_row(struct printer *printer, size_t id)
{
	const struct sheet *sheet = printer->sheet;
	const struct sheet_row *row = &sheet->rows.at[id];
	if (row->function != printer->function) {
		putc('\n', printer->out);
		print_function(printer, (const char *[]){ "ob", "fl", "fn" }, row->function);
		printer->function = row->function;
		printer->file = sheet->functions.at[row->function].file;
	}
	if (row->file != printer->file)
		print_name(printer, "fi", row->file, AS_FILE);
	printer->file = row->file;
	if (row->callee != NONE) {
		print_function(printer, (const char *[]){ "cob", "cfi", "cfn" }, row->callee);
		/* After "calls=0", callgrind_annotate takes the call's cost for self cost. */
		fprintf(printer->out, "calls=%" PRIu64 " %u\n", MAX(whole(row->count), 1),
			sheet->functions.at[row->callee].line);
	}
	fprintf(printer->out, "%u", row->line);
	const long double *values = sheet_values(sheet, id);
	size_t used = sheet->columns;
	while (used > 1 && !whole(values[used - 1]))
		used--;
	for (size_t i = 0; i < used; i++) {
		fprintf(printer->out, " %" PRIu64, whole(values[i]));
		printer->totals[i] += row->callee == NONE ? whole(values[i]) : 0;
	}
	putc('\n', printer->out);
}

/* Readers work out the inclusive cost of a function that nothing calls, but of no other. */
static struct perun_error *needs_root(const struct sheet *sheet, bool *ret)
{
	AUTO_FREE bool *is_called = NULL;
	TRY(ALLOCATE(is_called, sheet->functions.count));
	vec_for_each(row, &sheet->rows)
		if (row->callee != NONE && row->function != sheet_root(sheet))
			is_called[row->callee] = true;
	*ret = false;
	vec_for_each(row, &sheet->rows)
		*ret |= row->function == sheet_root(sheet) &&
			(row->callee == NONE || is_called[row->callee]);
	return NULL;
}

static struct perun_error *print_body(FILE *out, const struct sheet *sheet, bool with_root)
{
	SCOPED(printer) printer = { out, sheet, .function = NONE };
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(printer.name_uses, sheet->names.strings.count));
	TRY(ALLOCATE(printer.function_uses, sheet->functions.count));
	TRY(ALLOCATE(printer.totals, sheet->columns));
	TRY(ALLOCATE(order, sheet->rows.count));
	for (size_t i = 0; i < sheet->rows.count; i++) {
		const struct sheet_row *row = &sheet->rows.at[i];
		bool is_away = row->file != sheet->functions.at[row->function].file;
		order[i] = (struct keyed){
			(uint64_t)row->function << 32 | (is_away ? row->file + 1 : 0), i
		};
	}
	TRY(sort_keyed(order, sheet->rows.count));
	for (size_t i = 0; i < sheet->rows.count && !ferror(out); i++)
		if (with_root || order[i].key >> 32 != sheet_root(sheet))
			print_row(&printer, order[i].payload);
	fputs("\ntotals:", out);
	for (size_t i = 0; i < sheet->columns; i++)
		fprintf(out, " %" PRIu64, printer.totals[i]);
	putc('\n', out);
	return NULL;
}

/* Means of runs have fractions. Rounding the running sum of self costs keeps the total right. */
static struct perun_error *round_column(struct sheet *sheet, size_t column,
					const struct callgrind_side *side)
{
	long double carry = 0;
	bool has_negative = false;
	for (size_t i = 0; i < sheet->rows.count; i++) {
		long double *value = &sheet_values(sheet, i)[column];
		bool is_self = sheet->rows.at[i].callee == NONE;
		has_negative |= *value < 0;
		long double exact = *value > 0 ? *value + (is_self ? carry : 0) : 0;
		if (is_self && *value > 0)
			carry = exact - (long double)whole(exact);
		*value = (long double)whole(exact);
	}
	return has_negative
		       ? profile_warn(side->profile,
				      "the format has no negative costs, so those of '%s' are 0",
				      side->metric->label)
		       : NULL;
}

static void print_start(FILE *out, const struct sheet *sheet, const struct perun_profile *profile)
{
	fputs("# callgrind format\nversion: 1\ncreator: perun\n", out);
	const char *command = vec_last(&profile->runs)->facts[RUN_COMMAND];
	if (*command) {
		fputs("cmd: ", out);
		write_printable(out, span_of(command));
		putc('\n', out);
	}
	if (!sheet->has_counts)
		fputs("desc: " UNCOUNTED_CALLS "\n", out);
	fputs("positions: line\n", out);
}

static void print_event(FILE *out, const char *name, const char *prefix,
			const struct metric *metric, int scale)
{
	fprintf(out, "event: %s : %s", name, prefix);
	write_printable(out, span_of(metric->label));
	fprintf(out, " (%s, ", noise_names[metric->noise]);
	write_printable(out, span_of(metric->unit));
	if (scale)
		fprintf(out, " / %" PRId64, power_of_ten(scale));
	fputs(")\n", out);
}

/* Readers take letters, digits and '_' in the short name of an event. */
static struct perun_error *add_event_name(struct string_pool *names, const char *label)
{
	AUTO_FREE char *name = NULL;
	TRY(format_string(&name, "%s%s", is_digit(*label) || !*label ? "e" : "", label));
	for (char *at = name; *at; at++)
		if (!is_digit(*at) && !is_letter(*at))
			*at = '_';
	const char *kept;
	size_t count = names->strings.count;
	TRY(string_keep(names, span_of(name), &kept));
	for (size_t number = 2; names->strings.count == count; number++)
		TRY(string_format(names, &kept, "%s_%zu", name, number));
	return NULL;
}

/* Readers show the first event at first, so the chosen metric changes places with that one. */
static const struct metric *metric_in(const struct perun_profile *profile, size_t column,
				      size_t chosen)
{
	return &profile->metrics.at[column == 0 ? chosen : column == chosen ? 0 : column];
}

struct perun_error *callgrind_write(FILE *out, struct perun_profile **profile,
				    const struct write_options *options)
{
	struct callgrind_side side = { .profile = *profile };
	SCOPED(sheet) sheet = { .columns = side.profile->metrics.count, .has_lines = true };
	SCOPED(string_pool) events = { 0 };
	TRY(sheet_init(&sheet, side.profile->functions.count));
	TRY(sheet_add_functions(&sheet, &side));
	for (size_t i = 0; i < sheet.columns; i++) {
		side.metric = metric_in(side.profile, i, options->metric);
		TRY(sheet_add_costs(&sheet, &side, i, side.metric->scale));
		TRY(round_column(&sheet, i, &side));
		TRY(add_event_name(&events, side.metric->label));
	}
	bool with_root;
	TRY(needs_root(&sheet, &with_root));

	print_start(out, &sheet, side.profile);
	for (uint32_t i = 0; i < sheet.columns; i++) {
		const struct metric *metric = metric_in(side.profile, i, options->metric);
		print_event(out, string_at(&events, i), "", metric, metric->scale);
	}
	fputs("events:", out);
	vec_for_each(name, &events.strings)
		fprintf(out, " %s", name->at);
	putc('\n', out);
	return print_body(out, &sheet, with_root);
}

struct perun_error *callgrind_write_diff(FILE *out, const struct callgrind_side sides[2],
					 size_t pairs)
{
	SCOPED(sheet) sheet = { .columns = DIFF_COLUMNS };
	int scale = MAX(sides[BASE_COLUMN].metric->scale, sides[TARGET_COLUMN].metric->scale);
	TRY(sheet_init(&sheet, pairs));
	for (size_t i = BASE_COLUMN; i <= TARGET_COLUMN; i++)
		TRY(sheet_add_functions(&sheet, &sides[i]));
	for (size_t i = BASE_COLUMN; i <= TARGET_COLUMN; i++) {
		TRY(sheet_add_costs(&sheet, &sides[i], i, scale));
		TRY(round_column(&sheet, i, &sides[i]));
	}
	for (size_t i = 0; i < sheet.rows.count; i++) {
		long double *values = sheet_values(&sheet, i);
		values[INCREASE_COLUMN] = values[TARGET_COLUMN] - values[BASE_COLUMN];
		values[DECREASE_COLUMN] = -values[INCREASE_COLUMN];
	}
	bool with_root;
	TRY(needs_root(&sheet, &with_root));

	print_start(out, &sheet, sides[TARGET_COLUMN].profile);
	for (size_t i = BASE_COLUMN; i <= TARGET_COLUMN; i++) {
		fputs(i == BASE_COLUMN ? "desc: Base: " : "desc: Target: ", out);
		write_printable(out, span_of(sides[i].name));
		putc('\n', out);
	}
	const struct metric *metric = sides[TARGET_COLUMN].metric;
	print_event(out, "base", "Base: ", metric, scale);
	print_event(out, "target", "Target: ", metric, scale);
	print_event(out, "increase", "Increase: ", metric, scale);
	print_event(out, "decrease", "Decrease: ", metric, scale);
	fputs("events: base target increase decrease\n", out);
	return print_body(out, &sheet, with_root);
}
