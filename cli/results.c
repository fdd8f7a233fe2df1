#include "cli/results.h"

#include "base/decode.h"
#include "cli/console.h"
#include "cli/viewing.h"
#include "views/amounts.h"

const struct option_group result_options = {
	"Output",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		OPTION("csv", 0, NULL, csv, "write CSV"),
		LIMIT_OPTIONS("at most N rows, 0 for all"),
		{ 0 },
	},
};

struct perun_error *read_statement(const char *operand, byte_vec *text)
{
	if (strcmp(operand, "-") != 0)
		return vec_append(text, operand, strlen(operand) + 1);
	AUTO(input) *input = NULL;
	TRY(input_open(operand, NULL, &input));
	TRY(input_decompress(&input));
	TRY(input_decode_text(&input));
	TRY(input_fill(input, MAX_QUERY_BYTES + 1));
	struct span head = input_head(input);
	if (head.length > MAX_QUERY_BYTES || memchr(head.at, '\0', head.length))
		return fail("standard input is no text of up to %d bytes; give a query",
			    MAX_QUERY_BYTES);
	TRY(vec_append(text, head.at, head.length));
	return vec_push(text, '\0');
}

struct perun_error *show_result(struct result *result, const struct arguments *arguments,
				bool may_cut)
{
	if (arguments->json && arguments->csv)
		return fail("choose one of --json and --csv");
	struct terminal terminal = console_terminal(arguments->colour);
	bool is_table = !arguments->json && !arguments->csv;
	size_t limit = terminal.width && may_cut && is_table ? ROWS_ON_A_TERMINAL : 0, count;
	TRY(parse_limit(arguments, &limit));
	if (!is_table)
		return (arguments->json ? result_json : result_csv)(result, limit, stdout);
	TRY(result_print(result, &terminal, limit, &count));
	fflush(stdout);
	if (count > limit)
		say("%zu more row%s; --limit 0 shows all", count - limit, plural(count - limit));
	else if (!count)
		say("no rows");
	return NULL;
}

void say_query_warnings(const struct perun_query *query)
{
	vec_for_each(opened, &query->opened)
		for (int side = BASE; side < SIDES && (*opened)->profiles[side]; side++)
			say_warnings((*opened)->names[side], (*opened)->profiles[side]);
	vec_for_each(warning, &query->host.warnings)
		say("warning: %s", *warning);
}
