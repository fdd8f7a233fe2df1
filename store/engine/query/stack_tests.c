/* Predicates on whole stacks. A pattern is tried once per function, and a node is visited once. */
#include "engine/query/expression.h"

/*
 * A node's byte is the state of a small automaton. Bit 0 says that the test holds. Bit N says that
 * the first N patterns have matched, and for STACK_CALLS that the last of them did so at this node.
 */
static uint8_t advance(uint8_t state, uint8_t matching, enum stack_test test, size_t count)
{
	unsigned reached = ((state | 1u) & matching) << 1;
	unsigned kept = test == STACK_CALLS ? state & 1u : state;
	return (uint8_t)(kept | reached | reached >> count);
}

/* By function: bit N is set if pattern N matches it. */
static struct perun_error *match_functions(const struct perun_profile *profile,
					   enum stack_test test, struct pattern *const *patterns,
					   size_t count, uint8_t *matching)
{
	for (size_t i = 0; i < profile->functions.count; i++)
		for (size_t j = 0; j < count; j++) {
			const struct function *function = &profile->functions.at[i];
			bool matches, by_object = test == STACK_IN_OBJECT;
			TRY(pattern_test(patterns[j], by_object ? function->object : function->name,
					 by_object, &matches));
			matching[i] |= (uint8_t)(matches << j);
		}
	return NULL;
}

struct perun_error *run_stack_test(struct expression *expression, enum stack_test test,
				   struct pattern *const *patterns, size_t count,
				   const struct pattern **ret)
{
	const struct source *source = expression->source;
	const struct perun_profile *profile = source_side(source, TARGET);
	TRY(ALLOCATE(expression->by_node,
		     source->profile->nodes.count + (profile ? profile->nodes.count : 0)));
	uint8_t *states = expression->by_node, matched = 0;
	for (int side = BASE; (profile = source_side(source, side)); side++) {
		AUTO_FREE uint8_t *matching = NULL;
		TRY(ALLOCATE(matching, profile->functions.count));
		TRY(match_functions(profile, test, patterns, count, matching));
		bool skips = source->skips_inlined && profile_has_inlined(profile);
		for (size_t i = 0; i < profile->functions.count; i++)
			matched |= skips && profile->functions.at[i].inlined ? 0 : matching[i];
		for (size_t i = 1; i < profile->nodes.count; i++) {
			struct node node = profile->nodes.at[i];
			states[i] = skips && profile->functions.at[node.function].inlined
					    ? states[node.parent]
					    : advance(states[node.parent], matching[node.function],
						      test, count);
		}
		states += profile->nodes.count;
	}
	size_t unmatched = (size_t)__builtin_ctz(~(unsigned)matched);
	*ret = unmatched < count ? patterns[unmatched] : NULL;
	return NULL;
}
