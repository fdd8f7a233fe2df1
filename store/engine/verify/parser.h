/* What the parts of the parser share. Each call appends terms, and the last is what it parsed. */
#pragma once

#include "engine/query/scanner.h"
#include "engine/verify/property.h"

struct property_parser {
	struct scanner scanner;
	struct property *property;
	size_t nesting;
	bool is_in_baseline;
	const char *outermost; /* "always" or "AG", once one has stood outside all else */
};

static inline uint32_t last_term(const struct property_parser *parser)
{
	return property_root(parser->property);
}

static inline struct term *term_at(const struct property_parser *parser, uint32_t id)
{
	return &parser->property->terms.at[id];
}

static inline struct term new_term(enum term_kind kind, enum domain domain, unsigned needs)
{
	return (struct term){
		kind, NONE, NONE, .high = UNBOUNDED, .domain = domain, .needs = needs
	};
}

/* parse.c */

/** Its text runs from @start to what was taken last. This takes over its pattern, also on failure.
 */
struct perun_error *add_term(struct property_parser *parser, struct term term,
			     const char *start) MUST_CHECK;
struct perun_error *parse_formula(struct property_parser *parser) MUST_CHECK;
/** Fail unless the last term can be of @domain. */
struct perun_error *require_domain(struct property_parser *parser, enum domain domain) MUST_CHECK;

/* parse_values.c */

struct perun_error *parse_comparison_term(struct property_parser *parser) MUST_CHECK;
struct perun_error *parse_value(struct property_parser *parser) MUST_CHECK;
