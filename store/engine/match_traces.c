/*
 * Pairs stacks that only one side has, once the functions agree. Only stacks whose cost differs
 * take part, and a stack is paired only with one that has cost to spare on the other side. Each
 * pass gives a stack a key by walking its side's tree, so the work is linear in those trees.
 */
#include <math.h>

#include "engine/diff.h"
#include "engine/folded_path.h"

enum {
	MOST_DROPPED = 4, /* frames in a row that the other side has too, but elsewhere */
	DEEPEST_CUT = 256,
};
#define ROOT_FUNCTION NONE

struct edge {
	uint32_t caller, callee;
	uint8_t sides, cut_on;
};

/** What is known of a trace. It has more cost on one side, and is seen from there. */
struct lead {
	uint64_t key; /* of its stack without recursion and marks */
	double surplus;
	uint32_t partner, group;
	unsigned oddities; /* the reasons for which its key is not of its very stack */
	enum side side;
	bool is_paired;
};

/** How the walk got to a node. */
struct level {
	uint32_t function; /* of the nearest frame that counts */
	unsigned oddities;
	bool is_pending;   /* translating: that frame has no place on the other side */
	bool drops_shared; /* and some that have none are functions that it knows */
};

struct stop {
	uint32_t node, trace;
};

struct tracer {
	const struct overlay *overlay;
	struct trace *traces;
	struct lead *leads;
	size_t count;
	VEC(struct stop) stops[SIDES]; /* the nodes on the way to the traces, in preorder */
	VEC(struct edge) edges;
	struct id_table by_call, by_key[SIDES];
	uint32_t *best[SIDES]; /* for the first trace of a key: the one of them to pair with */

	enum side side;
	struct folded_path path;
	VEC(struct level) levels;
};

static void tracer_release(struct tracer *tracer)
{
	free(tracer->leads);
	for (int side = BASE; side < SIDES; side++) {
		vec_release(&tracer->stops[side]);
		id_table_release(&tracer->by_key[side]);
		free(tracer->best[side]);
	}
	vec_release(&tracer->edges);
	id_table_release(&tracer->by_call);
	folded_path_release(&tracer->path);
	vec_release(&tracer->levels);
}

static bool is_lonely(const struct trace *trace)
{
	return trace->kind == TRACE_NEW || trace->kind == TRACE_MISSING;
}

static struct perun_error *find_stops(struct tracer *tracer, enum side side)
{
	const struct node *nodes = tracer->overlay->profiles[side]->nodes.at;
	uint32_t last = PERUN_ROOT;
	for (uint32_t id = 0; id < tracer->count; id++) {
		uint32_t leaf = tracer->traces[id].context.node[side];
		if (tracer->leads[id].side != side || tracer->leads[id].surplus <= 0 ||
		    leaf == PERUN_ROOT)
			continue;
		/* In preorder, an ancestor that is not after the last trace is that one's too. */
		size_t first = tracer->stops[side].count;
		for (uint32_t node = leaf; node > last; node = nodes[node].parent)
			TRY(vec_push(&tracer->stops[side],
				     (struct stop){ node, node == leaf ? id : NONE }));
		for (struct stop *low = &tracer->stops[side].at[first],
				 *high = vec_last(&tracer->stops[side]);
		     low < high; low++, high--) {
			struct stop swapped = *low;
			*low = *high;
			*high = swapped;
		}
		last = leaf;
	}
	return NULL;
}

static struct edge *find_edge(const struct tracer *tracer, uint32_t caller, uint32_t callee)
{
	uint32_t found = id_table_find(&tracer->by_call, hash_pair(caller, callee), id,
				       tracer->edges.at[id].caller == caller &&
					       tracer->edges.at[id].callee == callee);
	return found == NONE ? NULL : &tracer->edges.at[found];
}

static bool has_edge(const struct tracer *tracer, enum side side, uint32_t caller, uint32_t callee)
{
	const struct edge *edge = find_edge(tracer, caller, callee);
	return edge && edge->sides >> side & 1;
}

/** Called for each frame that counts, and then for each trace. */
struct pass {
	struct perun_error *(*frame)(struct tracer *tracer, struct level *level, uint32_t function);
	struct perun_error *(*trace)(struct tracer *tracer, const struct level *level, uint32_t id);
};

