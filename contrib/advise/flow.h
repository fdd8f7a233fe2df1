/* The flow of control in one function's machine code. */
#pragma once

#include "contrib/heap/graph/extract.h"

/** An instruction, or a choice among the cases of a switch. */
struct step {
	uint64_t address;
	uint64_t target;  /* of a direct jump or call, else 0 */
	uint32_t next[2]; /* steps, or NONE */
	bool is_code;	  /* neither padding nor such a choice */
	bool is_call, is_branch, is_push, is_indirect;
	bool in_loop;
	/** Of getting here in one pass, if every branch that leads on is as likely as the other. */
	double chance;

	/* For the search for loops. */
	uint32_t order, lowest;
	uint8_t tried;
	bool is_reached, is_open;
};

struct flow {
	VEC(struct step) steps; /* the instructions by address, then the choices */
	size_t instructions;
	VEC(uint32_t) path, open;
};

void flow_release(struct flow *flow);

/** Replaces what @flow had. */
struct perun_error *flow_trace(struct flow *flow, const struct extraction *extraction,
			       const struct routine *routine) MUST_CHECK;
