/* A whole property: its label and keys, and which kind its formula makes it. */
#include "engine/verify/parser.h"

static struct perun_error *parse_label(struct property_parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct span label = { scan_place(scanner), 0 };
	while (is_name_character(label.at[label.length]) || label.at[label.length] == '-')
		label.length++;
	/* A metric's name may have a colon too, but no blank after it. */
	if (!label.length || label.at[label.length] != ':' ||
	    !strchr(" \t\r\n", label.at[label.length + 1]))
		return NULL;
	scan_advance(scanner, label.length + 1);
	return string_keep(scanner->strings, label, &parser->property->label);
}

static struct perun_error *add_key(struct property_parser *parser, const char *place)
{
	struct property *property = parser->property;
	if (property->key_count == MAX_KEYS)
		return fail_at(&parser->scanner, place,
			       "there can be %d keys, of which a thread is two", MAX_KEYS);
	property->keys[property->key_count++] = last_term(parser);
	return NULL;
}

static struct perun_error *add_id_key(struct property_parser *parser, enum term_kind kind,
				      const char *place)
{
	TRY(add_term(parser, new_term(kind, DOMAIN_NUMBER, NEEDS_EVENT), place));
	return add_key(parser, place);
}

static struct perun_error *parse_keys(struct property_parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	do {
		const char *place = scan_place(scanner);
		if (scan_accept(scanner, "thread")) {
			TRY(add_id_key(parser, TERM_PID, place));
			TRY(add_id_key(parser, TERM_TID, place));
		} else if (scan_accept(scanner, "process")) {
			TRY(add_id_key(parser, TERM_PID, place));
		} else if (!scan_accept(scanner, "run")) {
			TRY(parse_value(parser));
			if (term_at(parser, last_term(parser))->needs &
			    ~(unsigned)(NEEDS_EVENT | NEEDS_PLACE))
				return fail_at(
					scanner, place,
					"a key is thread, process, run, or a value of the event such as field.id");
			TRY(add_key(parser, place));
		}
	} while (scan_accept(scanner, ","));
	return scan_expect(scanner, ":");
}

static const struct term *first_needing(const struct property *property, unsigned needs)
{
	const struct term *term = vec_last(&property->terms);
	for (;;) {
		const struct term *terms = property->terms.at;
		bool is_measure = term->kind == TERM_COUNT || term->kind == TERM_RATE;
		if (!is_measure && term->left != NONE && terms[term->left].needs & needs)
			term = &terms[term->left];
		else if (!is_measure && term->right != NONE && terms[term->right].needs & needs)
			term = &terms[term->right];
		else
			return term;
	}
}

static struct perun_error *classify(struct property_parser *parser, const char *keys)
{
	static const struct {
		unsigned forbidden;
		const char *message;
	} rules[] = {
		[PROPERTY_OF_EVENTS] = { NEEDS_BRANCHES | NEEDS_CONTEXT | NEEDS_MEASURE,
					 "this is not about an event; make it a property of its own" },
		[PROPERTY_OF_TREE] = { NEEDS_EVENT | NEEDS_MEASURE,
				       "this is not about a calling context; try fn(), self or total" },
		[PROPERTY_BUDGET] = { NEEDS_EVENT | NEEDS_PLACE,
				      "say when this must hold: begin with 'always' for events, or with 'AG' for stacks" },
	};
	struct property *property = parser->property;
	unsigned needs = vec_last(&property->terms)->needs;
	property->kind = needs & NEEDS_TRACE	  ? PROPERTY_OF_EVENTS
			 : needs & NEEDS_BRANCHES ? PROPERTY_OF_TREE
						  : PROPERTY_BUDGET;
	if (needs & rules[property->kind].forbidden)
		return fail_at(&parser->scanner,
			       first_needing(property, rules[property->kind].forbidden)->text.at,
			       "%s", rules[property->kind].message);
	unsigned kinds = 0;
	vec_for_each(term, &property->terms)
		kinds |= term->kind == TERM_EVENT ? (unsigned)term->variant : 0;
	vec_for_each(term, &property->terms)
		if (term->kind == TERM_DURATION && kinds == 1 << PERUN_ENTER)
			return fail_at(
				&parser->scanner, term->text.at,
				"a duration is known only at the end; write exit(...) in place of enter(...)");
	return keys && property->kind != PROPERTY_OF_EVENTS
		       ? fail_at(&parser->scanner, keys, "'per' goes with a property of events")
		       : NULL;
}

/* A slash begins a regular expression only where a pattern is due; elsewhere it divides. */
static bool opens_quotes(const byte_vec *line, char sign)
{
	if (sign != '/')
		return strchr("\"'`", sign);
	struct span before = span_trim(span_of_bytes(line));
	return span_ends(before, "(") || span_ends(before, "~") || span_ends(before, " like");
}

/* Blanks and comments become one blank, except in quotes and regular expressions. */
static struct perun_error *keep_on_one_line(struct property_parser *parser, struct span text)
{
	SCOPED_VEC byte_vec line = { 0 };
	struct scanner rest = { text.at, text.at };
	for (char quote = 0; rest.at < span_end(text); rest.at++) {
		const char *from = rest.at;
		if (!quote && scan_place(&rest) > from)
			TRY(vec_push(&line, ' '));
		if (rest.at >= span_end(text))
			break;
		if (quote && *rest.at == '\\' && rest.at + 1 < span_end(text))
			TRY(vec_push(&line, *rest.at++));
		else if (quote ? *rest.at == quote : opens_quotes(&line, *rest.at))
			quote = quote ? '\0' : *rest.at;
		TRY(vec_push(&line, *rest.at));
	}
	return string_keep(parser->scanner.strings, (struct span){ line.at, line.count },
			   &parser->property->formula);
}

struct perun_error *property_parse(struct property *property)
{
	struct property_parser parser = { .property = property };
	struct scanner *scanner = &parser.scanner;
	TRY(scanner_start(scanner, property->text, property->strings));
	scanner->noun = "property";
	TRY(parse_label(&parser));
	const char *start = scan_place(scanner);
	bool has_keys = scan_accept(scanner, "per");
	if (has_keys) {
		TRY(parse_keys(&parser));
	} else {
		TRY(add_id_key(&parser, TERM_PID, start));
		TRY(add_id_key(&parser, TERM_TID, start));
	}
	TRY(parse_formula(&parser));
	if (*scan_place(scanner))
		return scan_expected(scanner, "an operator such as 'and', or the end");
	TRY(require_domain(&parser, DOMAIN_BOOLEAN));
	TRY(classify(&parser, has_keys ? start : NULL));
	return keep_on_one_line(&parser, span_between(start, scanner->taken_end));
}
