/* Code that is the same costs more because of other code, most likely of what is nearest. */
#include "engine/explain/growth.h"

enum {
	/* A caller hands down work directly; a callee does so only through its results. */
	STEP_UP = 1,
	STEP_DOWN = 2,
	/* Among more changed functions than these few, a distant one is a blind guess. */
	FEW_SUSPECTS = 8,
	NEAR = 4,
};

static void offer(struct nearest_change *nearest, const struct nearest_change *other, uint32_t step,
		  bool is_above)
{
	if (other->function != NONE && other->distance + step <= nearest->distance &&
	    (is_above || other->distance + step < nearest->distance))
		*nearest = (struct nearest_change){ other->function, other->distance + step,
						    is_above };
}

/* Of two changes that are equally near, one whose own cost grew has shown its effect already. */
static bool wins_tie(const struct growth *growth, const struct nearest_change *below,
		     const struct nearest_change *known)
{
	return below->function != NONE && below->distance + STEP_DOWN == known->distance &&
	       change_of(growth->functions[below->function].of.self) <
		       change_of(growth->functions[known->function].of.self);
}

/* Machine code also differs for idle reasons, so it makes a suspect only if no edit does. */
static enum code_state least_suspicious(const struct growth *growth,
					const struct evidence *evidence, size_t *count)
{
	size_t by_state[CODE_EDITED + 1] = { 0 };
	for (size_t i = 0; i < growth->overlay->functions.count; i++) {
		const struct amounts *of = &growth->functions[i].of;
		by_state[evidence->clues[i].state] +=
			of->total[TARGET] != 0 || of->calls[TARGET] != 0;
	}
	enum code_state state = by_state[CODE_EDITED] ? CODE_EDITED : CODE_RECOMPILED;
	*count = by_state[state];
	return state;
}

struct perun_error *find_nearest_changes(const struct growth *growth,
					 const struct evidence *evidence,
					 struct nearest_change **ret)
{
	static const struct nearest_change nobody = { NONE, NONE };
	const struct context *contexts = growth->contexts.at;
	size_t count = growth->contexts.count, suspects;
	enum code_state least = least_suspicious(growth, evidence, &suspects);
	TRY(ALLOCATE(*ret, count));
	struct nearest_change *nearest = *ret;
	for (size_t i = 0; i < count; i++)
		nearest[i] = i && evidence->clues[contexts[i].function].state >= least
				     ? (struct nearest_change){ contexts[i].function, 0, true }
				     : nobody;
	for (size_t i = count; i-- > 1;) {
		struct nearest_change *above = &nearest[contexts[i].parent];
		if (wins_tie(growth, &nearest[i], above))
			above->function = nearest[i].function;
		offer(above, &nearest[i], STEP_DOWN, false);
	}
	for (size_t i = 1; i < count; i++) {
		const struct nearest_change *above = &nearest[contexts[i].parent];
		offer(&nearest[i], above, STEP_UP, above->is_above);
	}
	for (size_t i = 0; i < count && suspects > FEW_SUSPECTS; i++)
		if (nearest[i].distance > NEAR)
			nearest[i] = nobody;
	return NULL;
}
