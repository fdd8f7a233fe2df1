#include "engine/align.h"

#include "base/sort.h"
#include "engine/folded_path.h"
#include "engine/match.h"
#include "model/copy.h"
#include "model/counters.h"
#include "model/subtrees.h"

enum {
	MOST_SKIPPED = 4,      /* frames in a row that one side lacks, below the roots */
	MOST_CANDIDATES = 256, /* with more, a function cannot be placed by its name */
};

/** The tree that the others are laid onto. */
struct guide {
	const struct perun_profile *profile;
	bool is_complete; /* it has every context that occurred, and not just those sampled */
	struct id_table children;
	uint32_t *depth, *subtree_end;
	VEC(struct keyed) by_function; /* the function above the node, as the key */
};

static void guide_release(struct guide *guide)
{
	id_table_release(&guide->children);
	free(guide->depth);
	free(guide->subtree_end);
	vec_release(&guide->by_function);
}

static bool is_complete(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (metric->noise == PERUN_EXACT && metric_has_stacks(metric) &&
		    (!strcmp(metric->name, "instructions") || !strcmp(metric->name, "calls")))
			return true;
	return false;
}

static struct perun_error *guide_init(struct guide *guide, const struct perun_profile *profile)
{
	const struct node *nodes = profile->nodes.at;
	*guide = (struct guide){ profile, .is_complete = is_complete(profile) };
	TRY(ALLOCATE(guide->depth, profile->nodes.count));
	TRY(subtree_ends(&profile->nodes, &guide->subtree_end));
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		guide->depth[i] = guide->depth[nodes[i].parent] + 1;
		TRY(id_table_add(&guide->children, hash_pair(nodes[i].parent, nodes[i].function),
				 i));
		TRY(vec_push(&guide->by_function,
			     (struct keyed){ (uint64_t)nodes[i].function << 32 | i, 0 }));
	}
	return sort_keyed(guide->by_function.at, guide->by_function.count);
}

static uint32_t child_of(const struct guide *guide, uint32_t parent, uint32_t function)
{
	const struct node *nodes = guide->profile->nodes.at;
	return id_table_find(&guide->children, hash_pair(parent, function), id,
			     nodes[id].parent == parent && nodes[id].function == function);
}

/** Where a node of the other profile has come to lie. */
struct placement {
	uint32_t anchor; /* the guide's node for it, or for its nearest ancestor that has one */
	uint32_t loose;	 /* how many frames are below that */
	bool is_needed;	 /* one of those cannot be taken for a frame that the guide does not see */
};

struct placer {
	const struct guide *guide;
	const struct perun_profile *other;
	uint32_t *counterpart; /* by function of the other: the guide's, or NONE */
	bool *is_shared;       /* by function of the guide: the other has it too */
	bool *is_dispensable;  /* by function of the other: the guide may be blind to its frames */
	struct placement *placements;
	uint32_t *placed_at;
	/* The guide's tree with the loose frames added, and the other's functions with the guide's.
	 */
	node_vec nodes;
	VEC(struct function) functions;
	struct folded_path path;
};

static void placer_release(struct placer *placer)
{
	free(placer->counterpart);
	free(placer->is_shared);
	free(placer->is_dispensable);
	free(placer->placements);
	free(placer->placed_at);
	vec_release(&placer->nodes);
	vec_release(&placer->functions);
	folded_path_release(&placer->path);
}

static struct perun_error *placer_init(struct placer *placer)
{
	const struct perun_profile *other = placer->other, *guide = placer->guide->profile;
	TRY(ALLOCATE(placer->counterpart, other->functions.count));
	TRY(ALLOCATE(placer->is_dispensable, other->functions.count));
	TRY(ALLOCATE(placer->is_shared, guide->functions.count));
	TRY(ALLOCATE(placer->placements, other->nodes.count));
	TRY(ALLOCATE(placer->placed_at, other->nodes.count));
	for (uint32_t i = 0; i < other->functions.count; i++) {
		uint32_t found = placer->counterpart[i] =
			profile_find_function(guide, &other->functions.at[i]);
		if (found != NONE)
			placer->is_shared[found] = true;
		/* In the very same build, a sampler lacks a function only for want of samples. */
		else
			placer->is_dispensable[i] =
				placer->guide->is_complete ||
				!is_same_build((const struct perun_profile *[]){ other, guide },
					       other->functions.at[i].object);
	}
	TRY(vec_append(&placer->functions, other->functions.at, other->functions.count));
	TRY(vec_append(&placer->functions, guide->functions.at, guide->functions.count));
	TRY(vec_append(&placer->nodes, guide->nodes.at, guide->nodes.count));
	for (size_t i = 1; i < guide->nodes.count; i++)
		placer->nodes.at[i].function += (uint32_t)other->functions.count;
	return folded_path_init(&placer->path, other->functions.count);
}

/* Whether the other profile can be blind to the guide's frames between @anchor and @node. */
static bool can_skip(const struct placer *placer, uint32_t anchor, uint32_t node)
{
	const struct guide *guide = placer->guide;
	const struct node *nodes = guide->profile->nodes.at;
	if (guide->depth[node] - guide->depth[anchor] > MOST_SKIPPED + 1)
		return false;
	while ((node = nodes[node].parent) != anchor)
		if (placer->is_shared[nodes[node].function] &&
		    (!guide->is_complete || anchor == PERUN_ROOT))
			return false;
	return true;
}

/*
 * The one node for @function that is nearest below the anchor, or NONE. A stack that is cut off may
 * go on anywhere: from its first frame, or from a call by @caller, that the guide has only once.
 */
