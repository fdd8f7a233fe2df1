#include <time.h>

#include "base/age.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/receipt.h"
#include "views/amounts.h"

static struct perun_error *find_entries(struct perun_store *store, const struct removal *removal,
					struct catalog *catalog)
{
	SCOPED_VEC run_id_vec runs = { 0 };
	TRY(store_select_removal(store, removal, &runs));
	TRY(store_catalog(store, catalog));
	catalog_keep_runs(catalog, &runs);
	return NULL;
}

static struct perun_error *rehearse(const struct arguments *arguments, struct perun_store *store,
				    const struct removal *removal)
{
	SCOPED(catalog) catalog = { 0 };
	AUTO_FREE char *json = NULL;
	TRY(store_begin_read(store));
	struct perun_error *error = find_entries(store, removal, &catalog);
	if (!error && arguments->json)
		error = gather_catalog_json(&catalog, store, "would_remove", &json);
	TRY(store_end(store, error));
	if (json) {
		fputs(json, stdout);
		return NULL;
	}
	say("would remove %zu run%s", catalog.entries.count, plural(catalog.entries.count));
	struct terminal terminal = console_terminal(arguments->colour);
	return catalog_print(&catalog, true, &terminal);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	struct removal removal = {
		.names = (const char *const *)arguments->operands,
		.count = arguments->operand_count,
		.all_generations = arguments->all || arguments->older_than,
		.by_age = arguments->older_than,
	};
	if (!removal.count && !removal.by_age)
		return fail("too few arguments; name what to remove, or give --older-than");
	if (removal.by_age) {
		int64_t age = 0;
		TRY(parse_age(arguments->older_than, &age));
		removal.before = time(NULL) - age;
	}
	if (arguments->dry_run)
		return rehearse(arguments, store, &removal);
	size_t removed = 0;
	TRY(store_remove(store, &removal, &removed));
	say("removed %zu run%s", removed, plural(removed));
	print_removed(arguments, removed);
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("all", 0, NULL, all, "remove the earlier generations of each name too"),
		OPTION("older-than", 0, "AGE", older_than,
		       "only runs older than, say, 90d, of any generation"),
		OPTION("dry-run", 0, NULL, dry_run, "list the runs, and remove nothing"),
		JSON_OPTION,
		{ 0 },
	},
};

const struct command rm_command = {
	.name = "rm",
	.operands = "[NAME|NAME~N|run:ID...]",
	.summary = "remove profiles or runs",
	.description = "Remove runs from the store, which shrinks. NAME is its newest generation.\n"
		       "If one is not found, none is removed. --older-than alone covers all names.",
	.max_operands = SIZE_MAX,
	.groups = { &options, &common_options },
	.run = run,
};
