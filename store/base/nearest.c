#include "base/nearest.h"

#include <stdio.h>

enum {
	COMPARED = 64 /* bytes of each name */
};

static bool is_alike(char a, char b)
{
	return a == b || ((a | 0x20) == (b | 0x20) && is_letter(a));
}

/* How many letters must be added, dropped, changed or swapped. */
static size_t edit_distance(struct span a, struct span b)
{
	uint8_t cost[COMPARED + 1][COMPARED + 1];
	size_t rows = MIN(a.length, COMPARED), columns = MIN(b.length, COMPARED);
	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;
			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1u;
				size_t changed =
					cost[i - 1][j - 1] + !is_alike(a.at[i - 1], b.at[j - 1]);
				best = MIN(best, changed);
			}
			if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] &&
			    a.at[i - 2] == b.at[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1u);
			cost[i][j] = (uint8_t)best;
		}
	return cost[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	if (!*name || strlen(name) >= sizeof(nearest->best))
		return;
	size_t used = strlen(nearest->choices),
	       distance = edit_distance(nearest->wanted, span_of(name));
	if (used + strlen(name) + sizeof(", ") <= sizeof(nearest->choices))
		snprintf(nearest->choices + used, sizeof(nearest->choices) - used, "%s%s",
			 used ? ", " : "", name);
	if (*nearest->best && distance >= nearest->distance)
		return;
	nearest->distance = distance;
	stpcpy(nearest->best, name);
}

static bool is_near(const struct nearest *nearest)
{
	return *nearest->best && nearest->distance <= 1 + nearest->wanted.length / 4;
}

struct advice nearest_guess(const struct nearest *nearest)
{
	struct advice advice = { "" };
	if (is_near(nearest) && nearest->distance < nearest->wanted.length &&
	    !span_is(nearest->wanted, nearest->best))
		snprintf(advice.text, sizeof(advice.text), "did you mean '%s'? If not, ",
			 nearest->best);
	return advice;
}

struct advice nearest_advice(const struct nearest *nearest)
{
	struct advice advice = { "there is none here" };
	if (is_near(nearest))
		snprintf(advice.text, sizeof(advice.text), "did you mean '%s'?", nearest->best);
	else if (*nearest->best)
		snprintf(advice.text, sizeof(advice.text), "the nearest is '%s', among %s",
			 nearest->best, nearest->choices);
	return advice;
}
