/* What a property's logic rests on: comparisons, arithmetic, and the words that stand for values.
 */
#include "engine/query/parser.h"
#include "engine/verify/parser.h"

#define KIND(kind) (1 << (kind))

static const struct word {
	const char *word;
	enum term_kind kind;
	enum domain domain;
	unsigned needs;
	const char *unit;
	int variant;
} words[] = {
	{ "enter", TERM_EVENT, DOMAIN_BOOLEAN, NEEDS_EVENT, NULL, KIND(PERUN_ENTER) },
	{ "exit", TERM_EVENT, DOMAIN_BOOLEAN, NEEDS_EVENT, NULL, KIND(PERUN_EXIT) },
	{ "marker", TERM_EVENT, DOMAIN_BOOLEAN, NEEDS_EVENT, NULL, KIND(PERUN_MARKER) },
	{ "event", TERM_EVENT, DOMAIN_BOOLEAN, NEEDS_EVENT, NULL, KIND(EVENT_SNAPSHOT) - 1 },
	{ "fn", TERM_FUNCTION, DOMAIN_BOOLEAN, NEEDS_PLACE },
	{ "under", TERM_UNDER, DOMAIN_BOOLEAN, NEEDS_PLACE },
	{ "in_object", TERM_IN_OBJECT, DOMAIN_BOOLEAN, NEEDS_PLACE },
	{ "name", TERM_NAME, DOMAIN_TEXT, NEEDS_PLACE },
	{ "time", TERM_TIME, DOMAIN_NUMBER, NEEDS_EVENT, "ns" },
	{ "cpu", TERM_CPU, DOMAIN_NUMBER, NEEDS_EVENT },
	{ "kind", TERM_KIND, DOMAIN_TEXT, NEEDS_EVENT },
	{ "duration", TERM_DURATION, DOMAIN_NUMBER, NEEDS_EVENT, "ns" },
	{ "heap", TERM_HEAP, DOMAIN_NUMBER, NEEDS_EVENT, "bytes" },
	{ "thread", TERM_THREAD, DOMAIN_TEXT, NEEDS_EVENT },
	{ "tid", TERM_TID, DOMAIN_NUMBER, NEEDS_EVENT },
	{ "process", TERM_PROCESS, DOMAIN_TEXT, NEEDS_EVENT },
	{ "pid", TERM_PID, DOMAIN_NUMBER, NEEDS_EVENT },
	{ "task", TERM_TASK, DOMAIN_TEXT, NEEDS_EVENT },
	{ "depth", TERM_DEPTH, DOMAIN_NUMBER, NEEDS_CONTEXT | NEEDS_PLACE },
	{ "field", TERM_FIELD, DOMAIN_ANY, NEEDS_EVENT },
	{ "self", TERM_SELF, DOMAIN_NUMBER, NEEDS_CONTEXT },
	{ "total", TERM_TOTAL, DOMAIN_NUMBER, NEEDS_CONTEXT },
};

static struct perun_error *parse_number(struct property_parser *parser, const char *start,
					bool is_negative)
{
	static const struct {
		const char *suffix;
		double seconds;
	} periods[] = { { "/s", 1 }, { "/ms", 1e-3 }, { "/min", 60 } };
	struct scanner *scanner = &parser->scanner;
	struct term term = new_term(TERM_CONSTANT, DOMAIN_NUMBER, 0);
	TRY(scan_number(scanner, &term.constant, &term.unit));
	if (is_negative)
		term.constant = value_calculate('-', integer_value(0), term.constant);
	if (!term.unit && scan_accept(scanner, "%"))
		term.unit = "%";
	for (size_t i = 0; !term.unit && i < COUNT_OF(periods); i++) {
		size_t length = strlen(periods[i].suffix);
		if (strncmp(scanner->at, periods[i].suffix, length) != 0 ||
		    is_name_character(scanner->at[length]))
			continue;
		scan_advance(scanner, length);
		term.constant = real_value(value_as_real(term.constant) / periods[i].seconds);
		term.unit = "per second";
	}
	return add_term(parser, term, start);
}

/* What follows "self.", "total." or "field.": a word such as cpu-clock, or anything in backquotes.
 */
static struct perun_error *parse_member(struct scanner *scanner, const char **ret)
{
	struct span name = { scanner->at, 0 };
	if (*name.at == '`')
		return scan_quoted(scanner, ret);
	for (const char *at = name.at;
	     is_name_character(*at) ||
	     ((*at == '-' || *at == ':') && is_name_character(at[1]) && !is_digit(at[1]));
	     at++)
		name.length++;
	if (!name.length)
		return scan_expected(scanner, "a name");
	scan_advance(scanner, name.length);
	return string_keep(scanner->strings, name, ret);
}

/* The pattern goes into the last term, which owns it from then on. */
static struct perun_error *parse_pattern_argument(struct property_parser *parser)
{
	struct term *term = term_at(parser, last_term(parser));
	TRY(scan_expect(&parser->scanner, "("));
	TRY(scan_pattern(&parser->scanner, false, &term->pattern));
	TRY(scan_expect(&parser->scanner, ")"));
	term->text = span_between(term->text.at, parser->scanner.taken_end);
	return NULL;
}

