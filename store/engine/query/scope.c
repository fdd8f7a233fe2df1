/* Names and types: which columns a stage can see, and what may be done with them. */
#include "engine/query/parser.h"

void query_host_release(struct query_host *host)
{
	string_pool_release(&host->strings);
	vec_release(&host->warnings);
}

struct perun_error *query_host_warn(struct query_host *host, const char *name, const char *message)
{
	const char *warning;
	TRY(string_format(&host->strings, &warning, "%s%s%s", name ? name : "", name ? ": " : "",
			  message));
	vec_for_each(known, &host->warnings)
		if (*known == warning)
			return NULL;
	return vec_push(&host->warnings, warning);
}

void parser_release(struct parser *parser)
{
	vec_release(&parser->scope.columns);
	vec_release(&parser->before_group.columns);
}

struct perun_error *make_expression(struct parser *parser, struct expression model,
				    struct expression **ret)
{
	expression_vec *all = &parser->pipeline->expressions;
	TRY(vec_reserve(all, 1));
	TRY(ALLOCATE(*ret, 1));
	model.source = &parser->pipeline->source;
	model.size = model.depth = 1;
	**ret = model;
	all->at[all->count++] = *ret;
	return NULL;
}

struct perun_error *add_operand(struct parser *parser, const char *place,
				struct expression *expression, struct expression *operand)
{
	expression->size += operand->size;
	expression->depth = MAX(expression->depth, operand->depth + 1);
	expression->varies |= operand->varies;
	if (expression->depth > 5 * MAX_NESTING || expression->size > MAX_EXPRESSION_SIZE)
		return fail_at(parser->scanner, place,
			       "with the columns that it names, this passes the limit of %d terms "
			       "or %d levels; write it more simply",
			       MAX_EXPRESSION_SIZE, 5 * MAX_NESTING);
	return vec_push(&expression->operands, operand);
}

void use_expression(const struct expression *expression)
{
	while (expression->evaluate == evaluate_mapped)
		expression = expression->operands.at[0];
	if (expression->column)
		expression->column->is_used = true;
}

static struct perun_error *add_alias(struct parser *parser, const char *name, size_t column)
{
	binding_vec *columns = &parser->scope.columns;
	return vec_push(columns, (struct binding){ name, columns->at[column].expression, true });
}

/* Of equal names the first counts, so a metric or a field cannot take a fixed column's. */
static struct perun_error *add_names(struct parser *parser)
{
	struct source *source = &parser->pipeline->source;
	binding_vec *columns = &parser->scope.columns;
	for (size_t i = 0; i < source->columns.count; i++) {
		const struct source_column *column = &source->columns.at[i];
		if (!column->family)
			continue;
		vec_for_each(fixed, &source->columns)
			if (!fixed->family && !strcmp(fixed->name, column->name))
				columns->at[i].name = column->alias;
	}
	for (size_t i = 0; i < source->columns.count; i++) {
		const struct source_column *column = &source->columns.at[i];
		if (!column->family || column->argument != source->default_metric)
			continue;
		TRY(add_alias(parser, column->family, i));
		if (!strcmp(column->family, "value"))
			TRY(add_alias(parser, "self", i));
		else
			TRY(add_alias(parser, "value", i)); /* "self" comes before "total" */
		if (source->kind->is_by_cost && !parser->implied_order)
			parser->implied_order = columns->at[i].expression;
	}
	for (size_t i = 0; i < source->columns.count; i++)
		if (source->columns.at[i].alias)
			TRY(add_alias(parser, source->columns.at[i].alias, i));
	return NULL;
}

struct perun_error *parser_start(struct parser *parser)
{
	struct source *source = &parser->pipeline->source;
	TRY(source_describe(source));
	vec_for_each(column, &source->columns) {
		struct binding binding = { column->name, .is_hidden = column->is_hidden };
		TRY(make_expression(parser,
				    (struct expression){ evaluate_column, column->heading,
							 .varies = true, .column = column },
				    &binding.expression));
		TRY(vec_push(&parser->scope.columns, binding));
	}
	parser->scope.has_stacks = source->kind->has_stacks;
	return add_names(parser);
}

/* In "2 * a + b", the next @length bytes do not stand for a column that is called "a + b". */
static bool is_among_operators(const struct scanner *scanner, size_t length)
{
	struct scanner after = *scanner;
	scan_advance(&after, length);
	return strspn(scan_place(&after), "+-*/%") ||
	       (scanner->taken_end > scanner->text && strspn(scanner->taken_end - 1, "+-*/%"));
}

