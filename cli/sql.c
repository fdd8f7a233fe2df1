#include "cli/results.h"
#include "sql/statement.h"

static struct perun_error *next_row(struct result *result, bool *has_row)
{
	return statement_next(result->context, has_row);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	SCOPED_VEC byte_vec text = { 0 };
	SCOPED(statement) statement = { 0 };
	TRY(read_statement(arguments->operands[0], &text));
	TRY(statement_start(&statement, store, text.at, arguments->write));
	SCOPED(result) result = { .row = statement.row.at,
				  .context = &statement,
				  .next = next_row };
	vec_for_each(name, &statement.names.strings)
		TRY(vec_push(&result.columns, (struct result_column){ name->at }));
	bool has_row;
	return result.columns.count ? show_result(&result, arguments, false)
				    : statement_next(&statement, &has_row);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("write", 0, NULL, write, "allow a statement that changes the store"),
		{ 0 },
	},
};

const struct command sql_command = {
	.name = "sql",
	.operands = "STATEMENT",
	.summary = "run SQL on the store",
	.description =
		"Run one statement of SQLite's, read-only. '-' reads it from standard input.\n\n"
		"  SELECT name, self FROM functions WHERE profile = 'app' ORDER BY self DESC LIMIT 5\n\n"
		"The views are runs, labels, losses, metrics, functions, stacks, edges, lines, samples,\n"
		"events and snapshots. 'PRAGMA table_info(stacks)' lists the columns of one.",
	.min_operands = 1,
	.max_operands = 1,
	.groups = { &options, &result_options, &common_options },
	.run = run,
};
