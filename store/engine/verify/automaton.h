/*
 * The outer part of a formula, whose operators look ahead without a bound. Its state is what the
 * rest of the trace has to make true: a truth table over those operators at the next event. So no
 * event has to wait for them. States are made as they are reached.
 */
#pragma once

#include "engine/verify/window.h"

enum {
	START_STATE = 0
};

struct automaton_state {
	bool is_content; /* it holds if the trace ends here */
	bool is_lost;	 /* no sequel can make it hold */
	bool is_won;
};

struct transition {
	uint64_t letter;
	uint32_t from, to;
};

struct automaton {
	const struct property *property;
	/** Works out the inner parts, which make up a letter. */
	struct circuit circuit;
	/** It is "always" something, so it can start again after a violation. */
	bool is_invariant;

	struct outer_term *terms;
	uint32_t variables,
		hoped_for; /* the latter has the values that open obligations wait for */
	size_t words;	   /* of a table */
	VEC(uint64_t) tables;
	VEC(struct automaton_state) states;
	VEC(struct transition) transitions;
	struct id_table state_index, transition_index;
	struct transition last;
};

struct perun_error *automaton_init(struct automaton *automaton,
				   const struct property *property) MUST_CHECK;
void automaton_release(struct automaton *automaton);

/** Set automaton->last. */
struct perun_error *automaton_find(struct automaton *automaton, uint32_t from,
				   uint64_t letter) MUST_CHECK;

static inline struct perun_error *automaton_step(struct automaton *automaton, uint32_t *state,
						 uint64_t letter)
{
	if (automaton->last.from != *state || automaton->last.letter != letter)
		TRY(automaton_find(automaton, *state, letter));
	*state = automaton->last.to;
	return NULL;
}