static struct perun_error *parse_word(struct property_parser *parser, const struct word *word,
				      const char *start)
{
	struct scanner *scanner = &parser->scanner;
	struct term term = new_term(word->kind, word->domain, word->needs);
	bool is_cost = word->kind == TERM_SELF || word->kind == TERM_TOTAL;
	term.unit = word->unit;
	term.variant = word->variant;
	scan_advance(scanner, strlen(word->word));
	if (*scanner->at == '.') {
		scan_advance(scanner, 1);
		TRY(parse_member(scanner, &term.name));
	} else if (word->kind == TERM_FIELD) {
		return scan_expected(scanner, "'.' and the field's name");
	}
	bool has_argument =
		word->domain == DOMAIN_BOOLEAN || (is_cost && *scan_place(scanner) == '(');
	term.is_of_baseline = is_cost && parser->is_in_baseline;
	if (is_cost && (has_argument || term.is_of_baseline))
		term.needs = NEEDS_MEASURE;
	if (word->kind == TERM_SELF && !has_argument)
		term.needs |= NEEDS_PLACE;
	TRY(add_term(parser, term, start));
	return has_argument ? parse_pattern_argument(parser) : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): parse_formula() sets the limit */

static struct perun_error *parse_count(struct property_parser *parser, enum term_kind kind,
				       const char *start)
{
	struct term term = new_term(kind, DOMAIN_NUMBER, NEEDS_MEASURE);
	TRY(scan_expect(&parser->scanner, "("));
	TRY(parse_formula(parser));
	TRY(require_domain(parser, DOMAIN_BOOLEAN));
	term.right = last_term(parser);
	if (term_at(parser, term.right)->needs & ~(unsigned)(NEEDS_EVENT | NEEDS_PLACE))
		return fail_at(&parser->scanner, term_at(parser, term.right)->text.at,
			       "expected a condition on one event, such as enter(\"malloc\")");
	TRY(scan_expect(&parser->scanner, ")"));
	term.unit = kind == TERM_RATE ? "per second" : "count";
	term.is_of_baseline = parser->is_in_baseline;
	return add_term(parser, term, start);
}

static struct perun_error *parse_durations(struct property_parser *parser,
					   struct aggregate aggregate, const char *start)
{
	struct scanner *scanner = &parser->scanner;
	struct term term = new_term(TERM_DURATIONS, DOMAIN_NUMBER, NEEDS_MEASURE);
	term.variant = (int)aggregate.kind;
	term.constant = real_value(aggregate.percent);
	term.unit = "ns";
	term.is_of_baseline = parser->is_in_baseline;
	if (aggregate.percent < 0)
		return fail_at(scanner, start,
			       "write a percentile like p99.9(duration(\"request\"))");
	TRY(scan_expect(scanner, "("));
	if (!scan_accept(scanner, "duration"))
		return scan_expected(scanner, "duration(\"NAME\")");
	TRY(add_term(parser, term, start));
	TRY(parse_pattern_argument(parser));
	TRY(scan_expect(scanner, ")"));
	term_at(parser, last_term(parser))->text = span_between(start, scanner->taken_end);
	return NULL;
}

static struct perun_error *parse_parentheses(struct property_parser *parser, bool is_baseline)
{
	bool was_in_baseline = parser->is_in_baseline;
	parser->is_in_baseline |= is_baseline;
	TRY(scan_expect(&parser->scanner, "("));
	TRY(parse_formula(parser));
	parser->is_in_baseline = was_in_baseline;
	const struct term *term = term_at(parser, last_term(parser));
	if (is_baseline && term->needs != NEEDS_MEASURE)
		return fail_at(&parser->scanner, term->text.at,
			       "expected a figure of a whole profile, such as total(\"parse\")");
	return scan_expect(&parser->scanner, ")");
}

static struct perun_error *unknown_word(struct scanner *scanner, struct span word)
{
	static const char *const others[] = { "always",	      "eventually", "next", "once",
					      "historically", "previously", "not",  "AG",
					      "EF",	      "baseline",   "rate" };
	struct nearest nearest = { .wanted = word };
	if (!word.length)
		return scan_expected(scanner,
				     "a condition, such as enter(\"request\") or fn(\"malloc\")");
	for (size_t i = 0; i < COUNT_OF(words); i++)
		nearest_offer(&nearest, words[i].word);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		nearest_offer(&nearest, others[i]);
	offer_aggregates(&nearest);
	return scan_unknown(scanner, "word", &nearest);
}

