#include "cli/command.h"
#include "cli/console.h"
#include "cli/receipt.h"
#include "cli/viewing.h"

static struct perun_error *read_catalog(const struct arguments *arguments,
					struct perun_store *store, struct catalog *catalog)
{
	TRY(store_catalog(store, catalog));
	size_t kept = 0;
	vec_for_each(entry, &catalog->entries)
		if (!arguments->operand_count ||
		    pattern_matches(arguments->operands[0], entry->name))
			catalog->entries.at[kept++] = *entry;
	catalog->entries.count = kept;
	return NULL;
}

/* A row is a run, or a generation of a name; the newest come last. */
static void keep_last_rows(struct catalog *catalog, bool each_run, size_t rows)
{
	struct catalog_entry *entries = catalog->entries.at;
	size_t first = catalog->entries.count;
	for (; first && rows; first--)
		rows -= each_run || first == 1 ||
			entries[first - 2].name != entries[first - 1].name ||
			entries[first - 2].age != entries[first - 1].age;
	catalog->entries.count -= first;
	if (first)
		memmove(entries, entries + first, catalog->entries.count * sizeof(*entries));
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	SCOPED(catalog) catalog = { 0 };
	AUTO_FREE char *json = NULL;
	size_t limit = 0;
	TRY(parse_limit(arguments, &limit));
	TRY(store_begin_read(store));
	struct perun_error *error = read_catalog(arguments, store, &catalog);
	keep_last_rows(&catalog, arguments->runs, limit);
	if (!error && arguments->json)
		error = gather_catalog_json(&catalog, store, NULL, &json);
	TRY(store_end(store, error));
	if (json) {
		fputs(json, stdout);
		return NULL;
	}
	if (!catalog.entries.count)
		say("no profiles%s in store '%s'; 'perun record' and 'perun import' add them",
		    arguments->operand_count ? " of that name" : "", store_path(store));
	struct terminal terminal = console_terminal(arguments->colour);
	return catalog_print(&catalog, arguments->runs, &terminal);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("runs", 0, NULL, runs, "a row for each run, with its id"),
		LIMIT_OPTIONS("the last N rows, 0 for all"),
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct command list_command = {
	.name = "list",
	.operands = "[GLOB]",
	.summary = "show what the store holds",
	.description =
		"List the stored profiles, or those whose name matches GLOB. NAME~1 is the\n"
		"generation before NAME: the runs from before the program or the kernel changed.\n"
		"The JSON has all that is known of each run.",
	.max_operands = 1,
	.groups = { &options, &common_options },
	.run = run,
};
