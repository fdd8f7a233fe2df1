/* The stages that change the columns: select, group, the aggregates and join. */
#include "engine/query/parser.h"

static struct span unquoted(struct span written)
{
	bool is_one_name = written.length > 2 && span_ends(written, "`") &&
			   memrchr(written.at, '`', written.length - 1) == written.at;
	return is_one_name ? span_between(written.at + 1, span_end(written) - 1) : written;
}

/* Without "as", a column is called what the query says. */
static struct perun_error *name_column(struct parser *parser, const char *place,
				       struct span written, binding_vec *columns,
				       struct expression *expression)
{
	struct scanner *scanner = parser->scanner;
	struct binding binding = { .expression = expression };
	bool is_named = scan_accept(scanner, "as");
	binding.is_formula = !is_named && parser->took_formula;
	if (is_named)
		TRY(scan_name(scanner, &binding.name));
	else
		TRY(string_keep(scanner->strings, unquoted(written), &binding.name));
	if (columns->count == MAX_CHOSEN_COLUMNS)
		return fail_at(scanner, place, "a stage can list up to %d columns",
			       MAX_CHOSEN_COLUMNS);
	if (find_column(columns, binding.name))
		return fail_at(scanner, place,
			       "two columns are called '%.60s'; rename one with 'as'",
			       binding.name);
	return vec_push(columns, binding);
}

static struct perun_error *parse_columns(struct parser *parser, bool are_keys, binding_vec *columns)
{
	do {
		const char *start = scan_place(parser->scanner);
		struct expression *expression = NULL;
		if (scan_accept(parser->scanner, "*")) {
			vec_for_each(column, &parser->scope.columns)
				if (!column->is_hidden && !find_column(columns, column->name))
					TRY(vec_push(columns, *column));
			continue;
		}
		TRY(are_keys ? parse_key(parser, &expression)
			     : parse_expression(parser, &expression));
		TRY(name_column(parser, start, span_between(start, parser->scanner->taken_end),
				columns, expression));
	} while (scan_accept(parser->scanner, ","));
	vec_for_each(column, columns)
		use_expression(column->expression);
	return NULL;
}

/* @columns becomes the scope, and gets the old one in return. */
static void replace_columns(struct parser *parser, binding_vec *columns)
{
	binding_vec old = parser->scope.columns;
	parser->scope.columns = *columns;
	*columns = old;
}

/* Groups go by their first aggregate, the one after @known, unless they were sorted. */
static void close_shape(struct parser *parser, struct stage *stage, size_t known)
{
	struct stage *group = TAKE(parser->open_group);
	if (group && parser->implied_order && group->aggregates.count > known)
		parser->implied_order = group->aggregates.at[known].result;
	vec_for_each(column, &parser->scope.columns)
		if (column->expression->varies)
			return;
	if (!stage->aggregates.count)
		return;
	stage->kind = STAGE_ONE_ROW;
	parser->implied_order = NULL;
	parser->scope.has_stacks = false;
}

struct perun_error *parse_select(struct parser *parser)
{
	SCOPED_VEC binding_vec columns = { 0 };
	struct stage *stage;
	TRY(add_stage(parser, STAGE_AGGREGATE, &stage));
	size_t known = parser->collector->aggregates.count;
	parser->pipeline->has_chosen_columns = true;
	TRY(parse_columns(parser, false, &columns));
	replace_columns(parser, &columns);
	close_shape(parser, stage, known);
	return NULL;
}

struct perun_error *parse_group(struct parser *parser)
{
	SCOPED_VEC binding_vec columns = { 0 };
	struct stage *group;
	TRY(scan_expect(parser->scanner, "by"));
	parser->open_group = NULL;
	TRY(add_stage(parser, STAGE_GROUP, &group));
	parser->collector = NULL;
	parser->pipeline->has_chosen_columns = true;
	TRY(parse_columns(parser, true, &columns));
	vec_for_each(column, &columns) {
		struct key key = { column->expression };
		TRY(make_expression(parser,
				    (struct expression){ evaluate_stored, key.expression->heading,
							 .varies = true },
				    &key.partner));
		TRY(vec_push(&group->keys, key));
		column->expression = key.partner;
	}
	vec_release(&parser->before_group.columns);
	parser->before_group = parser->scope;
	parser->scope = (struct scope){ 0 };
	replace_columns(parser, &columns);
	parser->open_group = parser->collector = group;
	TRY(parse_aggregate(parser, NULL, (struct aggregate){ AGGREGATE_COUNT }, false,
			    &parser->implied_order));
	return vec_push(&parser->scope.columns,
			(struct binding){ "count", parser->implied_order,
					  find_column(&parser->scope.columns, "count") });
}

