/* The functions that only one side has, and what their callers and callees say about them. */
#pragma once

#include "engine/match_classes.h"

struct neighbour {
	uint32_t owner;	 /* a candidate */
	uint32_t member; /* with the top bit set for a callee */
	float cost;	 /* of the calls between the two */
	float exclusive; /* their part in all calls of the neighbour */
};

#define NEIGHBOUR_IS_CALLEE (UINT32_C(1) << 31)

struct candidate {
	uint32_t member; /* the one that stands for its class */
	uint32_t code_hash;
	size_t first, end; /* its neighbours that are paired, by class */
	double self, total;
	bool is_significant; /* it has too many samples for the other side to lack it by chance */
};

struct neighbourhood {
	struct classes *classes;
	VEC(struct candidate) candidates;
	uint8_t sides; /* that have any */
	VEC(struct neighbour) all, paired;
	double *totals; /* by member: the cost of all calls of it */
};

struct perun_error *neighbourhood_init(struct neighbourhood *hood,
				       struct classes *classes) MUST_CHECK;
void neighbourhood_release(struct neighbourhood *hood);

/** Take note of the classes that were joined since the last call. */
struct perun_error *neighbourhood_refresh(struct neighbourhood *hood) MUST_CHECK;

struct likeness {
	size_t shared;
	/** 1 is enough to pair by: a callee that is theirs alone, three others, or three callers.
	 */
	double evidence;
	/** The lesser of how alike the costs are split among their callers, and among their
	 * callees. */
	double overlap;
};

struct likeness likeness_of(const struct neighbourhood *hood, const struct candidate *base,
			    const struct candidate *target);