static struct perun_error *walk(struct tracer *tracer, enum side side, struct pass pass)
{
	const struct perun_profile *profile = tracer->overlay->profiles[side];
	tracer->side = side;
	vec_for_each(stop, &tracer->stops[side]) {
		struct node node = profile->nodes.at[stop->node];
		TRY(folded_path_enter(&tracer->path,
				      stop == tracer->stops[side].at ? NONE : node.parent,
				      stop->node));
		tracer->levels.count = tracer->path.steps.count - 1;
		struct level level = tracer->levels.count
					     ? *vec_last(&tracer->levels)
					     : (struct level){ .function = ROOT_FUNCTION };
		const struct function *function = &profile->functions.at[node.function];
		uint32_t pair = tracer->overlay->pair_of[side][node.function];
		if (function->inlined) {
			level.oddities |= MATCH_INLINED;
		} else if (level.function == ROOT_FUNCTION &&
			   (!strcmp(function->name, TRUNCATED_STACK) ||
			    (!strcmp(function->name, UNKNOWN_FUNCTION) && !*function->object))) {
			level.oddities |= MATCH_ROOT;
		} else {
			TRY(pass.frame(tracer, &level, pair));
			level.function = pair;
		}
		TRY(vec_push(&tracer->levels, level));
		if (stop->trace != NONE && tracer->path.length)
			TRY(pass.trace(tracer, &level, stop->trace));
	}
	return NULL;
}

static struct perun_error *fold_frame(struct tracer *tracer, struct level *level, uint32_t function)
{
	if (!folded_path_fold(&tracer->path, function))
		return folded_path_push(&tracer->path, tracer->path.length, function);
	level->oddities |= MATCH_RECURSION;
	return NULL;
}

static struct perun_error *note_frame(struct tracer *tracer, struct level *level, uint32_t function)
{
	struct edge *edge = find_edge(tracer, level->function, function);
	if (!edge) {
		TRY(id_table_add(&tracer->by_call, hash_pair(level->function, function),
				 tracer->edges.count));
		TRY(vec_push(&tracer->edges, (struct edge){ level->function, .callee = function }));
		edge = vec_last(&tracer->edges);
	}
	edge->sides |= 1 << tracer->side;
	edge->cut_on |= level->oddities & MATCH_ROOT ? 1 << tracer->side : 0;
	return fold_frame(tracer, level, function);
}

static uint32_t first_with_key(const struct tracer *tracer, enum side side, uint64_t key)
{
	return id_table_find(&tracer->by_key[side], (uint32_t)(key >> 32), id,
			     tracer->leads[id].key == key);
}

static struct perun_error *note_trace(struct tracer *tracer, const struct level *level, uint32_t id)
{
	struct lead *lead = &tracer->leads[id];
	lead->key = folded_path_hash(&tracer->path, tracer->path.length);
	lead->oddities = level->oddities;
	uint32_t first = first_with_key(tracer, tracer->side, lead->key),
		 *best = tracer->best[tracer->side];
	if (first == NONE) {
		best[id] = id;
		return id_table_add(&tracer->by_key[tracer->side], (uint32_t)(lead->key >> 32), id);
	}
	if (lead->surplus > tracer->leads[best[first]].surplus)
		best[first] = id;
	return NULL;
}

static uint32_t partner_for(const struct tracer *tracer, enum side side, uint64_t key)
{
	uint32_t first = first_with_key(tracer, !side, key);
	return first == NONE ? NONE : tracer->best[!side][first];
}

/* A stack that both sides have takes in only about as much as it lacks. */
static void try_pair(struct tracer *tracer, uint32_t id, uint32_t partner, unsigned reasons)
{
	struct lead *lead = &tracer->leads[id];
	if (partner == NONE || !is_lonely(&tracer->traces[id]) || lead->is_paired ||
	    lead->partner != NONE)
		return;
	struct lead *other = &tracer->leads[partner];
	if (!is_lonely(&tracer->traces[partner])) {
		if (lead->surplus > 2 * other->surplus)
			return;
		other->surplus -= lead->surplus;
	}
	lead->partner = partner;
	unsigned differing = reasons | (lead->oddities ^ other->oddities);
	tracer->traces[id].reasons |= differing ? differing : lead->oddities;
}

