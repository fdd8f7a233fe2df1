/* The logic of a property: its operators, from the loosest to the tightest. */
#include "engine/verify/parser.h"

struct perun_error *add_term(struct property_parser *parser, struct term term, const char *start)
{
	struct property *property = parser->property;
	term.text = span_between(start, MAX(start, parser->scanner.taken_end));
	term.first = (uint32_t)property->terms.count;
	const uint32_t operands[] = { term.left, term.right };
	for (size_t i = 0; i < COUNT_OF(operands); i++) {
		if (operands[i] == NONE)
			continue;
		term.first = MIN(term.first, term_at(parser, operands[i])->first);
		if (term.kind != TERM_COUNT && term.kind != TERM_RATE)
			term.needs |= term_at(parser, operands[i])->needs;
	}
	struct perun_error *error =
		property->terms.count < MAX_TERMS
			? vec_push(&property->terms, term)
			: fail_at(&parser->scanner, start,
				  "a property can have up to %d terms; split it", MAX_TERMS);
	if (error && !term.is_copy)
		pattern_free(term.pattern);
	return error;
}

struct perun_error *require_domain(struct property_parser *parser, enum domain domain)
{
	static const char *const names[] = { "a field", "a number", "a text", "a condition" };
	const struct term *term = term_at(parser, last_term(parser));
	if (term->domain == domain || (domain != DOMAIN_BOOLEAN &&
				       (term->domain == DOMAIN_ANY ||
					(domain == DOMAIN_ANY && term->domain != DOMAIN_BOOLEAN))))
		return NULL;
	return fail_at(&parser->scanner, term->text.at, "expected %s, but this is %s",
		       domain ? names[domain] : "a number or a text", names[term->domain]);
}

/* Its right operand, or its only one, is the last term. */
static struct perun_error *apply(struct property_parser *parser, struct term joint, uint32_t left,
				 const char *start)
{
	TRY(require_domain(parser, DOMAIN_BOOLEAN));
	joint.left = left;
	joint.right = last_term(parser);
	return add_term(parser, joint, start);
}

static struct term operator_of(enum term_kind kind)
{
	return new_term(kind, DOMAIN_BOOLEAN,
			kind >= TERM_EX		? NEEDS_BRANCHES
			: kind >= TERM_PREVIOUS ? NEEDS_PAST
			: kind >= TERM_NEXT	? NEEDS_FUTURE
						: 0);
}

static struct perun_error *negate(struct property_parser *parser, const char *start)
{
	return apply(parser, operator_of(TERM_NOT), NONE, start);
}

static struct perun_error *add_truth(struct property_parser *parser, const char *start)
{
	struct term truth = new_term(TERM_CONSTANT, DOMAIN_BOOLEAN, 0);
	truth.constant = boolean_value(true);
	return add_term(parser, truth, start);
}

/* At the end of a trace, a term's value depends on whether it is negated, so none is shared. */
static struct perun_error *repeat(struct property_parser *parser, uint32_t id)
{
	uint32_t first = term_at(parser, id)->first,
		 shift = (uint32_t)parser->property->terms.count - first;
	for (uint32_t i = first; i <= id; i++) {
		struct term copy = *term_at(parser, i);
		copy.left += copy.left == NONE ? 0 : shift;
		copy.right += copy.right == NONE ? 0 : shift;
		copy.is_copy = true;
		TRY(add_term(parser, copy, copy.text.at));
		term_at(parser, last_term(parser))->text = copy.text;
	}
	return NULL;
}

static struct perun_error *parse_time(struct scanner *scanner, int64_t *ret)
{
	struct value number;
	const char *unit, *place = scan_place(scanner);
	if (!scan_is_at_number(scanner))
		return scan_expected(scanner, "a time, as in [0,5ms]");
	TRY(scan_number(scanner, &number, &unit));
	*ret = number.integer;
	if (number.type != PERUN_INTEGER || number.integer < 0 ||
	    (unit ? strcmp(unit, "ns") != 0 : number.integer != 0))
		return fail_at(
			scanner, place,
			"a bound is a time with its unit, in whole nanoseconds, such as 5ms");
	return NULL;
}