const struct binding *peek_column(struct scanner *scanner, const binding_vec *columns)
{
	struct span word = scan_peek_word(scanner);
	const struct binding *found = NULL;
	size_t longest = 0;
	vec_for_each(column, columns) {
		size_t length = word.length && *column->name == *word.at ? strlen(column->name) : 0;
		if (length > longest && !strncmp(word.at, column->name, length) &&
		    !is_name_character(word.at[length]) &&
		    !(column->is_formula && is_among_operators(scanner, length))) {
			found = column;
			longest = length;
		}
	}
	return found;
}

const struct binding *find_column(const binding_vec *columns, const char *name)
{
	vec_for_each(column, columns)
		if (!strcmp(column->name, name))
			return column;
	return NULL;
}

static struct perun_error *unknown_column(struct parser *parser, struct span name)
{
	struct nearest nearest = { .wanted = name };
	for (int is_hidden = false; is_hidden <= true; is_hidden++)
		vec_for_each(column, &parser->scope.columns)
			if (column->is_hidden == is_hidden)
				nearest_offer(&nearest, column->name);
	vec_for_each(column, &parser->before_group.columns)
		if (parser->open_group && parser->collector && span_is(name, column->name))
			return fail_at(parser->scanner, name.at,
				       "a group has many values of '%.*s'; group by it too, or "
				       "use an aggregate such as max(%.*s)",
				       SPAN_EXCERPT(name), SPAN_EXCERPT(name));
	return scan_unknown(parser->scanner, "column", &nearest);
}

struct perun_error *parse_column(struct parser *parser, struct binding *ret)
{
	struct scanner *scanner = parser->scanner;
	const struct binding *found = peek_column(scanner, &parser->scope.columns);
	struct span name = scan_peek_word(scanner);
	if (found) {
		scan_advance(scanner, strlen(found->name));
	} else if (*name.at == '`') {
		const char *quoted;
		TRY(scan_quoted(scanner, &quoted));
		found = find_column(&parser->scope.columns, quoted);
		name = span_between(name.at + 1, scanner->at - 1);
	} else if (!name.length) {
		return scan_expected(scanner, "a column or a value");
	} else {
		/* As in "cpu-clock" and "cycles:u". */
		while (is_name_character(name.at[name.length]) ||
		       (name.at[name.length] && strchr("-:", name.at[name.length]) &&
			is_name_character(name.at[name.length + 1])))
			name.length++;
	}
	if (!found)
		return unknown_column(parser, name);
	use_expression(found->expression);
	if (found->expression->column)
		found->expression->column->is_named = true;
	*ret = *found;
	return NULL;
}

static const char *const domain_names[] = { "", "a number", "a text", "a condition" };

struct perun_error *check_domain(struct parser *parser, const char *place,
				 const struct expression *expression, enum domain domain)
{
	enum domain found = expression->heading.domain;
	if (found == domain || (found == DOMAIN_ANY && domain != DOMAIN_BOOLEAN))
		return NULL;
	return fail_at(parser->scanner, place, "expected %s, and this is %s%s",
		       domain_names[domain], found == DOMAIN_ANY ? "a value" : domain_names[found],
		       domain == DOMAIN_BOOLEAN ? "; compare it with something" : "");
}

static const char *quantity_name(const char *unit)
{
	return !strcmp(unit, "ns")	? "a time"
	       : !strcmp(unit, "bytes") ? "a size"
					: "a plain number";
}

struct perun_error *unify(struct parser *parser, const char *place, struct heading *a,
			  struct heading b)
{
	if (a->domain && b.domain && a->domain != b.domain)
		return fail_at(parser->scanner, place, "%s does not go with %s%s",
			       domain_names[a->domain], domain_names[b.domain],
			       a->domain + b.domain == DOMAIN_NUMBER + DOMAIN_TEXT
				       ? "; put quotes around a text, and none around a number"
				       : "");
	if (a->unit && b.unit && strcmp(quantity_name(a->unit), quantity_name(b.unit)) != 0)
		return fail_at(parser->scanner, place, "%s does not go with %s; check the units",
			       quantity_name(a->unit), quantity_name(b.unit));
	*a = (struct heading){ a->domain ? a->domain : b.domain, a->unit ? a->unit : b.unit,
			       a->is_instant || b.is_instant };
	return NULL;
}
