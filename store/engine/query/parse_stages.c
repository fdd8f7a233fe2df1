/* The source of a query, and the stages that follow it. */
#include "engine/query/parser.h"

static const struct source_kind *const sources[] = {
	&run_source,	&function_source, &stack_source,    &edge_source, &line_source,
	&sample_source, &event_source,	  &snapshot_source, &diff_source, &diff_stack_source,
};

struct perun_error *add_stage(struct parser *parser, enum stage_kind kind, struct stage **ret)
{
	TRY(vec_reserve(&parser->pipeline->stages, 1));
	TRY(ALLOCATE(*ret, 1));
	(*ret)->kind = kind;
	parser->collector = parser->open_group ? parser->open_group : *ret;
	return vec_push(&parser->pipeline->stages, *ret);
}

static struct perun_error *add_implied_key(struct parser *parser, struct stage *sort)
{
	if (!parser->implied_order)
		return NULL;
	use_expression(parser->implied_order);
	return vec_push(&sort->keys, (struct key){ TAKE(parser->implied_order), true });
}

struct perun_error *settle_order(struct parser *parser)
{
	struct stage *sort = NULL;
	if (parser->implied_order)
		TRY(add_stage(parser, STAGE_SORT, &sort));
	return add_implied_key(parser, sort);
}

/* After "sum a", SQL's habit of "where sum(a) > 5" would keep all rows or none. */
static struct perun_error *add_key(struct parser *parser, const char *place, struct stage *stage,
				   struct key key, size_t known_aggregates)
{
	if (!key.expression->varies && stage->aggregates.count > known_aggregates)
		return fail_at(parser->scanner, place,
			       "an aggregate here is over all rows, so this is the same in each; "
			       "write the name of its column");
	return vec_push(&stage->keys, key);
}

static struct perun_error *parse_where(struct parser *parser)
{
	struct stage *stage;
	struct key key = { 0 };
	TRY(add_stage(parser, STAGE_WHERE, &stage));
	const char *place = scan_place(parser->scanner);
	TRY(parse_condition(parser, &key.expression));
	return add_key(parser, place, stage, key, 0);
}

static struct perun_error *parse_sort(struct parser *parser)
{
	struct stage *stage;
	TRY(add_stage(parser, STAGE_SORT, &stage));
	scan_accept(parser->scanner, "by");
	do {
		struct key key = { 0 };
		const char *place = scan_place(parser->scanner);
		size_t known = stage->aggregates.count;
		TRY(parse_key(parser, &key.expression));
		key.is_descending = !scan_accept(parser->scanner, "asc") &&
				    scan_accept(parser->scanner, "desc");
		TRY(add_key(parser, place, stage, key, known));
	} while (scan_accept(parser->scanner, ","));
	return add_implied_key(parser, stage);
}

static struct perun_error *parse_count(struct parser *parser, enum stage_kind kind)
{
	struct stage *stage;
	struct value count = NULL_VALUE;
	const char *unit = NULL, *place = scan_place(parser->scanner);
	if (scan_is_at_number(parser->scanner))
		TRY(scan_number(parser->scanner, &count, &unit));
	if (count.type != PERUN_INTEGER || unit)
		return fail_at(parser->scanner, place, "expected a number of rows");
	TRY(settle_order(parser));
	TRY(add_stage(parser, kind, &stage));
	stage->count = (size_t)count.integer;
	return NULL;
}

static struct perun_error *parse_take(struct parser *parser)
{
	parser->pipeline->has_take = true;
	return parse_count(parser, STAGE_TAKE);
}

static struct perun_error *parse_skip(struct parser *parser)
{
	return parse_count(parser, STAGE_SKIP);
}

static bool is_at_stage_end(struct scanner *scanner)
{
	return strchr("|)", *scan_place(scanner));
}

static struct perun_error *parse_distinct(struct parser *parser)
{
	struct stage *stage;
	if (!is_at_stage_end(parser->scanner))
		TRY(parse_select(parser));
	TRY(settle_order(parser));
	TRY(add_stage(parser, STAGE_DISTINCT, &stage));
	vec_for_each(column, &parser->scope.columns) {
		if (column->is_hidden)
			continue;
		use_expression(column->expression);
		TRY(vec_push(&stage->keys, (struct key){ column->expression }));
	}
	return NULL;
}

