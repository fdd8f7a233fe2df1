#include "access/upstream_import.h"
#include "cli/console.h"
#include "cli/receipt.h"
#include "cli/saving.h"
#include "views/amounts.h"
#include "views/import_summary.h"
#include "views/messages.h"

/* Never the file's whole name, as the stored profile would then hide the file. */
static struct span default_name(const struct perun_profile *profile, const char *path)
{
	if (*profile->runs.at->name)
		return span_of(profile->runs.at->name);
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

/* Once the runs are stored, a summary for people is not worth failing for. */
static void after_storing(struct perun_error *error)
{
	if (error)
		say("warning: the runs are stored, but cannot be summed up: %s", error->message);
	perun_error_free(error);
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
	print_copied(arguments, counts.added, counts.known);
	return NULL;
}

static void say_passed_over(const struct upstream_import *import)
{
	const struct upstream_listing *listing = &import->listing;
	const struct {
		size_t count;
		const char *message;
	} notes[] = {
		{ listing->missing_objects,
		  "warning: profiles that an index lists are missing from 'objects'" },
		{ import->foreign_commits,
		  "warning: commits that no repository here has can be named only by their hash" },
		{ listing->unlisted_objects, "skipped objects that no index lists" },
		{ listing->verdict_files, "skipped files of upstream's verdicts ('.changes')" },
		{ listing->other_files, "skipped other files in 'objects' and 'jobs'" },
	};
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i].count)
			say("%s: %zu", notes[i].message, notes[i].count);
}

static struct perun_error *import_directory(const struct arguments *arguments,
					    struct perun_store *store)
{
	if (arguments->operand_count > 1)
		return fail("import a directory of upstream Perun by itself");
	if (arguments->commit || arguments->figures.count)
		return fail("the runs of a directory have commits and figures of their own; "
			    "leave out --commit and --figure");
	SCOPED(batch) batch = { 0 };
	SCOPED(upstream_import) import = { 0 };
	TRY(start_saving(&batch, arguments, store));
	TRY(upstream_import_read(&batch, *arguments->operands, arguments->open.read.progress,
				 &import));
	TRY(batch_commit(&batch));
	console_clear_progress();
	say_passed_over(&import);
	after_storing(print_added_once(stderr, &batch));
	return print_written(arguments, store, batch.additions.at, batch.additions.count);
}

struct imported_file {
	struct batch *batch;
	const char *path;
};

static struct perun_error *add_run(void *context, struct perun_profile *profile)
{
	const struct imported_file *file = context;
	return batch_add(file->batch, profile, default_name(profile, file->path));
}

static struct perun_error *import_files(const struct arguments *arguments,
					struct perun_store *store)
{
	SCOPED(batch) batch = { 0 };
	TRY(start_saving(&batch, arguments, store));
	batch.head_is_given = arguments->commit;
	if (arguments->commit)
		TRY(head_of_revision(arguments->commit, &batch.head));
	for (char **path = arguments->operands; *path; path++) {
		struct imported_file file = { &batch, *path };
		TRY(read_runs(*path, &arguments->open.read, &(struct run_sink){ add_run, &file }));
	}
	TRY(batch_commit(&batch));
	console_clear_progress();
	if (batch.additions.count == arguments->operand_count)
		print_stored(stderr, &batch);
	else
		after_storing(print_import_summary(stderr, &batch));
	return print_added(arguments, store, &batch.stored);
}

/* Outside git, our own store is in a directory of the same name as upstream's. */
static bool holds_only_store(const char *path)
{
	AUTO_FREE char *store = NULL;
	AUTO(perun_error) *error = format_string(&store, "%s/profiles.db", path);
	return !error && is_store_file(store);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	for (char **path = arguments->operands; *path; path++) {
		if (is_store_file(*path))
			return import_stores(arguments, store);
		if (is_upstream_directory(*path))
			return import_directory(arguments, store);
		if (holds_only_store(*path))
			return fail(
				"%s: this directory holds a store, and nothing of upstream "
				"Perun's; to add its runs to another store, name its profiles.db",
				*path);
	}
	return import_files(arguments, store);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("format", 'f', "FORMAT", open.read.format, READABLE_FORMATS),
		OPTION("commit", 0, "REV", commit,
		       "the commit that was measured; else the file's, or HEAD"),
		JSON_OPTION,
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
		"cannot be read, none is stored. If FILE is another store, its new runs are added.\n"
		"So are those of upstream Perun's '.perun' directory, each with its commit.",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.groups = { &options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
