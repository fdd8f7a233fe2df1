#include "cli/console.h"
#include "cli/viewing.h"
#include "views/path_view.h"

enum {
	PATHS_ON_A_TERMINAL = 5
};

static struct perun_error *check_paths(const struct subject *subject, enum side side,
				       enum path_kind kind)
{
	bool has_others = false;
	vec_for_each(path, &subject->profiles[side]->paths) {
		if (path->kind == kind)
			return NULL;
		has_others = true;
	}
	return fail(
		has_others ? "'%s' has no %s; try --blocks, or build with 'perun cc --count=paths'"
			   : "'%s' has no %s; build with 'perun cc', and record with '--with llvm'",
		subject->view.names[side], path_kind_name(kind));
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	if (arguments->blocks && arguments->edges)
		return fail("choose one of --blocks and --edges");
	enum path_kind kind = arguments->blocks	 ? PATH_BLOCK
			      : arguments->edges ? PATH_EDGE
						 : PATH_WHOLE;
	struct terminal terminal = console_terminal(arguments->colour);
	TRY(source_search_check(&arguments->annotate.sources));
	SCOPED(subject) subject = { 0 };
	TRY(subject_open_whole(&subject, arguments, store));
	for (size_t side = BASE; side < arguments->operand_count; side++)
		TRY(check_paths(&subject, (enum side)side, kind));
	TRY(subject_overlay(&subject, arguments));

	SCOPED(path_table) table = { 0 };
	TRY(path_table_build(&subject.overlay, kind, arguments->function, &table));
	size_t limit = subject.view.limit;
	if (arguments->json) {
		paths_json(&table, limit, stdout);
		return NULL;
	}
	if (kind == PATH_WHOLE && terminal.width && !arguments->limit)
		limit = PATHS_ON_A_TERMINAL;
	SCOPED(own_sources) sources = { .search = &arguments->annotate.sources, .takes_any = true };
	return paths_print(&table, &sources, limit, &terminal);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		OPTION("function", 0, "GLOB", function, "only of such functions"),
		OPTION("blocks", 0, NULL, blocks, "list basic blocks"),
		OPTION("edges", 0, NULL, edges, "list the jumps between them"),
		LIMIT_OPTIONS("at most N, 0 for all; on a terminal 5 paths"),
		SOURCE_OPTIONS,
		{ 0 },
	},
};

const struct command paths_command = {
	.name = "paths",
	.operands = "PROFILE [TARGET]",
	.summary = "show the hot paths through functions",
	.description =
		"Show the ways through each function that ran most instructions, as source lines; with\n"
		"TARGET, those that changed most. They come from a 'perun cc' build.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = 2,
	.groups = { &options, &symbol_options, &common_options },
	.run = run,
};
