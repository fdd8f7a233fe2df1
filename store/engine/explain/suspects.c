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

static void offer(struct suspect *nearest, const struct suspect *other, uint32_t step,
		  bool is_above)
{
	if (other->function != NONE && other->distance + step <= nearest->distance &&
	    (is_above || other->distance + step < nearest->distance))
		*nearest = (struct suspect){ other->function, other->distance + step, is_above };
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

struct perun_error *find_suspects(const struct growth *growth, const struct evidence *evidence,
				  struct suspect **ret)
{
	static const struct suspect nobody = { NONE, NONE };
	const struct context *contexts = growth->contexts.at;
	size_t count = growth->contexts.count, suspects;
	enum code_state least = least_suspicious(growth, evidence, &suspects);
	TRY(ALLOCATE(*ret, count));
	struct suspect *nearest = *ret;
	for (size_t i = 0; i < count; i++)
		nearest[i] = i && evidence->clues[contexts[i].function].state >= least
				     ? (struct suspect){ contexts[i].function, 0, true }
				     : nobody;
	for (size_t i = count; i-- > 1;)
		offer(&nearest[contexts[i].parent], &nearest[i], STEP_DOWN, false);
	for (size_t i = 1; i < count; i++) {
		const struct suspect *above = &nearest[contexts[i].parent];
		offer(&nearest[i], above, STEP_UP, above->is_above);
	}
	for (size_t i = 0; i < count && suspects > FEW_SUSPECTS; i++)
		if (nearest[i].distance > NEAR)
			nearest[i] = nobody;
	return NULL;
}
