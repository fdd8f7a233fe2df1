/* Properties as they were parsed. docs/verify.md has the language. */
#pragma once

#include "base/files.h"
#include "base/input.h"
#include "engine/query/pattern.h"
#include "engine/query/value.h"

enum {
	MAX_TERMS = 1000,
	MAX_TERM_NESTING = 200,
	MAX_PROPERTIES = 1000,
	MAX_KEYS = 4,
};

#define UNBOUNDED INT64_MAX

/** The kind of the events that stand for a heap's snapshots. */
#define EVENT_SNAPSHOT (PERUN_SWITCH + 1)

/** "always", "AG" and the like are written with these. */
enum term_kind {
	TERM_CONSTANT,
	TERM_NOT,
	TERM_AND,
	TERM_OR,
	TERM_COMPARE,	/* the variant has the orderings that make it true */
	TERM_CALCULATE, /* the variant is the sign */
	TERM_LIKE,

	TERM_NEXT,
	TERM_UNTIL,
	TERM_PREVIOUS,
	TERM_SINCE,

	TERM_EX,
	TERM_EU,
	TERM_AU,

	/* Of an event. */
	TERM_EVENT, /* the variant has a bit for each kind */
	TERM_TIME,
	TERM_CPU,
	TERM_KIND,
	TERM_DURATION,
	TERM_HEAP,
	TERM_FIELD,
	TERM_THREAD,
	TERM_TID,
	TERM_PROCESS,
	TERM_PID,
	TERM_TASK,

	/* Of an event, or of a context. */
	TERM_NAME,
	TERM_FUNCTION,
	TERM_UNDER,
	TERM_IN_OBJECT,

	/* Of a context; in a budget, the costs are of the functions that match, or of all. */
	TERM_DEPTH,
	TERM_SELF,
	TERM_TOTAL,

	/* Of a whole profile. */
	TERM_DURATIONS, /* the variant is an aggregate_kind, and the constant a percentile's percent
			 */
	TERM_COUNT,
	TERM_RATE,
};

/** What a term needs, by itself or through its operands. */
enum term_need {
	NEEDS_FUTURE = 1 << 0,
	NEEDS_PAST = 1 << 1,
	NEEDS_BRANCHES = 1 << 2,
	NEEDS_EVENT = 1 << 3,
	NEEDS_PLACE = 1 << 4, /* an event or a context */
	NEEDS_CONTEXT = 1 << 5,
	NEEDS_MEASURE = 1 << 6,
	NEEDS_TRACE = NEEDS_FUTURE | NEEDS_PAST,
};

struct term {
	enum term_kind kind;
	uint32_t left, right; /* NONE if it has none */
	int variant;
	int64_t low, high; /* the bounds of a temporal operator, in nanoseconds */
	struct value constant;
	const char *name; /* of a field or a metric, or NULL */
	struct pattern *pattern;
	const char *unit; /* NULL for a plain number */
	enum domain domain;
	bool is_share, is_of_baseline, is_copy;

	unsigned needs;
	uint32_t first;	  /* it and its operands are the terms from there to itself */
	struct span text; /* as it was written */
};

enum property_kind {
	PROPERTY_OF_EVENTS,
	PROPERTY_OF_TREE,
	PROPERTY_BUDGET,
};

struct property {
	const char *text;    /* with its comments */
	const char *label;   /* or NULL */
	const char *formula; /* on one line */
	const char *file;    /* or NULL */
	uint64_t line;

	enum property_kind kind;
	struct string_pool *strings;
	VEC(struct term) terms; /* operands come before their operator, so the last is the whole */
	/** Each run has a monitor for each value of these terms. */
	uint32_t keys[MAX_KEYS];
	size_t key_count;
};

struct properties {
	VEC(struct property) all;
	struct string_pool strings;
};

void properties_release(struct properties *properties);

/** @file may be NULL. */
struct perun_error *properties_add(struct properties *properties, struct span text,
				   const char *file, uint64_t line) MUST_CHECK;
/** A property begins on each line that is not indented. */
struct perun_error *properties_read(struct properties *properties, struct input **input) MUST_CHECK;

/** Give @error a caret at @term, and the property's place in its file. */
struct perun_error *property_error(const struct property *property, const struct term *term,
				   struct perun_error *error) ERROR_MAKER;

bool property_has(const struct property *property, enum term_kind kind);
bool property_needs_baseline(const struct property *property);
/** Work out the units of sums and products, and refuse those that do not go together. */
struct perun_error *property_check_units(struct property *property) MUST_CHECK;

static inline uint32_t property_root(const struct property *property)
{
	return (uint32_t)property->terms.count - 1;
}

/* parse_property.c */

/** Fill in a property of which only the text, the place and the pool are set. */
struct perun_error *property_parse(struct property *property) MUST_CHECK;
