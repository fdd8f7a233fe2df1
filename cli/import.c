#include "base/git_history.h"
#include "cli/console.h"
#include "cli/saving.h"
#include "views/amounts.h"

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

static struct perun_error *import_stores(const struct arguments *arguments,
					 struct perun_store *store)
{
	for (char **path = arguments->operands; *path; path++)
		if (!is_store_file(*path))
			return fail("'%s' is not a store; import stores and other files apart",
				    *path);
	if (arguments->name || arguments->labels.count || arguments->commit)
		return fail(
			"a store's runs are copied as they are; leave out --name, --label and --commit");
	struct absorbed counts;
	TRY(store_absorb(store, (const char *const *)arguments->operands, arguments->operand_count,
			 &counts));
	say("added %zu run%s; the store already had %zu", counts.added, plural(counts.added),
	    counts.known);
	return NULL;
}

static struct perun_error *tie_to_commit(struct batch *batch, const char *revision)
{
	AUTO(repository) *repository = NULL;
	struct commit_id commit;
	TRY(repository_open(&repository));
	TRY(repository_resolve(repository, revision, &commit));
	batch->head.dirty = false;
	memcpy(batch->head.commit, commit.hex, sizeof(batch->head.commit));
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	for (char **path = arguments->operands; *path; path++)
		if (is_store_file(*path))
			return import_stores(arguments, store);
	SCOPED(batch) batch = { 0 };
	TRY(start_saving(&batch, arguments, store));
	if (arguments->commit)
		TRY(tie_to_commit(&batch, arguments->commit));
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
		OPTION("commit", 0, "REV", commit, "the commit that was measured; else HEAD"),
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
		"cannot be read, none is stored. If FILE is another store, its new runs are added.",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.groups = { &options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
