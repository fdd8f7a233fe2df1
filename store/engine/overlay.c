#include "engine/overlay.h"

#include "engine/metric_choice.h"

void overlay_release(struct overlay *overlay)
{
	vec_release(&overlay->functions);
	vec_release(&overlay->metrics);
	free(overlay->pair_of[BASE]);
	free(overlay->pair_of[TARGET]);
}

const char *match_reason_next(unsigned *reasons)
{
	static const char *const names[] = { "build-name",     "library-version",
					     "moved",	       "renamed-by-code",
					     "renamed-by-git", "renamed-by-neighbours",
					     "inlining",       "wrapper",
					     "recursion",      "cut-root" };
	if (!*reasons)
		return NULL;
	const char *name = names[__builtin_ctz(*reasons)];
	*reasons &= *reasons - 1;
	return name;
}

static const struct function *function_on(const struct overlay *overlay, enum side side,
					  uint32_t id)
{
	return &overlay->profiles[side]->functions.at[id];
}

const struct function *overlay_function(const struct overlay *overlay, uint32_t pair)
{
	const uint32_t *id = overlay->functions.at[pair].id;
	enum side side = id[TARGET] == NONE ? BASE : TARGET;
	return function_on(overlay, side, id[side]);
}

/* Two builds may be called app-old and app-new, or one side may be text that names no objects. */
static bool is_same_function(const struct overlay *overlay, struct function_pair pair)
{
	const struct function *base = function_on(overlay, BASE, pair.id[BASE]);
	const struct function *target = function_on(overlay, TARGET, pair.id[TARGET]);
	if (strcmp(base->name, target->name) != 0 ||
	    (*base->file && *target->file && strcmp(base->file, target->file) != 0))
		return false;
	if (!*base->object || !*target->object || !strcmp(base->object, target->object))
		return true;
	return strcmp(base->name, UNKNOWN_FUNCTION) != 0 &&
	       !string_is_known(&overlay->profiles[TARGET]->strings, span_of(base->object)) &&
	       !string_is_known(&overlay->profiles[BASE]->strings, span_of(target->object));
}

/* Only a neighbour can be joined, or the trees would no longer be sorted alike. */
static bool join_namesake(struct overlay *overlay, enum side side, uint32_t id)
{
	if (!overlay->functions.count || vec_last(&overlay->functions)->id[side] != NONE)
		return false;
	struct function_pair joined = *vec_last(&overlay->functions);
	joined.id[side] = id;
	if (!is_same_function(overlay, joined))
		return false;
	*vec_last(&overlay->functions) = joined;
	return true;
}

static struct perun_error *pair_functions(struct overlay *overlay)
{
	size_t count[SIDES] = { 0 };
	uint32_t next[SIDES] = { 0 };
	for (int side = BASE; side < SIDES && overlay->profiles[side]; side++) {
		count[side] = overlay->profiles[side]->functions.count;
		TRY(ALLOCATE(overlay->pair_of[side], count[side]));
	}
	while (next[BASE] < count[BASE] || next[TARGET] < count[TARGET]) {
		int order = next[BASE] == count[BASE] ? 1
			    : next[TARGET] == count[TARGET]
				    ? -1
				    : function_compare(function_on(overlay, BASE, next[BASE]),
						       function_on(overlay, TARGET, next[TARGET]));
		struct function_pair pair = { { order <= 0 ? next[BASE]++ : NONE,
						order >= 0 ? next[TARGET]++ : NONE },
					      .was = NULL };
		enum side only = order < 0 ? BASE : TARGET;
		if (!order || !join_namesake(overlay, only, pair.id[only]))
			TRY(vec_push(&overlay->functions, pair));
	}
	for (uint32_t pair = 0; pair < overlay->functions.count; pair++)
		for (int side = BASE; side < SIDES; side++)
			if (overlay->functions.at[pair].id[side] != NONE)
				overlay->pair_of[side][overlay->functions.at[pair].id[side]] = pair;
	return NULL;
}

static const struct metric *counterpart(const struct perun_profile *profile,
					const struct metric *wanted)
{
	vec_for_each(metric, &profile->metrics)
		if (!strcmp(metric->source, wanted->source) &&
		    !strcmp(metric->name, wanted->name) && !strcmp(metric->unit, wanted->unit))
			return metric;
	return NULL;
}