static uint32_t find_below(const struct placer *placer, const struct placement *above,
			   uint32_t caller, uint32_t function)
{
	const struct guide *guide = placer->guide;
	const struct node *nodes = guide->profile->nodes.at;
	size_t first =
		vec_upper_bound(&guide->by_function, key, (uint64_t)function << 32 | above->anchor);
	size_t end =
		vec_upper_bound(&guide->by_function, key,
				(uint64_t)function << 32 | (guide->subtree_end[above->anchor] - 1));
	uint32_t nearest = NONE, anywhere = NONE, ties = 0, places = 0;
	for (size_t i = first; i < end && end - first <= MOST_CANDIDATES; i++) {
		uint32_t node = (uint32_t)guide->by_function.at[i].key;
		if (above->anchor == PERUN_ROOT &&
		    (!above->loose ||
		     (caller != NONE && nodes[nodes[node].parent].function == caller))) {
			anywhere = node;
			places++;
		}
		if (above->is_needed || !can_skip(placer, above->anchor, node) ||
		    (nearest != NONE && guide->depth[node] > guide->depth[nearest]))
			continue;
		ties = nearest != NONE && guide->depth[node] == guide->depth[nearest];
		nearest = node;
	}
	return nearest != NONE && !ties ? nearest : places == 1 ? anywhere : NONE;
}

static struct perun_error *place(struct placer *placer, uint32_t id)
{
	const struct node *nodes = placer->other->nodes.at, node = nodes[id];
	struct placement above = placer->placements[node.parent];
	uint32_t function = placer->counterpart[node.function];
	bool is_mark = !strcmp(placer->other->functions.at[node.function].name, TRUNCATED_STACK);
	TRY(folded_path_enter(&placer->path, node.parent, id));
	bool recurs = folded_path_fold(&placer->path, node.function);
	if (!recurs)
		TRY(folded_path_push(&placer->path, placer->path.length, node.function));

	uint32_t found = function == NONE || is_mark || above.loose
				 ? NONE
				 : child_of(placer->guide, above.anchor, function);
	uint32_t first_call = placer->path.frames.at[placer->path.length - 1].node;
	if (found == NONE && recurs && !placer->placements[first_call].loose)
		found = placer->placements[first_call].anchor;
	if (found == NONE && function != NONE && !is_mark &&
	    (above.loose <= MOST_SKIPPED || above.anchor == PERUN_ROOT))
		found = find_below(placer, &above,
				   node.parent ? placer->counterpart[nodes[node.parent].function]
					       : NONE,
				   function);
	if (found != NONE && found != PERUN_ROOT) {
		placer->placements[id] = (struct placement){ .anchor = found };
		placer->placed_at[id] = found;
		return NULL;
	}
	above.loose += !is_mark;
	above.is_needed |= !is_mark && !placer->is_dispensable[node.function];
	placer->placements[id] = above;
	placer->placed_at[id] = (uint32_t)placer->nodes.count;
	return vec_push(&placer->nodes,
			(struct node){ placer->placed_at[node.parent], node.function });
}

static struct perun_error *warn_of_strays(const struct placer *placer, struct perun_profile *result)
{
	const struct metric *metric = placer->other->metrics.at;
	double strays = 0;
	vec_for_each(cost, &metric->costs)
		if (cost->place != PERUN_ROOT &&
		    placer->placements[cost->place].anchor == PERUN_ROOT)
			strays += (double)cost->value;
	if (strays <= (double)metric->total / 100 || metric->total <= 0)
		return NULL;
	return profile_warn(
		result,
		"%.0f%% of %s is in stacks that %s does not have; they keep roots of their own",
		100 * strays / (double)metric->total, metric->label,
		placer->guide->profile->runs.at->facts[RUN_SOURCE]);
}

static struct perun_error *add_placed(struct perun_builder *builder, const struct guide *guide,
				      const struct perun_profile *other)
{
	SCOPED(placer) placer = { guide, .other = other };
	TRY(placer_init(&placer));
	for (uint32_t id = 1; id < other->nodes.count; id++)
		TRY(place(&placer, id));
	struct perun_profile moved = *other;
	moved.nodes = placer.nodes;
	moved.functions.at = placer.functions.at;
	moved.functions.count = placer.functions.count;
	moved.depth += guide->profile->depth;
	TRY(builder_add_profile(builder, &moved,
				&(struct selection){ .placed_at = placer.placed_at }));
	return warn_of_strays(&placer, builder->profile);
}

/* By what they hold, so that their order does not matter. */
static bool is_better_guide(const struct perun_profile *a, const struct perun_profile *b)
{
	if (is_complete(a) != is_complete(b))
		return is_complete(a);
	if (a->functions.count != b->functions.count)
		return a->functions.count > b->functions.count;
	return strcmp(a->runs.at->facts[RUN_SOURCE], b->runs.at->facts[RUN_SOURCE]) < 0;
}

struct perun_error *add_aligned(struct perun_builder *builder, struct perun_profile **profiles,
				size_t count)
{
	size_t best = 0;
	for (size_t i = 1; i < count; i++)
		best = is_better_guide(profiles[i], profiles[best]) ? i : best;
	for (size_t i = 0; i < count; i++) {
		if (i == best)
			continue;
		SCOPED(matching) matching = { 0 };
		struct perun_profile *pair[SIDES] = { profiles[i], profiles[best] };
		struct perun_error *error = match_profiles(pair, &matching);
		profiles[i] = pair[BASE];
		profiles[best] = pair[TARGET];
		TRY(error);
	}
	SCOPED(guide) guide = { 0 };
	TRY(guide_init(&guide, profiles[best]));
	for (size_t i = 0; i < count; i++)
		TRY(i == best ? builder_add_profile(builder, profiles[i], &(struct selection){ 0 })
			      : add_placed(builder, &guide, profiles[i]));
	return NULL;
}
