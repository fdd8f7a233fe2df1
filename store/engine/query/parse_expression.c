/* Expressions, from the loosest binding to the tightest: or, and, not, comparisons, + -, * / %. */
#include "engine/query/parser.h"

/* NOLINTBEGIN(misc-no-recursion): nested() sets the limit */

typedef struct perun_error *parse_step(struct parser *parser, struct expression **ret);

static struct perun_error *nested(struct parser *parser, parse_step *step, struct expression **ret)
{
	if (++parser->nesting > MAX_NESTING)
		return fail_at(parser->scanner, scan_place(parser->scanner),
			       "the query nests deeper than the limit of %d; write it more simply",
			       MAX_NESTING);
	TRY(step(parser, ret));
	parser->nesting--;
	return NULL;
}

static struct perun_error *make_constant(struct parser *parser, struct value value,
					 struct heading heading, struct expression **ret)
{
	return make_expression(
		parser, (struct expression){ evaluate_constant, heading, .constant = value }, ret);
}

/* *@first becomes the operation. @second may be NULL. */
static struct perun_error *combine(struct parser *parser, const char *place,
				   struct expression model, struct expression **first,
				   struct expression *second)
{
	struct expression *operand = *first;
	parser->took_formula = true;
	TRY(make_expression(parser, model, first));
	TRY(add_operand(parser, place, *first, operand));
	return second ? add_operand(parser, place, *first, second) : NULL;
}

static struct perun_error *parse_term(struct parser *parser, struct expression **ret)
{
	struct scanner *scanner = parser->scanner;
	struct value value = NULL_VALUE;
	struct heading heading = NUMBER_HEADING;
	parser->took_formula = false;
	if (scan_accept(scanner, "(")) {
		TRY(parse_expression(parser, ret));
		parser->took_formula = false;
		return scan_expect(scanner, ")");
	}
	if (scan_is_at_number(scanner)) {
		TRY(scan_number(scanner, &value, &heading.unit));
		return make_constant(parser, value, heading, ret);
	}
	if (scan_is_at_text(scanner)) {
		const char *text;
		TRY(scan_quoted(scanner, &text));
		return make_constant(parser, text_value(text), TEXT_HEADING, ret);
	}
	struct span word = scan_peek_word(scanner);
	if (scan_accept(scanner, "null"))
		return make_constant(parser, value, (struct heading){ DOMAIN_ANY }, ret);
	if (scan_accept(scanner, "true") || scan_accept(scanner, "false"))
		return make_constant(parser, boolean_value(*word.at == 't'), BOOLEAN_HEADING, ret);
	/* A column may be called "sum(x)". */
	const struct binding *column = peek_column(scanner, &parser->scope.columns);
	if (word.length && span_end(word)[strspn(span_end(word), " ")] == '(' &&
	    (!column || strlen(column->name) == word.length))
		return parse_call(parser, ret);
	struct binding found = { 0 };
	TRY(parse_column(parser, &found));
	*ret = found.expression;
	parser->took_formula = found.is_formula;
	return NULL;
}

static bool is_measure(const char *unit)
{
	return unit && (!strcmp(unit, "ns") || !strcmp(unit, "bytes"));
}

static struct perun_error *make_arithmetic(struct parser *parser, const char *place,
					   struct expression **first, struct expression *second)
{
	TRY(check_domain(parser, place, *first, DOMAIN_NUMBER));
	TRY(check_domain(parser, place, second, DOMAIN_NUMBER));
	struct heading a = (*first)->heading, b = second->heading, result = NUMBER_HEADING;
	if (*place == '*')
		result.unit = is_measure(a.unit) == is_measure(b.unit) ? NULL
			      : is_measure(a.unit)		       ? a.unit
								       : b.unit;
	else if (*place == '/')
		result.unit = is_measure(a.unit) && !is_measure(b.unit) ? a.unit : NULL;
	else
		TRY(unify(parser, place, &a, b));
	if (*place != '*' && *place != '/')
		result = (struct heading){ DOMAIN_NUMBER, a.unit,
					   (*first)->heading.is_instant != b.is_instant };
	return combine(parser, place,
		       (struct expression){ evaluate_arithmetic, result, .variant = *place }, first,
		       second);
}

