/* Calls in an expression: of functions, of aggregates and of the predicates on stacks. */
#include "engine/query/parser.h"

static const struct {
	const char *name;
	struct aggregate aggregate;
} aggregates[] = {
	{ "count", { AGGREGATE_COUNT } },
	{ "sum", { AGGREGATE_SUM } },
	{ "mean", { AGGREGATE_MEAN } },
	{ "avg", { AGGREGATE_MEAN } },
	{ "min", { AGGREGATE_MIN } },
	{ "max", { AGGREGATE_MAX } },
	{ "stddev", { AGGREGATE_STDDEV } },
	{ "median", { AGGREGATE_PERCENTILE, 50 } },
	{ "p99", { AGGREGATE_PERCENTILE, 99 } },
	{ "percentile", { AGGREGATE_PERCENTILE, -1 } },
};

static const struct {
	const char *name;
	size_t least, most;
} stack_tests[] = {
	[STACK_UNDER] = { "under", 1, MAX_STACK_PATTERNS },
	[STACK_CALLS] = { "calls", 2, MAX_STACK_PATTERNS },
	[STACK_IN_OBJECT] = { "in_object", 1, 1 },
};

bool find_aggregate(struct span name, struct aggregate *ret)
{
	for (size_t i = 0; i < COUNT_OF(aggregates); i++) {
		*ret = aggregates[i].aggregate;
		if (span_is(name, aggregates[i].name))
			return true;
	}
	struct decimal percent;
	if (!span_drop_prefix(&name, "p") || !decimal_parse(name, &percent))
		return false;
	*ret = (struct aggregate){ AGGREGATE_PERCENTILE,
				   (double)percent.digits / (double)power_of_ten(percent.scale) };
	return ret->percent <= 100;
}

void offer_aggregates(struct nearest *nearest)
{
	for (size_t i = 0; i < COUNT_OF(aggregates); i++)
		nearest_offer(nearest, aggregates[i].name);
}

static void swap_scopes(struct parser *parser)
{
	struct scope scope = parser->scope;
	parser->scope = parser->before_group;
	parser->before_group = scope;
}

/* NOLINTBEGIN(misc-no-recursion): parse_expression() sets the limit */

static struct perun_error *parse_input(struct parser *parser, struct aggregate *aggregate)
{
	struct stage *collector = TAKE(parser->collector);
	const char *place = scan_place(parser->scanner);
	if (parser->open_group)
		swap_scopes(parser);
	TRY(parse_expression(parser, &aggregate->input));
	if (parser->open_group)
		swap_scopes(parser);
	parser->collector = collector;
	bool takes_any = aggregate->kind == AGGREGATE_COUNT || aggregate->kind == AGGREGATE_MIN ||
			 aggregate->kind == AGGREGATE_MAX;
	return takes_any ? NULL : check_domain(parser, place, aggregate->input, DOMAIN_NUMBER);
}

static struct perun_error *warn_of_mixing(struct parser *parser)
{
	const struct source *source = &parser->pipeline->source;
	bool uses_value = false, uses_metric = false;
	vec_for_each(column, &source->columns) {
		uses_value |= column->is_used && !column->family && !strcmp(column->name, "value");
		uses_metric |= column->is_used && !strcmp(column->name, "metric");
	}
	return source->mixes_metrics && uses_value && !uses_metric
		       ? query_host_warn(parser->host, NULL,
					 "'value' is of several metrics here; group by metric, "
					 "or write one's name in its place")
		       : NULL;
}

static struct perun_error *parse_percent(struct parser *parser, double *ret)
{
	struct scanner *scanner = parser->scanner;
	struct value number = integer_value(-1);
	const char *unit = NULL;
	bool has_comma = scan_accept(scanner, ",");
	const char *place = scan_place(scanner);
	if (has_comma && scan_is_at_number(scanner))
		TRY(scan_number(scanner, &number, &unit));
	*ret = value_as_real(number);
	if (unit || *ret < 0 || *ret > 100)
		return fail_at(scanner, place,
			       "expected a number from 0 to 100, as in percentile(duration, 99.9)");
	return NULL;
}

struct perun_error *parse_aggregate(struct parser *parser, const char *place,
				    struct aggregate aggregate, bool has_input,
				    struct expression **ret)
{
	if (!parser->collector)
		return fail_at(parser->scanner, place,
			       "an aggregate cannot stand here; compute it in a stage before");
	if (has_input)
		TRY(parse_input(parser, &aggregate));
	if (aggregate.percent < 0)
		TRY(parse_percent(parser, &aggregate.percent));
	if (aggregate.kind != AGGREGATE_COUNT)
		TRY(warn_of_mixing(parser));
	struct heading heading =
		aggregate.kind == AGGREGATE_COUNT ? COUNT_HEADING : aggregate.input->heading;
	heading.is_instant &= aggregate.kind != AGGREGATE_SUM && aggregate.kind != AGGREGATE_STDDEV;
	TRY(make_expression(
		parser,
		(struct expression){ evaluate_stored, heading, .varies = parser->open_group },
		ret));
	aggregate.result = *ret;
	return vec_push(&parser->collector->aggregates, aggregate);
}

