#include "access/open_query.h"
#include "base/gzip_output.h"
#include "cli/console.h"
#include "cli/results.h"
#include "cli/viewing.h"
#include "engine/metric_choice.h"
#include "formats/callgrind.h"
#include "formats/folded.h"

static void say_new_warnings(const char *name, const struct perun_profile *profile, size_t said)
{
	for (; said < profile->warnings.count; said++)
		say("warning: %s: %s", name, profile->warnings.at[said]);
}

static struct perun_error *write_svg(struct subject *subject, const struct arguments *arguments,
				     FILE *out)
{
	TRY(subject_overlay(subject, arguments));
	return view_flame_graph(&subject->view, out);
}

static struct perun_error *write_folded_diff(struct subject *subject,
					     const struct arguments *arguments, FILE *out)
{
	TRY(folded_prepare(&subject->profiles[BASE]));
	TRY(folded_prepare(&subject->profiles[TARGET]));
	TRY(subject_overlay(subject, arguments));
	return view_folded_diff(&subject->view, out, isatty(fileno(out)));
}

static struct perun_error *write_callgrind_diff(struct subject *subject,
						const struct arguments *arguments, FILE *out)
{
	TRY(subject_overlay(subject, arguments));
	const struct overlay *overlay = &subject->overlay;
	struct callgrind_side sides[SIDES];
	size_t said[SIDES];
	for (int side = BASE; side < SIDES; side++) {
		sides[side] =
			(struct callgrind_side){ arguments->operands[side], subject->profiles[side],
						 overlay->metrics.at->of[side],
						 overlay->pair_of[side] };
		said[side] = subject->profiles[side]->warnings.count;
	}
	TRY(callgrind_write_diff(out, sides, overlay->functions.count));
	for (int side = BASE; side < SIDES; side++)
		say_new_warnings(sides[side].name, sides[side].profile, said[side]);
	return NULL;
}

static struct perun_error *write_format(struct subject *subject, const struct arguments *arguments,
					FILE *out)
{
	struct perun_profile **profile = &subject->profiles[BASE];
	struct write_options options = { .metric_chosen = arguments->metric,
					 .to_terminal = isatty(fileno(out)) };
	size_t said = (*profile)->warnings.count;
	TRY(choose_metric(*profile, arguments->metric, &options.metric));
	TRY(format_named(arguments->format)->write(out, profile, &options));
	say_new_warnings(arguments->operands[BASE], *profile, said);
	return NULL;
}

static struct perun_error *write_csv(struct subject *subject, const struct arguments *arguments,
				     FILE *out)
{
	static const char *const sources[2][2] = { { "functions", "stacks" },
						   { "diff", "diff_stacks" } };
	struct query_options options = { subject->store, arguments->operands[BASE],
					 .target = arguments->operands[TARGET],
					 .open = arguments->open };
	AUTO(perun_query) *query = NULL;
	SCOPED(result) result = { 0 };
	TRY(parse_comparison(arguments, &options.comparison));
	TRY(query_open(&options, sources[options.target != NULL][arguments->stacks], &query));
	say_query_warnings(query);
	TRY(result_of_query(query, &result));
	return result_csv(&result, SIZE_MAX, out);
}

typedef struct perun_error *writer(struct subject *, const struct arguments *, FILE *);

/** How to write a format. All but csv and svg are also rows of formats.c. */
struct exporter {
	const char *name;
	writer *write_one, *write_two; /* the second may be NULL */
	bool matches;		       /* the others' readers want the stacks as they are */
	bool is_query;		       /* it opens the profiles itself, and has rows and no tree */
	bool is_picture;
};

static const struct exporter exporters[] = {
	{ "svg", write_svg, write_svg, .matches = true, .is_picture = true },
	{ "csv", write_csv, write_csv, .is_query = true },
	{ "folded", write_format, .write_two = write_folded_diff },
	{ "callgrind", write_format, write_callgrind_diff, .matches = true },
};

/* ".json" could be either of two. */
static const char *format_of_path(const char *path)
{
	static const char *const endings[][2] = {
		{ ".svg", "svg" },  { ".csv", "csv" },	   { ".folded", "folded" },
		{ ".pb", "pprof" }, { ".pprof", "pprof" }, { ".callgrind", "callgrind" },
	};
	struct span name = span_basename(span_of(path));
	span_drop_suffix(&name, ".gz");
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (span_ends(name, endings[i][0]))
			return endings[i][1];
	return span_starts(name, "callgrind.out") ? "callgrind" : NULL;
}

