#include "base/output_file.h"
#include "cli/viewing.h"
#include "formats/folded.h"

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

static struct perun_error *write_format(struct subject *subject, const struct arguments *arguments,
					FILE *out)
{
	struct write_options options = { .to_terminal = isatty(fileno(out)) };
	TRY(choose_metric(subject->profiles[BASE], arguments->metric, &options.metric));
	return format_named(arguments->format)->write(out, &subject->profiles[BASE], &options);
}

typedef struct perun_error *writer(struct subject *, const struct arguments *, FILE *);

static struct perun_error *choose_writer(const struct arguments *arguments, writer **ret)
{
	const char *name = arguments->format;
	if (!name)
		return fail("give a --format: " WRITABLE_FORMATS);
	const struct format *format = format_named(name);
	if (!strcmp(name, "svg"))
		*ret = write_svg;
	else if (!format || !format->write)
		return fail("cannot write format '%s'; choose " WRITABLE_FORMATS, name);
	else if (arguments->bottom_up || arguments->min_percent)
		return fail("--bottom-up and --min-percent are for svg alone");
	else if (arguments->operand_count == 1)
		*ret = write_format;
	else if (format == &folded_format)
		*ret = write_folded_diff;
	else
		return fail("format '%s' holds one profile; give only one", name);
	return NULL;
}

static struct perun_error *write_file(writer *write, struct subject *subject,
				      const struct arguments *arguments, struct perun_store *store)
{
	struct stat output, stored;
	if (!stat(arguments->output, &output) && !stat(store_path(store), &stored) &&
	    output.st_dev == stored.st_dev && output.st_ino == stored.st_ino)
		return fail("'%s' is the store; choose another --output", arguments->output);
	SCOPED(output_file) file = { 0 };
	TRY(output_file_open(&file, arguments->output));
	TRY(write(subject, arguments, file.stream));
	return output_file_commit(&file);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	writer *write = NULL;
	TRY(choose_writer(arguments, &write));
	/* A quarter of a pixel, on a page of the usual width. */
	SCOPED(subject) subject = { .view.min_share = 0.0002 };
	TRY(subject_open(&subject, arguments, store));
	for (size_t side = BASE; arguments->thread_frames && side < arguments->operand_count;
	     side++)
		TRY(profile_select(&subject.profiles[side],
				   &(struct selection){ .thread_frames = true }));
	return arguments->output && strcmp(arguments->output, "-") != 0
		       ? write_file(write, &subject, arguments, store)
		       : write(&subject, arguments, stdout);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("format", 'f', "FORMAT", format, WRITABLE_FORMATS),
		OPTION("output", 'o', "FILE", output, "write here, and not to standard output"),
		OPTION("metric", 'm', "METRIC", metric, "the metric to write; else the first"),
		OPTION("thread-frames", 0, NULL, thread_frames,
		       "start each stack with process and thread"),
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
	.summary = "write folded stacks or a flame graph",
	.description =
		"Write PROFILE in another format; with TARGET, write their difference.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 2,
	.groups = { &options, &filter_options, &symbol_options, &common_options },
	.run = run,
};
