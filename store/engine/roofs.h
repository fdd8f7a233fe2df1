/* What one core of this machine can do, for a roofline plot. */
#pragma once

#include "base/error.h"

struct roofs {
	double scalar_flop, vector_flop; /* a second, in double precision */
	int vector_bits;
	double cache_bytes,
		memory_bytes; /* read in a second, from the nearest cache and from memory */
};

/** This takes about a fifth of a second. */
struct perun_error *roofs_measure(struct roofs *ret) MUST_CHECK;