static struct perun_error *parse_signed(struct parser *parser, struct expression **ret)
{
	const char *place = scan_place(parser->scanner);
	if (!scan_accept(parser->scanner, "-"))
		return parse_term(parser, ret);
	struct expression *operand = NULL;
	TRY(nested(parser, parse_signed, &operand));
	TRY(make_constant(parser, integer_value(0), NUMBER_HEADING, ret));
	return make_arithmetic(parser, place, ret, operand);
}

static bool is_after_percentage(struct scanner *scanner)
{
	struct span word = scan_peek_word(scanner);
	return strchr("|),", *word.at) || span_is(word, "and") || span_is(word, "or");
}

static struct perun_error *parse_arithmetic(struct parser *parser, const char *signs,
					    parse_step *step, struct expression **ret)
{
	TRY(step(parser, ret));
	for (const char *place; *(place = scan_place(parser->scanner)) && strchr(signs, *place);) {
		struct expression *second = NULL;
		scan_advance(parser->scanner, 1);
		if (*place == '%' && is_after_percentage(parser->scanner))
			return fail_at(
				parser->scanner, place,
				"'%%' is the remainder; write 'percent > 5' or 'self > 0.05 * sum(self)'");
		TRY(step(parser, &second));
		TRY(make_arithmetic(parser, place, ret, second));
	}
	return NULL;
}

static struct perun_error *parse_product(struct parser *parser, struct expression **ret)
{
	return parse_arithmetic(parser, "*/%", parse_signed, ret);
}

static struct perun_error *parse_sum(struct parser *parser, struct expression **ret)
{
	return parse_arithmetic(parser, "+-", parse_product, ret);
}

static struct perun_error *negate(struct parser *parser, const char *place, struct expression **ret)
{
	return combine(parser, place, (struct expression){ evaluate_not, BOOLEAN_HEADING }, ret,
		       NULL);
}

static struct perun_error *parse_match(struct parser *parser, const char *place, bool is_regex,
				       struct expression **ret)
{
	TRY(check_domain(parser, place, *ret, DOMAIN_TEXT));
	TRY(combine(parser, place, (struct expression){ evaluate_match, BOOLEAN_HEADING }, ret,
		    NULL));
	bool is_glob = !is_regex && scan_is_at_text(parser->scanner);
	TRY(scan_pattern(parser->scanner, is_regex, &(*ret)->pattern));
	const char *text = pattern_text((*ret)->pattern);
	if (is_glob && strchr(text, '%') && !strpbrk(text, "*?"))
		return query_host_warn(parser->host, NULL,
				       "'like' takes a glob; for any text, write '*' and not '%'");
	return NULL;
}

static struct perun_error *parse_list(struct parser *parser, const char *place,
				      struct expression **ret)
{
	struct heading shared = (*ret)->heading;
	TRY(combine(parser, place, (struct expression){ evaluate_in, BOOLEAN_HEADING }, ret, NULL));
	TRY(scan_expect(parser->scanner, "("));
	do {
		struct expression *member = NULL;
		place = scan_place(parser->scanner);
		TRY(parse_expression(parser, &member));
		TRY(unify(parser, place, &shared, member->heading));
		TRY(add_operand(parser, place, *ret, member));
	} while (scan_accept(parser->scanner, ","));
	return scan_expect(parser->scanner, ")");
}

static struct perun_error *parse_membership(struct parser *parser, const char *start,
					    struct expression **ret)
{
	struct scanner *scanner = parser->scanner;
	bool is_mismatch = scan_accept(scanner, "!~");
	bool is_negated = is_mismatch || scan_accept(scanner, "not");
	if (is_mismatch || scan_accept(scanner, "~") || scan_accept(scanner, "=~"))
		TRY(parse_match(parser, start, true, ret));
	else if (scan_accept(scanner, "like"))
		TRY(parse_match(parser, start, false, ret));
	else if (scan_accept(scanner, "in"))
		TRY(parse_list(parser, start, ret));
	else if (is_negated)
		return scan_expected(scanner, "'like' or 'in'");
	return is_negated ? negate(parser, start, ret) : NULL;
}

static struct perun_error *parse_null_test(struct parser *parser, const char *place,
					   struct expression **ret)
{
	int orderings = scan_accept(parser->scanner, "not") ? LESS | GREATER : EQUAL;
	struct expression *null = NULL;
	TRY(scan_expect(parser->scanner, "null"));
	TRY(make_constant(parser, NULL_VALUE, (struct heading){ DOMAIN_ANY }, &null));
	return combine(
		parser, place,
		(struct expression){ evaluate_comparison, BOOLEAN_HEADING, .variant = orderings },
		ret, null);
}

