/* From the costs that grew to the functions that made them grow. docs/explain.md has the rules. */
#pragma once

#include "engine/diff.h"
#include "engine/explain/evidence.h"

enum effect_kind {
	EFFECT_OWN_CODE,   /* the cause's own code costs more */
	EFFECT_MORE_CALLS, /* it calls the subject more often */
	EFFECT_NEW_CALL,
	EFFECT_MORE_WORK, /* the subject, somewhere below it, is the same but costs more */
	EFFECT_NEARBY,	  /* likewise, but the cause is only the changed code that is nearest */
};

/** A part of a cause's cost. Amounts are means per run, in the metric's unit. */
struct effect {
	uint32_t cause, subject; /* function pairs */
	enum effect_kind kind;
	double change, variance;
	/** The subject's self cost for its own code, else its inclusive cost under the cause. */
	double cost[SIDES];
	double calls[SIDES]; /* that go with that cost; 0 if they were not counted */
};
typedef VEC(struct effect) effect_vec;

struct cause {
	uint32_t function;
	double change, variance;
	bool is_clear; /* of the noise */
	struct {
		const struct effect *at; /* the largest first */
		size_t count;
	} effects;
	struct clue clue;
	struct blame blame;
	const char *file; /* or NULL */
	uint32_t first_line, last_line;
};

/** A place to look when no cause is clear. It is no finding. */
struct suspect {
	uint32_t function;
	double cost[SIDES], change; /* of its self cost, as measured */
	struct clue clue;
};

enum finding {
	FOUND_NOTHING,
	FOUND_SUSPICION,  /* something grew, but the runs are too few or too unlike for a verdict */
	FOUND_REGRESSION, /* of the total, or of a function that matters to it */
};

struct explanation {
	const struct evidence *evidence;
	const struct metric_pair *metric;
	struct judgement total;
	enum finding finding;
	double sample_noise; /* the variance that sampling adds, per unit of cost */
	bool has_counts;
	double drift;  /* the factor by which all code was slower alike, which is left out */
	double growth; /* what the shares of the causes are parts of */
	VEC(struct cause) causes;     /* the largest first */
	VEC(struct suspect) suspects; /* the likeliest first */
	effect_vec effects;
	VEC(const char *) notes; /* what was lacking, or was assumed */
	struct string_pool strings;
};

/** @rows are from rank_functions(). */
struct perun_error *explain(struct evidence *evidence, const struct metric_pair *metric,
			    const function_row_vec *rows, struct explanation *ret) MUST_CHECK;

/** After explain(), with the same @evidence and @rows. Adds none unless noise may hide a cause. */
struct perun_error *add_suspects(struct explanation *self, struct evidence *evidence,
				 const function_row_vec *rows) MUST_CHECK;
void explanation_release(struct explanation *explanation);
