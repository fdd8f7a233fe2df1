#include <time.h>

#include "base/age.h"
#include "cli/command.h"
#include "cli/console.h"
#include "views/amounts.h"

static struct perun_error *find_entries(struct perun_store *store, const struct removal *removal,
					struct catalog *catalog)
{
	SCOPED_VEC run_id_vec runs = { 0 };
	TRY(store_select_removal(store, removal, &runs));
	TRY(store_catalog(store, catalog));
	size_t kept = 0;
	vec_for_each(entry, &catalog->entries)
		if (runs.count &&
		    bsearch(&entry->id, runs.at, runs.count, sizeof(*runs.at), run_id_compare))
			catalog->entries.at[kept++] = *entry;
	catalog->entries.count = kept;
	return NULL;
}

static struct perun_error *rehearse(const struct arguments *arguments, struct perun_store *store,
				    const struct removal *removal)
{
	SCOPED(catalog) catalog = { 0 };
	TRY(store_begin_read(store));
	TRY(store_end(store, find_entries(store, removal, &catalog)));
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
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("all", 0, NULL, all, "remove the earlier generations of each name too"),
		OPTION("older-than", 0, "AGE", older_than,
		       "only runs older than, say, 90d, of any generation"),
		OPTION("dry-run", 0, NULL, dry_run, "list the runs, and remove nothing"),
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