static struct perun_error *pair_metrics(struct overlay *overlay, const char *name)
{
	const struct perun_profile *base = overlay->profiles[BASE],
				   *target = overlay->profiles[TARGET];
	uint32_t chosen;
	TRY(choose_metric(base, name, &chosen));
	for (uint32_t i = chosen; i < (name ? chosen + 1 : base->metrics.count); i++) {
		const struct metric *metric = &base->metrics.at[i];
		struct metric_pair pair = { { metric, target ? counterpart(target, metric) : NULL },
					    { (double)metric_divisor(metric), 1 },
					    { base, target },
					    metric->noise == PERUN_EXACT ? 0.01 : 0.05 };
		if (pair.of[TARGET])
			pair.divisor[TARGET] = (double)metric_divisor(pair.of[TARGET]);
		if (pair.of[TARGET] || !target)
			TRY(vec_push(&overlay->metrics, pair));
	}
	if (overlay->metrics.count)
		return NULL;
	vec_for_each(metric, &base->metrics) {
		uint32_t namesake = profile_find_metric(target, metric->name);
		if (namesake != NONE && (!name || metric == &base->metrics.at[chosen]) &&
		    strcmp(metric->source, target->metrics.at[namesake].source) != 0)
			return fail(
				"no metric to compare: %s is from %s in the base and from %s in the target, "
				"which count differently; collect both in the same way",
				metric->name, metric->source, target->metrics.at[namesake].source);
	}
	AUTO_FREE char *ours = NULL;
	AUTO_FREE char *theirs = NULL;
	TRY(list_metrics(base, &ours));
	TRY(list_metrics(target, &theirs));
	return fail("no metric to compare: the base has %s, and the target has %s; "
		    "collect both in the same way",
		    name ? name : ours, theirs);
}

struct perun_error *overlay_init(struct overlay *overlay, const struct perun_profile *base,
				 const struct perun_profile *target, const char *metric)
{
	*overlay = (struct overlay){ .profiles = { base, target } };
	TRY(pair_metrics(overlay, metric));
	return pair_functions(overlay);
}

struct perun_error *tree_walk_start(struct tree_walk *walk, const struct overlay *overlay,
				    const struct metric_pair *metric)
{
	*walk = (struct tree_walk){ .function = NONE, .overlay = overlay, .next = { 1, 1 } };
	uint32_t deepest = 0;
	for (int side = BASE; side < SIDES && overlay->profiles[side]; side++) {
		const struct perun_profile *profile = overlay->profiles[side];
		walk->nodes[side] = profile->nodes.at;
		walk->count[side] = (uint32_t)profile->nodes.count;
		walk->costs[side] = cost_reader_of(&metric->of[side]->costs);
		walk->self[side] = cost_read(&walk->costs[side], PERUN_ROOT).value;
		deepest = MAX(deepest, profile->depth);
	}
	return ALLOCATE(walk->path, deepest + 1);
}

void tree_walk_release(struct tree_walk *walk)
{
	free(walk->path);
}

bool tree_walk_next(struct tree_walk *walk)
{
	uint32_t parent[SIDES], function[SIDES];
	for (int side = BASE; side < SIDES; side++) {
		parent[side] = NONE - 1; /* that of no context, present or absent */
		function[side] = NONE;
		if (walk->next[side] < walk->count[side]) {
			struct node node = walk->nodes[side][walk->next[side]];
			parent[side] = node.parent;
			function[side] = walk->overlay->pair_of[side][node.function];
		}
	}
	if ((function[BASE] & function[TARGET]) == NONE)
		return false;

	/* Rise to the deepest context that has a child left, and take the first of those. */
	const struct context_pair *above = walk->path + walk->depth;
	while (above->node[BASE] != parent[BASE] && above->node[TARGET] != parent[TARGET])
		above--;
	for (int side = BASE; side < SIDES; side++)
		function[side] = above->node[side] == parent[side] ? function[side] : NONE;
	walk->function = MIN(function[BASE], function[TARGET]);
	for (int side = BASE; side < SIDES; side++) {
		bool present = function[side] == walk->function;
		walk->at.node[side] = present ? walk->next[side]++ : NONE;
		walk->self[side] = cost_read(&walk->costs[side], walk->at.node[side]).value;
	}
	walk->depth = (uint32_t)(above - walk->path) + 1;
	walk->path[walk->depth] = walk->at;
	return true;
}
