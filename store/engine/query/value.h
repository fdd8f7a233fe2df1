/* What a cell of a query holds. */
#pragma once

#include "base/decimal.h"
#include "base/string_pool.h"

struct value {
	enum perun_type type;
	/** The text lasts only until its column is read again. */
	bool is_transient;
	union {
		int64_t integer; /* also a boolean */
		double real;	 /* always finite */
		const char *text;
	};
};
typedef VEC(struct value) value_vec;

enum domain {
	DOMAIN_ANY, /* it differs from row to row, as for the fields of events */
	DOMAIN_NUMBER,
	DOMAIN_TEXT,
	DOMAIN_BOOLEAN,
};

/** What is known of a column before any row is read. */
struct heading {
	enum domain domain;
	const char *unit; /* of a quantity; NULL for a plain number, such as a line or a ratio */
	bool is_instant;  /* a point in time, which needs all its digits */
};

#define NUMBER_HEADING ((struct heading){ DOMAIN_NUMBER })
#define COUNT_HEADING ((struct heading){ DOMAIN_NUMBER, "count" })
#define TEXT_HEADING ((struct heading){ DOMAIN_TEXT })
#define BOOLEAN_HEADING ((struct heading){ DOMAIN_BOOLEAN })

#define NULL_VALUE ((struct value){ PERUN_NULL })

static inline struct value integer_value(int64_t integer)
{
	return (struct value){ PERUN_INTEGER, .integer = integer };
}

/** Null for a negative number, which is how the model says "unknown". */
static inline struct value id_value(int64_t id)
{
	return id < 0 ? NULL_VALUE : integer_value(id);
}

static inline struct value boolean_value(bool boolean)
{
	return (struct value){ PERUN_BOOLEAN, .integer = boolean };
}

static inline struct value text_value(const char *text)
{
	return text ? (struct value){ PERUN_TEXT, .text = text } : NULL_VALUE;
}

/** An integer if @real is one, so that equal numbers are equal values; null unless finite. */
struct value real_value(double real);

static inline struct value quotient_value(int64_t dividend, int64_t divisor)
{
	return divisor == 1		 ? integer_value(dividend)
	       : dividend % divisor == 0 ? integer_value(dividend / divisor)
					 : real_value((double)dividend / (double)divisor);
}

static inline bool value_is_number(struct value value)
{
	return value.type == PERUN_INTEGER || value.type == PERUN_REAL;
}

static inline bool value_is_true(struct value value)
{
	return value.type == PERUN_BOOLEAN && value.integer;
}

/** Of a number or a boolean. */
static inline double value_as_real(struct value value)
{
	return value.type == PERUN_REAL ? value.real : (double)value.integer;
}

/** Values of different ranks do not compare. They sort as numbers, booleans, texts, null. */
int value_rank(struct value value);
int value_compare(struct value a, struct value b);
uint32_t value_hash(struct value value);

/** A number in as few digits as give it back, whatever the locale. */
struct number_text number_format(struct value number);

/** Make a transient text last as long as @pool. */
struct perun_error *value_keep(struct value *value, struct string_pool *pool) MUST_CHECK;

/** Numbers the distinct lists of @width values, from 0. */
struct tuple_set {
	size_t width, count;
	value_vec values; /* the lists, end to end */
	struct id_table index;
};

void tuple_set_release(struct tuple_set *set);

/** NONE if it is not there. */
uint32_t tuple_set_find(const struct tuple_set *set, const struct value *tuple);
struct perun_error *tuple_set_add(struct tuple_set *set, const struct value *tuple,
				  struct string_pool *pool, uint32_t *ret) MUST_CHECK;
