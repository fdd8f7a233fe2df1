#include "cli/command.h"
#include "cli/console.h"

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

/* The JSON is gathered first, so that a slow reader of it does not hold up writers. */
static struct perun_error *gather_json(const struct catalog *catalog, struct perun_store *store,
				       char **ret)
{
	size_t size;
	FILE *memory = open_memstream(ret, &size);
	if (!memory)
		return &out_of_memory;
	struct perun_error *error = catalog_json(catalog, store, memory);
	bool failed = ferror(memory);
	return (fclose(memory) || failed) && !error ? &out_of_memory : error;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	SCOPED(catalog) catalog = { 0 };
	AUTO_FREE char *json = NULL;
	TRY(store_begin_read(store));
	struct perun_error *error = read_catalog(arguments, store, &catalog);
	if (!error && arguments->json)
		error = gather_json(&catalog, store, &json);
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
		OPTION("json", 0, NULL, json, "write JSON, with all that is known of each run"),
		{ 0 },
	},
};

const struct command list_command = {
	.name = "list",
	.operands = "[GLOB]",
	.summary = "show what the store holds",
	.description =
		"List the stored profiles, or those whose name matches GLOB. NAME~1 is the\n"
		"generation before NAME: the runs from before the program or the kernel changed.",
	.max_operands = 1,
	.groups = { &options, &common_options },
	.run = run,
};
