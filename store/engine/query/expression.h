/*
 * An expression gives a value for each row. A column is one too, so "select" computes nothing:
 * it only names expressions, which are evaluated for the rows that are still there in the end.
 */
#pragma once

#include "base/sort.h"
#include "engine/query/pattern.h"
#include "engine/query/source.h"

struct expression;
typedef VEC(struct expression *) expression_vec;
typedef struct value evaluator(const struct expression *expression, size_t row);

struct expression {
	evaluator *evaluate;
	struct heading heading;
	expression_vec operands;
	struct source *source; /* of its pipeline; it takes the errors */
	/** With those of named expressions counted wherever they are used. */
	size_t size, depth;
	bool varies; /* from row to row */

	/* Which of these count depends on the evaluator. */
	int variant;
	struct value constant;
	struct source_column *column;
	const id_vec *map;
	value_vec stored;
	struct pattern *pattern;
	uint8_t *by_node;
	int64_t *frames;
};

static inline struct value evaluate(const struct expression *expression, size_t row)
{
	return expression->evaluate(expression, row);
}

void expression_free(struct expression *expression);

evaluator evaluate_constant, evaluate_column;
/** The row's own stored value if the expression varies, and else the only one. */
evaluator evaluate_stored;
/** The operand in the row that the map gives; null for NONE. */
evaluator evaluate_mapped;
evaluator evaluate_by_node;

/* operators.c */

enum ordering {
	LESS = 1 << 0,
	EQUAL = 1 << 1,
	GREATER = 1 << 2,
};

/** Whether @a stands to @b in one of @orderings. Values of different ranks only differ. */
static inline bool values_are(struct value a, struct value b, int orderings)
{
	if (value_rank(a) != value_rank(b))
		return orderings == (LESS | GREATER);
	int order = value_compare(a, b);
	return orderings & (order < 0 ? LESS : order ? GREATER : EQUAL);
}

struct value value_calculate(int sign, struct value a, struct value b);

/** The variant is the orderings that make it true. */
evaluator evaluate_comparison;
/** The variant is the operator's character. */
evaluator evaluate_arithmetic;
evaluator evaluate_and, evaluate_or, evaluate_not, evaluate_in, evaluate_match;

struct builtin {
	const char *name;
	evaluator *evaluate;
	/** A letter for each operand: number, text, boolean, or "a" for one that is like the
	 * result. */
	const char *operands;
	size_t required;
	enum domain result; /* DOMAIN_ANY if it is like the operands */
	bool needs_stacks;
};

/** The last has no name. */
extern const struct builtin builtins[];

/* stack_tests.c */

enum stack_test {
	STACK_UNDER,	 /* frames that match, in this order */
	STACK_CALLS,	 /* likewise, each directly below the one before */
	STACK_IN_OBJECT, /* a frame in such an object */
};

enum {
	MAX_STACK_PATTERNS = 8
};

/** Fill by_node, in one pass over the tree. *@ret is a pattern that matches nothing, or NULL. */
struct perun_error *run_stack_test(struct expression *expression, enum stack_test test,
				   struct pattern *const *patterns, size_t count,
				   const struct pattern **ret) MUST_CHECK;

/* aggregate.c */

enum aggregate_kind {
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_MEAN,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_STDDEV,
	AGGREGATE_PERCENTILE,
};

struct aggregate {
	enum aggregate_kind kind;
	double percent;
	struct expression *input; /* NULL to count rows */
	struct expression *result;
};

/** Of the numbers whose real_key() are the keys of @sorted. */
struct value percentile_of(const struct keyed *sorted, size_t count, double percent);

/** Store a result for each group. @groups is parallel to @rows, or NULL if all are in one. */
struct perun_error *run_aggregate(const struct aggregate *aggregate, const id_vec *rows,
				  const uint32_t *groups, size_t group_count) MUST_CHECK;
