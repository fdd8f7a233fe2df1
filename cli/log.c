#include "cli/console.h"
#include "cli/quantity.h"
#include "cli/viewing.h"
#include "views/amounts.h"
#include "views/history_view.h"

enum {
	DEFAULT_ROWS = 25
};

static void say_left_out(const struct history *history, size_t count, const char *reason)
{
	if (count)
		say("%s: left out %zu run%s %s", history->name, count, plural(count), reason);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	struct quantity quantity;
	size_t limit = arguments->json ? 0 : DEFAULT_ROWS;
	TRY(choose_quantity(arguments, &quantity));
	TRY(parse_limit(arguments, &limit));

	SCOPED(histories) histories = { 0 };
	TRY(histories_read(store, arguments->operands[0], &quantity, arguments->runs, &histories));
	if (histories.warning)
		say("%s", histories.warning);
	vec_for_each(history, &histories.all) {
		say_left_out(history, history->failed, "that failed");
		say_left_out(history, history->dirty, "with uncommitted changes; see --runs");
		say_left_out(history, history->elsewhere,
			     "outside HEAD's first parents; see --runs");
	}
	if (arguments->json) {
		histories_json(&histories, limit, stdout);
		return NULL;
	}
	if (!histories.all.count)
		say("no profiles in store '%s'; 'perun record' and 'perun import' add them",
		    store_path(store));
	struct terminal terminal = console_terminal(arguments->colour);
	return histories_print(&histories, limit, !arguments->limit, &terminal);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		LIMIT_OPTIONS("the newest N rows, 0 for all; else 25 and all changes"),
		OPTION("runs", 0, NULL, runs, "a row for each run, by date, whatever its commit"),
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct command log_command = {
	.name = "log",
	.operands = "[NAME]",
	.summary = "show how a cost went from commit to commit",
	.description =
		"Show the cost of NAME at HEAD and its first parents, or by date outside a\n"
		"repository, and mark where it changed. NAME may be a glob; several profiles get\n"
		"a line each.",
	.max_operands = 1,
	.groups = { &options, &quantity_options, &common_options },
	.run = run,
};