/* Whether to take @function as called by the frame at @length, with those in between left out. */
static bool can_bypass(const struct tracer *tracer, uint32_t length, uint32_t function,
		       bool drops_shared)
{
	const struct function_pair *pairs = tracer->overlay->functions.at;
	uint32_t caller = length ? tracer->path.frames.at[length - 1].function : ROOT_FUNCTION;
	if (!has_edge(tracer, !tracer->side, caller, function))
		return false;
	/* In code that has not changed, a call that one side lacks is the luck of sampling. */
	if (length && pairs[caller].is_frozen && pairs[function].is_frozen)
		return false;
	return !drops_shared || !has_edge(tracer, tracer->side, caller, function);
}

/* Rewrite the stack with only the calls that the other side makes. */
static struct perun_error *translate_frame(struct tracer *tracer, struct level *level,
					   uint32_t function)
{
	struct folded_path *path = &tracer->path;
	if (folded_path_fold(path, function)) {
		*level = (struct level){ .oddities = level->oddities | MATCH_RECURSION };
		return NULL;
	}
	if (!level->is_pending && has_edge(tracer, !tracer->side, level->function, function))
		return folded_path_push(path, path->length, function);
	for (uint32_t dropped = !level->is_pending; dropped <= MIN(path->length, MOST_DROPPED);
	     dropped++) {
		uint32_t length = path->length - dropped;
		if (!can_bypass(tracer, length, function, dropped || level->drops_shared))
			continue;
		*level = (struct level){ .oddities = level->oddities |
						     (length ? MATCH_WRAPPER : MATCH_ROOT) };
		return folded_path_push(path, length, function);
	}
	level->is_pending = true;
	level->drops_shared |= tracer->overlay->functions.at[function].id[!tracer->side] != NONE;
	return NULL;
}

static struct perun_error *pair_translated(struct tracer *tracer, const struct level *level,
					   uint32_t id)
{
	uint64_t key = folded_path_hash(&tracer->path, tracer->path.length);
	if (!level->is_pending)
		try_pair(tracer, id, partner_for(tracer, tracer->side, key),
			 level->oddities & (MATCH_WRAPPER | MATCH_ROOT));
	return NULL;
}

/* The other side may have only the end of this stack. */
static struct perun_error *pair_by_suffix(struct tracer *tracer, const struct level *level,
					  uint32_t id)
{
	(void)level;
	const struct folded_path *path = &tracer->path;
	enum side side = tracer->side;
	uint64_t whole = folded_path_hash(path, path->length), shift = 1;
	uint32_t longest = NONE;
	for (uint32_t start = path->length - 1; start > 0 && path->length - start <= DEEPEST_CUT;
	     start--) {
		shift *= PATH_HASH_FACTOR;
		const struct edge *root =
			find_edge(tracer, ROOT_FUNCTION, path->frames.at[start].function);
		if (!root || !(root->cut_on >> !side & 1 || root->sides == 1 << !side))
			continue;
		uint32_t found =
			partner_for(tracer, side, whole - folded_path_hash(path, start) * shift);
		longest = found == NONE ? longest : found;
	}
	if (longest != NONE && is_lonely(&tracer->traces[id]))
		try_pair(tracer, id, longest, MATCH_ROOT);
	else if (longest != NONE)
		try_pair(tracer, longest, id, MATCH_ROOT);
	return NULL;
}

/* Both sides choose before either hears of it, so that swapping them mirrors the result. */
static size_t end_round(struct tracer *tracer, bool lonely_on[SIDES])
{
	for (size_t id = 0; id < tracer->count; id++)
		if (tracer->leads[id].partner != NONE)
			tracer->leads[id].is_paired =
				tracer->leads[tracer->leads[id].partner].is_paired = true;
	size_t left = 0;
	lonely_on[BASE] = lonely_on[TARGET] = false;
	for (size_t id = 0; id < tracer->count; id++) {
		bool is_left = is_lonely(&tracer->traces[id]) && !tracer->leads[id].is_paired;
		lonely_on[tracer->leads[id].side] |= is_left;
		left += is_left;
	}
	return left;
}