static const struct {
	const char *name;
	struct perun_error *(*parse)(struct parser *parser);
} stages[] = {
	{ "where", parse_where },	{ "select", parse_select }, { "group", parse_group },
	{ "sort", parse_sort },		{ "take", parse_take },	    { "skip", parse_skip },
	{ "distinct", parse_distinct }, { "join", parse_join },	    { "order", parse_sort },
	{ "limit", parse_take },
};

/* NOLINTBEGIN(misc-no-recursion): joins nest, but each is a stage, and those are limited */

static struct perun_error *parse_stage(struct parser *parser)
{
	struct scanner *scanner = parser->scanner;
	struct nearest nearest = { .wanted = scan_peek_word(scanner) };
	struct aggregate aggregate;
	if (++parser->host->stages > MAX_STAGES)
		return fail_at(scanner, scanner->at, "a query can have up to %d stages",
			       MAX_STAGES);
	if (!nearest.wanted.length)
		return scan_expected(scanner, "a stage, such as 'where'");
	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		if (scan_accept(scanner, stages[i].name))
			return stages[i].parse(parser);
		nearest_offer(&nearest, stages[i].name);
	}
	if (find_aggregate(nearest.wanted, &aggregate))
		return parse_summary(parser);
	offer_aggregates(&nearest);
	return scan_unknown(scanner, "stage", &nearest);
}

static struct perun_error *parse_source(struct scanner *scanner, const struct source_kind **kind,
					struct origin *origin)
{
	struct nearest nearest = { .wanted = scan_peek_word(scanner) };
	if (!nearest.wanted.length)
		return scan_expected(scanner, "a source, such as 'functions'");
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		nearest_offer(&nearest, sources[i]->name);
		if (!scan_accept(scanner, sources[i]->name))
			continue;
		*kind = sources[i];
		if (sources[i]->need != NEEDS_TARGET || is_at_stage_end(scanner))
			return NULL;
		bool has_bracket = scan_accept(scanner, "(");
		TRY(scan_name(scanner, &origin->target));
		if (scan_accept(scanner, ","))
			TRY(scan_name(scanner, &origin->metric));
		return has_bracket ? scan_expect(scanner, ")") : NULL;
	}
	return scan_unknown(scanner, "source", &nearest);
}

struct perun_error *parse_pipeline(struct query_host *host, struct scanner *scanner,
				   const char *profile, const struct source_kind *kind,
				   struct pipeline **ret)
{
	struct origin origin = { profile };
	bool has_text = !kind;
	if (has_text)
		TRY(parse_source(scanner, &kind, &origin));
	TRY(ALLOCATE(*ret, 1));
	SCOPED(parser) parser = { scanner, host, *ret };
	(*ret)->source.kind = kind;
	TRY(host->open(host, origin, &(*ret)->source));
	TRY(parser_start(&parser));
	while (has_text && scan_accept(scanner, "|"))
		TRY(parse_stage(&parser));
	TRY(settle_order(&parser));
	return vec_append(&(*ret)->columns, parser.scope.columns.at, parser.scope.columns.count);
}

/* NOLINTEND(misc-no-recursion) */

struct perun_error *parse_query(struct query_host *host, const char *text, struct pipeline **ret)
{
	struct scanner scanner;
	AUTO(pipeline) *pipeline = NULL;
	TRY(scanner_start(&scanner, text, &host->strings));
	TRY(parse_pipeline(host, &scanner, NULL, NULL, &pipeline));
	if (*scan_place(&scanner))
		return scan_expected(&scanner, "'|' or the end of the query");
	size_t shown = 0;
	vec_for_each(column, &pipeline->columns)
		if (!column->is_hidden)
			pipeline->columns.at[shown++] = *column;
	pipeline->columns.count = shown;
	vec_for_each(column, &pipeline->columns)
		use_expression(column->expression);
	*ret = TAKE(pipeline);
	return NULL;
}