static struct perun_error *require_stacks(struct parser *parser, struct span name)
{
	parser->pipeline->source.reads_stacks = true;
	if (parser->scope.has_stacks)
		return NULL;
	return fail_at(parser->scanner, name.at, "%.*s() needs rows that have stacks; %s",
		       SPAN_EXCERPT(name),
		       parser->pipeline->source.kind->has_stacks
			       ? "use it before grouping or joining"
			       : "start from stacks, samples or events, or use --where");
}

struct patterns {
	struct pattern *at[MAX_STACK_PATTERNS];
	size_t count;
};

static void patterns_release(struct patterns *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		pattern_free(patterns->at[i]);
}

static struct perun_error *parse_stack_test(struct parser *parser, struct span name,
					    enum stack_test test, struct expression **ret)
{
	SCOPED(patterns) patterns = { 0 };
	TRY(require_stacks(parser, name));
	do
		TRY(scan_pattern(parser->scanner, false, &patterns.at[patterns.count++]));
	while (patterns.count < stack_tests[test].most && scan_accept(parser->scanner, ","));
	if (patterns.count < stack_tests[test].least)
		return scan_expected(parser->scanner, "',' and the function that is called");
	TRY(make_expression(
		parser, (struct expression){ evaluate_by_node, BOOLEAN_HEADING, .varies = true },
		ret));
	const struct pattern *unmatched = NULL;
	TRY(run_stack_test(*ret, test, patterns.at, patterns.count, &unmatched));
	if (!unmatched)
		return NULL;
	const char *warning;
	TRY(string_format(
		&parser->host->strings, &warning,
		"no %s matches '%s'; note that a glob must match a whole name, and an inlined function needs --inline",
		test == STACK_IN_OBJECT ? "object" : "function", pattern_text(unmatched)));
	return vec_push(&parser->host->warnings, warning);
}

static struct perun_error *parse_builtin(struct parser *parser, struct span name,
					 const struct builtin *builtin, struct expression **ret)
{
	if (builtin->needs_stacks)
		TRY(require_stacks(parser, name));
	TRY(make_expression(parser,
			    (struct expression){ builtin->evaluate,
						 { builtin->result },
						 .varies = builtin->needs_stacks },
			    ret));
	for (size_t i = 0; builtin->operands[i]; i++) {
		if (i && i < builtin->required)
			TRY(scan_expect(parser->scanner, ","));
		else if (i && !scan_accept(parser->scanner, ","))
			break;
		struct expression *operand = NULL;
		const char *place = scan_place(parser->scanner);
		char kind = builtin->operands[i];
		TRY(parse_expression(parser, &operand));
		TRY(kind == 'a' ? unify(parser, place, &(*ret)->heading, operand->heading)
				: check_domain(parser, place, operand,
					       kind == 'n'   ? DOMAIN_NUMBER
					       : kind == 't' ? DOMAIN_TEXT
							     : DOMAIN_BOOLEAN));
		TRY(add_operand(parser, place, *ret, operand));
		struct value index = operand->constant;
		if (builtin->needs_stacks && index.type == PERUN_INTEGER && index.integer >= 0)
			TRY(source_find_frames(operand->source, MIN(index.integer, MAX_DEPTH) + 1,
					       &(*ret)->frames));
	}
	return NULL;
}

static struct perun_error *parse_arguments(struct parser *parser, struct span name,
					   struct expression **ret)
{
	struct nearest nearest = { .wanted = name };
	struct aggregate aggregate;
	if (find_aggregate(name, &aggregate)) {
		bool counts_rows =
			aggregate.kind == AGGREGATE_COUNT &&
			(scan_accept(parser->scanner, "*") || *parser->scanner->at == ')');
		return parse_aggregate(parser, name.at, aggregate, !counts_rows, ret);
	}
	for (size_t test = 0; test < COUNT_OF(stack_tests); test++) {
		if (span_is(name, stack_tests[test].name))
			return parse_stack_test(parser, name, (enum stack_test)test, ret);
		nearest_offer(&nearest, stack_tests[test].name);
	}
	for (const struct builtin *builtin = builtins; builtin->name; builtin++) {
		if (span_is(name, builtin->name))
			return parse_builtin(parser, name, builtin, ret);
		nearest_offer(&nearest, builtin->name);
	}
	offer_aggregates(&nearest);
	return scan_unknown(parser->scanner, "function", &nearest);
}

struct perun_error *parse_call(struct parser *parser, struct expression **ret)
{
	struct span name = scan_peek_word(parser->scanner);
	scan_advance(parser->scanner, name.length);
	TRY(scan_expect(parser->scanner, "("));
	TRY(parse_arguments(parser, name, ret));
	parser->took_formula = false;
	return scan_expect(parser->scanner, ")");
}

/* NOLINTEND(misc-no-recursion) */