static struct perun_error *find_partners(struct tracer *tracer)
{
	bool lonely_on[SIDES];
	for (int side = BASE; side < SIDES; side++) {
		TRY(ALLOCATE(tracer->best[side], tracer->count));
		TRY(find_stops(tracer, (enum side)side));
		TRY(walk(tracer, (enum side)side, (struct pass){ note_frame, note_trace }));
	}
	for (uint32_t id = 0; id < tracer->count; id++)
		if (tracer->leads[id].key)
			try_pair(tracer, id,
				 partner_for(tracer, tracer->leads[id].side, tracer->leads[id].key),
				 0);
	end_round(tracer, lonely_on);
	for (int side = BASE; side < SIDES; side++)
		if (lonely_on[side])
			TRY(walk(tracer, (enum side)side,
				 (struct pass){ translate_frame, pair_translated }));

	bool has_cut_roots[SIDES] = { false, false };
	vec_for_each(edge, &tracer->edges)
		for (int side = BASE; side < SIDES && edge->caller == ROOT_FUNCTION; side++)
			has_cut_roots[side] |= edge->cut_on >> side & 1 || edge->sides == 1 << side;
	bool any_left = end_round(tracer, lonely_on);
	for (int side = BASE; side < SIDES; side++)
		if (any_left && has_cut_roots[!side])
			TRY(walk(tracer, (enum side)side,
				 (struct pass){ fold_frame, pair_by_suffix }));
	return NULL;
}

static uint32_t group_of(struct lead *leads, uint32_t id)
{
	while (leads[id].group != id)
		id = leads[id].group = leads[leads[id].group].group;
	return id;
}

/* A group goes by the stack that both sides have, of which there is at most one; else by a new one.
 */
static int precedence(const struct trace *trace)
{
	return trace->kind == TRACE_MISSING ? 0 : trace->kind == TRACE_NEW ? 1 : 2;
}

static struct perun_error *join_groups(struct tracer *tracer, struct stack_diff *diff)
{
	struct trace *traces = tracer->traces;
	struct lead *leads = tracer->leads;
	for (uint32_t id = 0; id < tracer->count; id++) {
		if (leads[id].partner == NONE)
			continue;
		uint32_t a = group_of(leads, id), b = group_of(leads, leads[id].partner);
		bool keeps_a = precedence(&traces[a]) > precedence(&traces[b]);
		leads[keeps_a ? b : a].group = keeps_a ? a : b;
	}
	for (uint32_t id = 0; id < tracer->count; id++) {
		struct trace *kept = &traces[group_of(leads, id)];
		enum side side = leads[id].side;
		if (kept == &traces[id])
			continue;
		if (!kept->self[side])
			kept->context.node[side] = traces[id].context.node[side];
		kept->self[side] += traces[id].self[side];
		kept->reasons |= traces[id].reasons;
		kept->kind = TRACE_MODIFIED;
		TRY(vec_push(&diff->moves,
			     (struct trace_move){ traces[id].position, kept->position }));
	}
	diff->traces.count = 0;
	for (uint32_t id = 0; id < tracer->count; id++) {
		traces[id].reasons = is_lonely(&traces[id]) ? 0 : traces[id].reasons;
		if (leads[id].group == id)
			traces[diff->traces.count++] = traces[id];
	}
	return NULL;
}

struct perun_error *match_traces(const struct overlay *overlay, const struct metric_pair *metric,
				 struct stack_diff *diff)
{
	SCOPED(tracer) tracer = { overlay, diff->traces.at, .count = diff->traces.count };
	TRY(ALLOCATE(tracer.leads, tracer.count));
	bool has_lonely = false;
	for (uint32_t id = 0; id < tracer.count; id++) {
		const struct trace *trace = &tracer.traces[id];
		double change = metric_change(metric, trace->self[BASE], trace->self[TARGET]);
		bool is_of_target = is_lonely(trace) ? trace->kind == TRACE_NEW : change > 0;
		tracer.leads[id] = (struct lead){ .surplus = fabs(change),
						  .partner = NONE,
						  .group = id,
						  .side = is_of_target ? TARGET : BASE };
		has_lonely |= is_lonely(trace);
	}
	if (!has_lonely)
		return NULL;
	TRY(folded_path_init(&tracer.path, overlay->functions.count));
	TRY(find_partners(&tracer));
	return join_groups(&tracer, diff);
}