static const struct exporter *exporter_named(const char *name)
{
	static const struct exporter plain = { .write_one = write_format };
	for (size_t i = 0; i < COUNT_OF(exporters); i++)
		if (!strcmp(name, exporters[i].name))
			return &exporters[i];
	const struct format *format = format_named(name);
	return format && format->write ? &plain : NULL;
}

static struct perun_error *choose_exporter(const struct arguments *arguments,
					   const struct exporter **ret)
{
	const char *name = arguments->format;
	if (!name)
		return fail("give a --format: " WRITABLE_FORMATS);
	const struct exporter *exporter = *ret = exporter_named(name);
	if (arguments->stacks && !(exporter && exporter->is_query))
		return fail("--stacks is for csv alone");
	if (!exporter)
		return fail("cannot write format '%s'; choose " WRITABLE_FORMATS, name);
	if (!exporter->is_picture && (arguments->bottom_up || arguments->min_percent))
		return fail("--bottom-up and --min-percent are for svg alone");
	if (exporter->is_query && arguments->thread_frames)
		return fail("csv has no thread frames; use 'perun query --csv' to group by thread");
	if (arguments->operand_count == SIDES && !exporter->write_two)
		return fail("format '%s' holds one profile; give only one", name);
	return NULL;
}

static struct perun_error *write_gzip(writer *write, struct subject *subject,
				      const struct arguments *arguments, FILE *out)
{
	FILE *plain;
	TRY(gzip_output_open(out, &plain));
	struct perun_error *error = write(subject, arguments, plain);
	/* If this fails, so has @out, and its owner says why. */
	fclose(plain);
	return error;
}

static struct perun_error *write_file(writer *write, struct subject *subject,
				      const struct arguments *arguments, struct perun_store *store)
{
	SCOPED(output_file) file = { 0 };
	TRY(open_output(&file, arguments->output, "--output", arguments, store));
	const struct format *format = format_named(arguments->format);
	/* A binary format compresses itself. */
	if (span_ends(span_of(arguments->output), ".gz") && (!format || format->is_text))
		TRY(write_gzip(write, subject, arguments, file.stream));
	else
		TRY(write(subject, arguments, file.stream));
	return output_file_commit(&file);
}

static struct perun_error *open_subject(struct subject *subject, struct arguments *arguments,
					const struct exporter *exporter)
{
	const struct format *format = format_named(arguments->format);
	bool is_one = arguments->operand_count == 1;
	arguments->exact |= !exporter->matches;
	arguments->open.with_streams = format && format->writes_streams;
	arguments->open.filter.keep_inlined = is_one && format && format->writes_inlined;
	TRY(subject_open(subject, arguments, subject->store));
	for (size_t side = BASE; arguments->thread_frames && side < arguments->operand_count;
	     side++)
		TRY(profile_select(&subject->profiles[side],
				   &(struct selection){ .thread_frames = true }));
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	const struct exporter *exporter = NULL;
	if (!arguments->format && arguments->output)
		arguments->format = format_of_path(arguments->output);
	TRY(choose_exporter(arguments, &exporter));
	writer *write = arguments->operand_count == 1 ? exporter->write_one : exporter->write_two;
	/* A quarter of a pixel, on a page of the usual width. */
	SCOPED(subject) subject = { .store = store, .view.min_share = 0.0002 };
	if (!exporter->is_query)
		TRY(open_subject(&subject, arguments, exporter));
	return arguments->output && strcmp(arguments->output, "-") != 0
		       ? write_file(write, &subject, arguments, store)
		       : write(&subject, arguments, stdout);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("format", 'f', "FORMAT", format, WRITABLE_FORMATS),
		OPTION("output", 'o', "FILE", output, "write here; gzipped if FILE ends in .gz"),
		METRIC_OPTION("the metric to write; else the first"),
		OPTION("thread-frames", 0, NULL, thread_frames,
		       "start each stack with process and thread"),
		OPTION("stacks", 0, NULL, stacks, "csv: a row for each stack, not each function"),
		OPTION("bottom-up", 0, NULL, bottom_up,
		       "svg: start from self costs, split by callers"),
		OPTION("min-percent", 0, "P", min_percent,
		       "svg: leave narrower frames out; else 0.02"),
		{ 0 },
	},
};

const struct command export_command = {
	.name = "export",
	.operands = "--format FORMAT PROFILE [TARGET]",
	.summary = "write a flame graph, or another tool's format",
	.description =
		"Write PROFILE in another format; with TARGET, write their difference.\n"
		"Without --format, the name of the output may tell it, as 'flames.svg' does.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 2,
	.groups = { &options, &compare_options, &filter_options, &symbol_options, &common_options },
	.run = run,
};
