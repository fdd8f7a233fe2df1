#include "cli/saving.h"

/* Never the file's whole name, as the stored profile would then hide the file. */
static struct span default_name(const struct perun_profile *profile, const char *path)
{
	const char *program = profile->runs.at->facts[RUN_PROGRAM];
	if (*program || !strcmp(path, "-"))
		return span_of(*program ? program : "stdin");
	struct span name = span_of(path);
	span_drop_suffix(&name, "/");
	name = span_basename(name);
	if (!span_drop_suffix(&name, ".gz"))
		span_drop_suffix(&name, ".zst");
	const char *dot = memrchr(name.at, '.', name.length);
	return dot && dot > name.at ? span_between(name.at, dot) : name;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	SCOPED(batch) batch = { 0 };
	TRY(start_saving(&batch, arguments, store));
	for (char **path = arguments->operands; *path; path++) {
		struct perun_profile *profile;
		TRY(read_profile(*path, &arguments->open.read, &profile));
		TRY(batch_add(&batch, profile, default_name(profile, *path)));
	}
	return finish_saving(&batch);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("format", 0, "FORMAT", open.read.format, READABLE_FORMATS),
		{ 0 },
	},
};

const struct command import_command = {
	.name = "import",
	.operands = "FILE...",
	.summary = "store files, each as a run",
	.description =
		"Store each FILE as a run: perf.data, 'perf script' or 'perf stat' output, folded\n"
		"stacks or a Firefox profile, plain or compressed. '-' is standard input. If one\n"
		"cannot be read, none is stored.",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.groups = { &options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