struct perun_error *parse_value(struct property_parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct span word = scan_peek_word(scanner);
	struct term constant = new_term(TERM_CONSTANT, DOMAIN_BOOLEAN, 0);
	struct aggregate aggregate;
	bool is_negative = *word.at == '-' && is_digit(word.at[1]) && scan_accept(scanner, "-");
	if (scan_is_at_number(scanner))
		return parse_number(parser, word.at, is_negative);
	if (scan_is_at_text(scanner)) {
		constant.domain = DOMAIN_TEXT;
		constant.constant = text_value("");
		TRY(scan_quoted(scanner, &constant.constant.text));
		return add_term(parser, constant, word.at);
	}
	if (scan_accept(scanner, "true") || scan_accept(scanner, "false")) {
		constant.constant = boolean_value(*word.at == 't');
		return add_term(parser, constant, word.at);
	}
	if (*word.at == '(' || scan_accept(scanner, "baseline"))
		return parse_parentheses(parser, word.length);
	if (scan_accept(scanner, "count") || scan_accept(scanner, "rate"))
		return parse_count(parser, *word.at == 'c' ? TERM_COUNT : TERM_RATE, word.at);
	if (find_aggregate(word, &aggregate)) {
		scan_advance(scanner, word.length);
		return parse_durations(parser, aggregate, word.at);
	}
	for (const struct word *known = words; known < words + COUNT_OF(words); known++) {
		struct span rest = word;
		bool has_members = known->kind == TERM_FIELD || known->kind >= TERM_SELF;
		if (span_drop_prefix(&rest, known->word) &&
		    (!rest.length || (has_members && *rest.at == '.')))
			return parse_word(parser, known, word.at);
	}
	return unknown_word(scanner, word);
}

static bool is_percent(const struct term *term)
{
	return term->unit && !strcmp(term->unit, "%");
}

static struct perun_error *refuse_percent(struct property_parser *parser, const struct term *term)
{
	return is_percent(term)
		       ? fail_at(&parser->scanner, term->text.at,
				 "a percentage is compared with self or total; for growth, write 1.1 * baseline(...)")
		       : NULL;
}

static struct perun_error *parse_arithmetic(struct property_parser *parser, const char *signs)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = scan_place(scanner);
	for (struct term term = new_term(TERM_CALCULATE, DOMAIN_NUMBER, 0);;
	     term.left = last_term(parser)) {
		TRY(*signs == '+' ? parse_arithmetic(parser, "*/") : parse_value(parser));
		term.right = last_term(parser);
		if (term.left != NONE) {
			TRY(require_domain(parser, DOMAIN_NUMBER));
			TRY(refuse_percent(parser, term_at(parser, term.left)));
			TRY(refuse_percent(parser, term_at(parser, term.right)));
			TRY(add_term(parser, term, start));
		}
		const char *sign = scan_place(scanner);
		if (!*sign || !strchr(signs, *sign) || sign[1] == '>')
			return NULL;
		TRY(require_domain(parser, DOMAIN_NUMBER));
		term.variant = (unsigned char)*sign;
		scan_advance(scanner, 1);
	}
}

static struct perun_error *parse_like(struct property_parser *parser, bool is_regex,
				      const char *start)
{
	struct term term = new_term(TERM_LIKE, DOMAIN_BOOLEAN, 0);
	TRY(require_domain(parser, DOMAIN_TEXT));
	term.right = last_term(parser);
	TRY(scan_pattern(&parser->scanner, is_regex, &term.pattern));
	return add_term(parser, term, start);
}

/* A cost that is compared with a percentage stands for its share of the whole. */
static struct perun_error *match_percent(struct property_parser *parser, struct term *cost,
					 const struct term *other)
{
	if (!is_percent(other))
		return NULL;
	cost->is_share = true;
	cost->unit = "%";
	return cost->kind == TERM_SELF || cost->kind == TERM_TOTAL ? NULL
								   : refuse_percent(parser, other);
}

struct perun_error *parse_comparison_term(struct property_parser *parser)
{
	static const struct {
		const char *sign;
		int orderings;
	} comparisons[] = { { "<=", LESS | EQUAL }, { ">=", GREATER | EQUAL }, { "==", EQUAL },
			    { "=", EQUAL },	    { "!=", LESS | GREATER },  { "<", LESS },
			    { ">", GREATER } };
	struct scanner *scanner = &parser->scanner;
	const char *start = scan_place(scanner);
	TRY(parse_arithmetic(parser, "+-"));
	bool is_regex = scan_accept(scanner, "~");
	if (is_regex || scan_accept(scanner, "like"))
		return parse_like(parser, is_regex, start);
	struct term term = new_term(TERM_COMPARE, DOMAIN_BOOLEAN, 0);
	for (size_t i = 0;
	     i < COUNT_OF(comparisons) && !term.variant && strncmp(scanner->at, "<->", 3) != 0; i++)
		term.variant =
			scan_accept(scanner, comparisons[i].sign) ? comparisons[i].orderings : 0;
	if (!term.variant)
		return NULL;
	TRY(require_domain(parser, DOMAIN_ANY));
	term.left = last_term(parser);
	TRY(parse_arithmetic(parser, "+-"));
	TRY(require_domain(parser, term_at(parser, term.left)->domain));
	term.right = last_term(parser);
	struct term *left = term_at(parser, term.left), *right = term_at(parser, term.right);
	TRY(is_percent(left) ? match_percent(parser, right, left)
			     : match_percent(parser, left, right));
	return add_term(parser, term, start);
}

/* NOLINTEND(misc-no-recursion) */
