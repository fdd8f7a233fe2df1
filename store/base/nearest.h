/* Finds the valid name that a mistyped one is most like. */
#pragma once

#include "base/span.h"

struct nearest {
	struct span wanted;
	char best[128];
	size_t distance;
	char choices[160]; /* the first few that were offered */
};

void nearest_offer(struct nearest *nearest, const char *name);

struct advice {
	char text[320];
};

/** "did you mean 'x'?", with the choices too if that is far off. */
struct advice nearest_advice(const struct nearest *nearest);

/** "did you mean 'x'? If not, " to go before other advice; "" if nothing is near. */
struct advice nearest_guess(const struct nearest *nearest);
