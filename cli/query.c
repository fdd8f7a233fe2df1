#include "access/open_query.h"
#include "cli/results.h"
#include "cli/viewing.h"

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	char **operands = arguments->operands;
	struct query_options options = { store, operands[0], .open = arguments->open,
					 .target = arguments->operand_count == 3 ? operands[1]
										 : NULL };
	SCOPED_VEC byte_vec text = { 0 };
	AUTO(perun_query) *query = NULL;
	SCOPED(result) result = { 0 };
	TRY(parse_comparison(arguments, &options.comparison));
	TRY(read_statement(operands[arguments->operand_count - 1], &text));
	TRY(query_open(&options, text.at, &query));
	say_query_warnings(query);
	TRY(result_of_query(query, &result));
	return show_result(&result, arguments, !query->pipeline->has_take);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		METRIC_OPTION("that of a diff, and of 'self' and 'value'; else the first"),
		{ 0 },
	},
};

const struct command query_command = {
	.name = "query",
	.operands = "PROFILE [TARGET] QUERY",
	.summary = "ask a question of a profile",
	.description =
		"A query is a source, and stages that each follow a '|'. '-' reads it from standard input.\n\n"
		"  functions | where self > 10 | sort total desc | take 5 | select name, self, total\n"
		"  stacks | where under(\"parse*\") and leaf == \"malloc\" | group by caller | sum value\n"
		"  samples | where time > 2s | group by thread | count\n"
		"  diff | where verdict == \"worse\"                          (with a TARGET)\n\n"
		"Sources:     runs functions stacks edges lines samples events snapshots diff diff_stacks\n"
		"Stages:      where, select, group by, sort, take, skip, distinct, join PROFILE on COLUMN\n"
		"Aggregates:  count sum mean min max stddev median p99 percentile\n"
		"Conditions:  == != < >, like \"GLOB\", ~ /REGEX/, in (A, B), and, or, not\n"
		"On stacks:   under(F), under(F, G), calls(F, G), in_object(O); leaf caller root depth\n"
		"Units:       5ms 2s 2MiB 10k\n\n"
		"'SOURCE | take 1' shows a source's main columns, and query.md has all.\n" PROFILE_HELP,
	.min_operands = 2,
	.max_operands = 3,
	.groups = { &options, &result_options, &compare_options, &filter_options, &symbol_options,
		    &common_options },
	.run = run,
};
