/* Turns the text of a query into a pipeline. Names are looked up, and types checked, on the way. */
#pragma once

#include "engine/query/pipeline.h"
#include "engine/query/scanner.h"

enum {
	MAX_NESTING = 200,
	MAX_STAGES = 200,
	MAX_CHOSEN_COLUMNS = 1000,
	MAX_JOINED_COLUMNS = 100000,
	MAX_EXPRESSION_SIZE = 100000,
};

/** What a query says of the profile of a source. Each is NULL if it does not say. */
struct origin {
	const char *profile;
	const char *target, *metric; /* of a diff */
};

/** How the parser gets at profiles. */
struct query_host {
	/** Give @source, which has its kind, a profile. */
	struct perun_error *(*open)(struct query_host *host, struct origin origin,
				    struct source *source);
	struct string_pool strings;
	VEC(const char *) warnings;
	size_t stages; /* so far, those in joins included */
};

void query_host_release(struct query_host *host);

/** Each is given once. @name is that of the profile that it is about, or NULL. */
struct perun_error *query_host_warn(struct query_host *host, const char *name,
				    const char *message) MUST_CHECK;

struct scope {
	binding_vec columns;
	bool has_stacks; /* its rows are still those of a source that has them */
};

struct parser {
	struct scanner *scanner;
	struct query_host *host;
	struct pipeline *pipeline;
	size_t nesting;
	bool took_formula; /* the expression that was parsed last has an operator outermost */
	struct scope scope;
	/** The stage that takes new aggregates, or NULL where none may be. */
	struct stage *collector;
	/** A group takes them until its columns are chosen. They read the rows before it. */
	struct stage *open_group;
	struct scope before_group;
	/** The rows are by this, largest first. They are sorted only once that matters. */
	struct expression *implied_order;
};

void parser_release(struct parser *parser);

/* scope.c */

/** Make the pipeline's @source, which has its kind and profile, the scope. */
struct perun_error *parser_start(struct parser *parser) MUST_CHECK;

struct perun_error *make_expression(struct parser *parser, struct expression model,
				    struct expression **ret) MUST_CHECK;
struct perun_error *add_operand(struct parser *parser, const char *place,
				struct expression *expression,
				struct expression *operand) MUST_CHECK;

/** Have the source prepare what @expression reads. */
void use_expression(const struct expression *expression);

/** The column with the longest name that the query goes on with, or NULL. */
const struct binding *peek_column(struct scanner *scanner, const binding_vec *columns);
const struct binding *find_column(const binding_vec *columns, const char *name);
struct perun_error *parse_column(struct parser *parser, struct binding *ret) MUST_CHECK;

struct perun_error *check_domain(struct parser *parser, const char *place,
				 const struct expression *expression,
				 enum domain domain) MUST_CHECK;
/** Fail unless both may be compared; leave what they share in @a. */
struct perun_error *unify(struct parser *parser, const char *place, struct heading *a,
			  struct heading b) MUST_CHECK;

/* parse_expression.c */

struct perun_error *parse_expression(struct parser *parser, struct expression **ret) MUST_CHECK;
struct perun_error *parse_condition(struct parser *parser, struct expression **ret) MUST_CHECK;
/** What to sort or group by. SQL's habits, a position or a name in quotes, would do nothing. */
struct perun_error *parse_key(struct parser *parser, struct expression **ret) MUST_CHECK;

/* parse_call.c */

/** The next word is followed by '('. */
struct perun_error *parse_call(struct parser *parser, struct expression **ret) MUST_CHECK;

bool find_aggregate(struct span name, struct aggregate *ret);
void offer_aggregates(struct nearest *nearest);

/** Parse what is aggregated, unless @has_input is false, and have it computed. */
struct perun_error *parse_aggregate(struct parser *parser, const char *place,
				    struct aggregate aggregate, bool has_input,
				    struct expression **ret) MUST_CHECK;

/* parse_shapes.c. Each starts after the stage's word, but a summary with its first aggregate. */

struct perun_error *parse_select(struct parser *parser) MUST_CHECK;
struct perun_error *parse_group(struct parser *parser) MUST_CHECK;
struct perun_error *parse_summary(struct parser *parser) MUST_CHECK;
struct perun_error *parse_join(struct parser *parser) MUST_CHECK;

/* parse_stages.c */

struct perun_error *add_stage(struct parser *parser, enum stage_kind kind,
			      struct stage **ret) MUST_CHECK;

/** Sort by the implied order, for a stage that depends on it. */
struct perun_error *settle_order(struct parser *parser) MUST_CHECK;

/** With a @kind, it is just that source and no text is read. *@ret is set on failure too. */
struct perun_error *parse_pipeline(struct query_host *host, struct scanner *scanner,
				   const char *profile, const struct source_kind *kind,
				   struct pipeline **ret) MUST_CHECK;

/** The result has only the columns that are shown. */
struct perun_error *parse_query(struct query_host *host, const char *text,
				struct pipeline **ret) MUST_CHECK;