static struct perun_error *parse_bounds(struct scanner *scanner, struct term *term)
{
	const char *place = scan_place(scanner);
	if (term->needs & NEEDS_BRANCHES || !scan_accept(scanner, "["))
		return NULL;
	TRY(parse_time(scanner, &term->low));
	TRY(scan_expect(scanner, ","));
	if (!scan_accept(scanner, "inf"))
		TRY(parse_time(scanner, &term->high));
	return term->low > term->high
		       ? fail_at(scanner, place, "these bounds end before they begin")
		       : scan_expect(scanner, "]");
}

/*
 * "always[a,b] p" at the first event is "always (not p -> not once[a,b] FIRST)". That form does not
 * wait with all events for its end, and fails at the event where p does. The last term is "not p".
 */
static struct perun_error *move_bounds_inside(struct property_parser *parser, struct term *always,
					      const char *start)
{
	uint32_t not_p = last_term(parser);
	struct term once = operator_of(TERM_SINCE);
	once.low = always->low;
	once.high = always->high;
	always->low = 0;
	always->high = UNBOUNDED;
	TRY(add_truth(parser, start));
	uint32_t truth = last_term(parser);
	TRY(add_truth(parser, start));
	TRY(apply(parser, operator_of(TERM_PREVIOUS), NONE, start));
	TRY(negate(parser, start));
	TRY(apply(parser, once, truth, start));
	return apply(parser, operator_of(TERM_AND), not_p, start);
}

/* "always p -> q" is "(always p) -> q", which nobody means, and which nearly always holds. */
static struct perun_error *refuse_loose_end(struct property_parser *parser, const char *place)
{
	return parser->outermost && parser->nesting == 1
		       ? fail_at(&parser->scanner, place,
				 "'%s' does not reach this far; put parentheses around all that it is about",
				 parser->outermost)
		       : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): deeper() sets the limit */

static struct perun_error *deeper(struct property_parser *parser,
				  struct perun_error *(*parse)(struct property_parser *))
{
	if (++parser->nesting > MAX_TERM_NESTING)
		return fail_at(&parser->scanner, scan_place(&parser->scanner),
			       "a property can be nested %d deep; split it", MAX_TERM_NESTING);
	TRY(parse(parser));
	parser->nesting--;
	return NULL;
}

/* "A[p U q]", or "AU(p, q)". */
static struct perun_error *parse_tree_until(struct property_parser *parser, struct span word)
{
	struct scanner *scanner = &parser->scanner;
	bool is_call = word.length == 2;
	TRY(scan_expect(scanner, is_call ? "(" : "["));
	TRY(parse_formula(parser));
	TRY(require_domain(parser, DOMAIN_BOOLEAN));
	uint32_t left = last_term(parser);
	TRY(scan_expect(scanner, is_call ? "," : "U"));
	TRY(parse_formula(parser));
	TRY(scan_expect(scanner, is_call ? ")" : "]"));
	return apply(parser, operator_of(*word.at == 'A' ? TERM_AU : TERM_EU), left, word.at);
}

static struct perun_error *parse_unary(struct property_parser *parser)
{
	static const struct {
		const char *word;
		enum term_kind kind;
		bool is_binary, is_dual; /* "true until p"; "not ... not p" */
	} operators[] = {
		{ "not", TERM_NOT },
		{ "!", TERM_NOT },
		{ "next", TERM_NEXT },
		{ "previously", TERM_PREVIOUS },
		{ "eventually", TERM_UNTIL, true },
		{ "always", TERM_UNTIL, true, true },
		{ "once", TERM_SINCE, true },
		{ "historically", TERM_SINCE, true, true },
		{ "EX", TERM_EX },
		{ "AX", TERM_EX, false, true },
		{ "EF", TERM_EU, true },
		{ "AG", TERM_EU, true, true },
		{ "AF", TERM_AU, true },
		{ "EG", TERM_AU, true, true },
	};
	struct scanner *scanner = &parser->scanner;
	struct span word = scan_peek_word(scanner);
	if (scan_accept(scanner, "A") || scan_accept(scanner, "E") || scan_accept(scanner, "AU") ||
	    scan_accept(scanner, "EU"))
		return parse_tree_until(parser, word);
	for (size_t i = 0; i < COUNT_OF(operators); i++) {
		if (!scan_accept(scanner, operators[i].word))
			continue;
		struct term joint = operator_of(operators[i].kind);
		if (joint.kind != TERM_NOT)
			TRY(parse_bounds(scanner, &joint));
		if (operators[i].is_binary)
			TRY(add_truth(parser, word.at));
		uint32_t left = operators[i].is_binary ? last_term(parser) : NONE;
		TRY(deeper(parser, parse_unary));
		if (operators[i].is_dual)
			TRY(negate(parser, word.at));
		bool is_outermost = parser->nesting == 1 && operators[i].is_dual &&
				    (joint.kind == TERM_UNTIL || joint.kind == TERM_EU);
		parser->outermost = is_outermost ? operators[i].word : parser->outermost;
		if (is_outermost && !*scan_place(scanner) && (joint.low || joint.high != UNBOUNDED))
			TRY(move_bounds_inside(parser, &joint, word.at));
		TRY(apply(parser, joint, left, word.at));
		return operators[i].is_dual ? negate(parser, word.at) : NULL;
	}
	return parse_comparison_term(parser);
}