/* "sum a", "count" or "max(a)". After the first, a bare "b" means the aggregate before it. */
static struct perun_error *parse_summary_item(struct parser *parser, struct span *function,
					      binding_vec *columns, binding_vec *aliases)
{
	struct scanner *scanner = parser->scanner;
	struct span word = scan_peek_word(scanner);
	struct aggregate aggregate;
	if (find_aggregate(word, &aggregate))
		scan_advance(scanner, (*function = word).length);
	find_aggregate(*function, &aggregate);
	bool has_bracket =
		*scanner->at == '(' && function->at == word.at && scan_accept(scanner, "(");
	bool counts_rows = aggregate.kind == AGGREGATE_COUNT &&
			   (scan_accept(scanner, "*") || strchr("|),", *scanner->at) ||
			    span_is(scan_peek_word(scanner), "as"));
	const char *start = scan_place(scanner), *name = "count", *long_name = name;
	struct expression *result = NULL;
	parser->took_formula = false;
	TRY(parse_aggregate(parser, word.at, aggregate, !counts_rows, &result));
	if (!counts_rows) {
		struct span input = span_between(start, scanner->taken_end);
		const char *prefix;
		TRY(string_keep(scanner->strings, *function, &prefix));
		if (aggregate.percent < 0) {
			double percent = vec_last(&parser->collector->aggregates)->percent;
			input = span_trim(span_between(start, memrchr(start, ',', input.length)));
			TRY(string_format(scanner->strings, &prefix, "p%s",
					  number_format(real_value(percent)).text));
		}
		TRY(string_keep(scanner->strings, unquoted(input), &name));
		TRY(string_format(scanner->strings, &long_name, "%s_%s", prefix, name));
	}
	if (has_bracket)
		TRY(scan_expect(scanner, ")"));
	bool is_short = aggregate.kind == AGGREGATE_SUM && !find_column(columns, name);
	const char *shown = is_short ? name : long_name, *bare;

	TRY(string_keep(scanner->strings, *function, &bare));
	TRY(vec_push(aliases, (struct binding){ is_short ? long_name : name, result, true,
						parser->took_formula }));
	TRY(vec_push(aliases, (struct binding){ bare, result, true }));
	return name_column(parser, word.at, span_of(shown), columns, result);
}

struct perun_error *parse_summary(struct parser *parser)
{
	SCOPED_VEC binding_vec columns = { 0 }, aliases = { 0 };
	struct stage *stage;
	TRY(add_stage(parser, STAGE_AGGREGATE, &stage));
	size_t known = parser->collector->aggregates.count;
	if (parser->open_group)
		TRY(vec_append(&columns, parser->scope.columns.at, parser->open_group->keys.count));
	parser->pipeline->has_chosen_columns = true;
	struct span function = { 0 };
	do
		TRY(parse_summary_item(parser, &function, &columns, &aliases));
	while (scan_accept(parser->scanner, ","));
	TRY(vec_append(&columns, aliases.at, aliases.count));
	replace_columns(parser, &columns);
	close_shape(parser, stage, known);
	return NULL;
}

static struct perun_error *add_join_key(struct parser *parser, const char *place,
					struct stage *join, const char *name)
{
	const struct binding *own = find_column(&parser->scope.columns, name);
	const struct binding *other = find_column(&join->other->columns, name);
	if (!own || !other)
		return fail_at(parser->scanner, place,
			       "%s side of the join has no column '%.60s'; name the columns with "
			       "'on', and shape the other side in brackets",
			       own ? "the other" : "this", name);
	struct heading shared = own->expression->heading;
	TRY(unify(parser, place, &shared, other->expression->heading));
	use_expression(own->expression);
	use_expression(other->expression);
	return vec_push(&join->keys, (struct key){ own->expression, .partner = other->expression });
}