static struct perun_error *parse_comparison(struct parser *parser, struct expression **ret)
{
	static const struct {
		const char *sign;
		int orderings;
	} comparisons[] = {
		{ "==", EQUAL },	   { "!=", LESS | GREATER },
		{ "<>", LESS | GREATER },  { "<=", LESS | EQUAL },
		{ ">=", GREATER | EQUAL }, { "<", LESS },
		{ ">", GREATER },	   { "=", EQUAL },
	};
	const char *start = scan_place(parser->scanner);
	TRY(parse_sum(parser, ret));
	const char *place = scan_place(parser->scanner);
	for (size_t i = 0; i < COUNT_OF(comparisons) && strncmp(place, "=~", 2) != 0; i++) {
		if (!scan_accept(parser->scanner, comparisons[i].sign))
			continue;
		struct expression *second = NULL;
		struct heading shared = (*ret)->heading;
		TRY(parse_sum(parser, &second));
		TRY(unify(parser, place, &shared, second->heading));
		return combine(parser, place,
			       (struct expression){ evaluate_comparison, BOOLEAN_HEADING,
						    .variant = comparisons[i].orderings },
			       ret, second);
	}
	return scan_accept(parser->scanner, "is") ? parse_null_test(parser, place, ret)
						  : parse_membership(parser, start, ret);
}

static struct perun_error *parse_negation(struct parser *parser, struct expression **ret)
{
	if (!scan_accept(parser->scanner, "not") && !scan_accept(parser->scanner, "!"))
		return parse_comparison(parser, ret);
	const char *place = scan_place(parser->scanner);
	TRY(nested(parser, parse_negation, ret));
	TRY(check_domain(parser, place, *ret, DOMAIN_BOOLEAN));
	return negate(parser, place, ret);
}

/* A chain is one expression, so it may be long without being deep. */
static struct perun_error *parse_chain(struct parser *parser, bool is_and, parse_step *step,
				       struct expression **ret)
{
	struct scanner *scanner = parser->scanner;
	const char *place = scan_place(scanner);
	TRY(step(parser, ret));
	for (bool is_first = true; scan_accept(scanner, is_and ? "and" : "or") ||
				   scan_accept(scanner, is_and ? "&&" : "||");
	     is_first = false) {
		TRY(check_domain(parser, place, *ret, DOMAIN_BOOLEAN));
		if (is_first)
			TRY(combine(parser, place,
				    (struct expression){ is_and ? evaluate_and : evaluate_or,
							 BOOLEAN_HEADING },
				    ret, NULL));
		struct expression *next = NULL;
		place = scan_place(scanner);
		TRY(step(parser, &next));
		TRY(check_domain(parser, place, next, DOMAIN_BOOLEAN));
		TRY(add_operand(parser, place, *ret, next));
	}
	return NULL;
}

static struct perun_error *parse_and(struct parser *parser, struct expression **ret)
{
	return parse_chain(parser, true, parse_negation, ret);
}

static struct perun_error *parse_or(struct parser *parser, struct expression **ret)
{
	return parse_chain(parser, false, parse_and, ret);
}

struct perun_error *parse_expression(struct parser *parser, struct expression **ret)
{
	return nested(parser, parse_or, ret);
}

/* NOLINTEND(misc-no-recursion) */

struct perun_error *parse_key(struct parser *parser, struct expression **ret)
{
	struct scanner *scanner = parser->scanner;
	bool starts_with_value = scan_is_at_number(scanner) || scan_is_at_text(scanner);
	const char *place = scanner->at;
	TRY(parse_expression(parser, ret));
	if (starts_with_value && (*ret)->evaluate == evaluate_constant)
		return fail_at(scanner, place,
			       "this is a value, the same in each row; write a column's name, "
			       "bare or in backquotes");
	return NULL;
}

struct perun_error *parse_condition(struct parser *parser, struct expression **ret)
{
	const char *place = scan_place(parser->scanner);
	TRY(parse_expression(parser, ret));
	return check_domain(parser, place, *ret, DOMAIN_BOOLEAN);
}