/* "p unless q" is "not (not q until (not p and not q))". The last term is q. */
static struct perun_error *add_unless(struct property_parser *parser, struct term until,
				      uint32_t not_p, const char *start)
{
	TRY(negate(parser, start));
	uint32_t not_q = last_term(parser);
	TRY(apply(parser, operator_of(TERM_AND), not_p, start));
	until.right = last_term(parser);
	TRY(repeat(parser, not_q));
	until.left = last_term(parser);
	TRY(add_term(parser, until, start));
	return negate(parser, start);
}

static struct perun_error *parse_binary(struct property_parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = scan_place(scanner);
	TRY(parse_unary(parser));
	bool is_past = scan_accept(scanner, "since"),
	     is_weak = !is_past && scan_accept(scanner, "unless");
	if (!is_past && !is_weak && !scan_accept(scanner, "until"))
		return NULL;
	struct term joint = operator_of(is_past ? TERM_SINCE : TERM_UNTIL);
	TRY(is_weak ? negate(parser, start) : require_domain(parser, DOMAIN_BOOLEAN));
	uint32_t left = last_term(parser);
	TRY(parse_bounds(scanner, &joint));
	TRY(deeper(parser, parse_binary));
	return is_weak ? add_unless(parser, joint, left, start) : apply(parser, joint, left, start);
}

static struct perun_error *parse_list(struct property_parser *parser, enum term_kind kind)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = scan_place(scanner);
	for (uint32_t left = NONE;; left = last_term(parser)) {
		const char *place = scan_place(scanner);
		TRY(kind == TERM_OR ? parse_list(parser, TERM_AND) : parse_binary(parser));
		if (!(term_at(parser, last_term(parser))->needs & (NEEDS_TRACE | NEEDS_BRANCHES)))
			TRY(refuse_loose_end(parser, place));
		if (left != NONE)
			TRY(apply(parser, operator_of(kind), left, start));
		if (!scan_accept(scanner, kind == TERM_OR ? "or" : "and") &&
		    !scan_accept(scanner, kind == TERM_OR ? "||" : "&&"))
			return NULL;
		TRY(require_domain(parser, DOMAIN_BOOLEAN));
	}
}

static struct perun_error *parse_implication(struct property_parser *parser)
{
	const char *start = scan_place(&parser->scanner);
	TRY(parse_list(parser, TERM_OR));
	uint32_t p = last_term(parser);
	const char *arrow = scan_place(&parser->scanner);
	bool is_mutual = scan_accept(&parser->scanner, "<->");
	if (!is_mutual && !scan_accept(&parser->scanner, "->"))
		return NULL;
	TRY(refuse_loose_end(parser, arrow));
	TRY(negate(parser, start));
	TRY(parse_formula(parser));
	uint32_t q = last_term(parser);
	TRY(apply(parser, operator_of(TERM_OR), p + 1, start));
	if (!is_mutual)
		return NULL;
	uint32_t forward = last_term(parser);
	TRY(repeat(parser, q));
	TRY(negate(parser, start));
	uint32_t not_q = last_term(parser);
	TRY(repeat(parser, p));
	TRY(apply(parser, operator_of(TERM_OR), not_q, start));
	return apply(parser, operator_of(TERM_AND), forward, start);
}

struct perun_error *parse_formula(struct property_parser *parser)
{
	return deeper(parser, parse_implication);
}

/* NOLINTEND(misc-no-recursion) */