static struct perun_error *parse_join_keys(struct parser *parser, struct stage *join)
{
	const char *place = scan_place(parser->scanner);
	const char *const *keys = parser->pipeline->source.kind->keys;
	if (!scan_accept(parser->scanner, "on")) {
		join->has_implied_keys = true;
		for (; *keys; keys++)
			if (!join->keys.count || (find_column(&parser->scope.columns, *keys) &&
						  find_column(&join->other->columns, *keys)))
				TRY(add_join_key(parser, place, join, *keys));
		return join->keys.count ? NULL : scan_expected(parser->scanner, "'on'");
	}
	do {
		struct binding column = { 0 };
		place = scan_place(parser->scanner);
		TRY(parse_column(parser, &column));
		TRY(add_join_key(parser, place, join, column.name));
	} while (scan_accept(parser->scanner, ","));
	return NULL;
}

static struct perun_error *map_column(struct parser *parser, const char *place, const id_vec *map,
				      struct binding *column)
{
	struct expression *inner = column->expression;
	TRY(make_expression(
		parser,
		(struct expression){ evaluate_mapped, inner->heading, .varies = true, .map = map },
		&column->expression));
	return add_operand(parser, place, column->expression, inner);
}

/* The other side's columns are PREFIX.NAME, and always other.NAME too. */
static struct perun_error *add_other_columns(struct parser *parser, const char *place,
					     const struct stage *join, const char *prefix)
{
	vec_for_each(other, &join->other->columns) {
		struct binding column = *other;
		vec_for_each(key, &join->keys)
			column.is_hidden |= key->partner == other->expression;
		TRY(map_column(parser, place, &join->right_rows, &column));
		TRY(string_format(parser->scanner->strings, &column.name, "%s.%s", prefix,
				  other->name));
		if (!column.is_hidden && find_column(&parser->scope.columns, column.name))
			return fail_at(parser->scanner, place,
				       "two columns are called '%.60s'; name this join with 'as'",
				       column.name);
		TRY(vec_push(&parser->scope.columns, column));
		TRY(string_format(parser->scanner->strings, &column.name, "other.%s", other->name));
		column.is_hidden = true;
		TRY(vec_push(&parser->scope.columns, column));
	}
	return NULL;
}

static bool is_word(const char *name)
{
	const char *end = name;
	while (is_name_character(*end) && *end != '.')
		end++;
	return *name && !*end && !is_digit(*name);
}

/* NOLINTNEXTLINE(misc-no-recursion): each join is a stage, and those are limited */
struct perun_error *parse_join(struct parser *parser)
{
	struct scanner *scanner = parser->scanner;
	struct stage *join;
	const char *place = scan_place(scanner), *profile = "";
	parser->open_group = NULL;
	TRY(settle_order(parser));
	TRY(add_stage(parser, STAGE_JOIN, &join));
	TRY(scan_name(scanner, &profile));
	bool has_query = scan_accept(scanner, "(");
	TRY(parse_pipeline(parser->host, scanner, profile,
			   has_query ? NULL : parser->pipeline->source.kind, &join->other));
	if (has_query)
		TRY(scan_expect(scanner, ")"));
	const char *prefix = is_word(profile) ? profile : "other";
	if (scan_accept(scanner, "as"))
		TRY(scan_name(scanner, &prefix));
	TRY(parse_join_keys(parser, join));
	vec_for_each(column, &parser->scope.columns)
		TRY(map_column(parser, place, &join->left_rows, column));
	parser->scope.has_stacks = false;
	TRY(add_other_columns(parser, place, join, prefix));
	if (parser->scope.columns.count > MAX_JOINED_COLUMNS)
		return fail_at(scanner, place,
			       "a join can give up to %d columns; select fewer first",
			       MAX_JOINED_COLUMNS);
	return NULL;
}
