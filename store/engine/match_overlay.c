/* Marks an overlay's inexact pairs, and finds inlining in profiles that have no debug information.
 */
#include <math.h>

#include "engine/match.h"
#include "engine/verdict.h"

static void mark_pairs(struct overlay *overlay, const struct matching *matching)
{
	const struct perun_profile *target = overlay->profiles[TARGET];
	vec_for_each(match, &matching->matches) {
		uint32_t found = profile_find_function(target, &match->target);
		if (found == NONE)
			continue;
		struct function_pair *pair =
			&overlay->functions.at[overlay->pair_of[TARGET][found]];
		pair->reasons = match->reasons;
		pair->was = strcmp(match->base.name, match->target.name) ? match->base.name : NULL;
		overlay->has_inexact_pairs = true;
	}
}

static struct perun_error *mark_frozen(struct overlay *overlay, bool has_lonely[SIDES])
{
	SCOPED(string_pool) objects = { 0 };
	SCOPED_VEC VEC(bool) is_frozen = { 0 };
	vec_for_each(pair, &overlay->functions) {
		const struct function *function =
			overlay_function(overlay, (uint32_t)(pair - overlay->functions.at));
		uint32_t id;
		TRY(string_id(&objects, span_of(function->object), &id));
		if (id == is_frozen.count)
			TRY(vec_push(&is_frozen,
				     is_same_build(overlay->profiles, function->object)));
		pair->is_frozen = is_frozen.at[id];
		for (int side = BASE; side < SIDES; side++)
			has_lonely[side] |= pair->id[!side] == NONE && !pair->is_frozen;
	}
	return NULL;
}

/** By pair; all are means. */
struct account {
	double self[SIDES];
	double below[SIDES]; /* the self cost of what it calls on one side only */
	double explained; /* the part of such a function's self cost that its hosts have gained */
	uint32_t host;
};

/* The paired function that calls @node through functions that only this side has, or NONE. */
static uint32_t find_host(const struct overlay *overlay, enum side side, uint32_t node)
{
	enum {
		MOST_LEVELS = 8
	};
	const struct perun_profile *profile = overlay->profiles[side];
	const struct function *own = &profile->functions.at[profile->nodes.at[node].function];
	for (int level = 0; level < MOST_LEVELS && node != PERUN_ROOT; level++) {
		uint32_t function = profile->nodes.at[node].function,
			 id = overlay->pair_of[side][function];
		const struct function_pair *pair = &overlay->functions.at[id];
		if (pair->is_frozen || *profile->functions.at[function].name == '[' ||
		    profile->functions.at[function].object != own->object)
			return NONE;
		if (pair->id[!side] != NONE)
			return level ? id : NONE;
		node = profile->nodes.at[node].parent;
	}
	return NONE;
}

/* Whether the host's own cost is higher on the other side by about what its callees have here. */
static bool has_absorbed(const struct overlay *overlay, const struct account *accounts,
			 enum side side, uint32_t host, double quantum)
{
	const struct account *account = &accounts[host];
	const uint32_t *id = overlay->functions.at[host].id;
	uint32_t code = overlay->profiles[BASE]->functions.at[id[BASE]].code_hash;
	if (code && code == overlay->profiles[TARGET]->functions.at[id[TARGET]].code_hash)
		return false;
	double gain = account->self[!side] - account->self[side], below = account->below[side];
	double noise = sqrt(quantum * fabs(account->self[BASE] + account->self[TARGET]));
	return gain >= below * 0.5 && gain <= below * 1.5 && gain > 2 * noise;
}

/** Self cost of a function that only one side has, below a host. */
struct guest {
	uint32_t pair, host;
	double value;
};
typedef VEC(struct guest) guest_vec;

static struct perun_error *add_up(const struct overlay *overlay, enum side side,
				  struct account *accounts, guest_vec *guests)
{
	const struct metric_pair *metric = overlay->metrics.at;
	const struct perun_profile *profile = overlay->profiles[side];
	const uint32_t *pair_of = overlay->pair_of[side];
	AUTO_FREE int64_t *sums = NULL;
	AUTO_FREE bool *is_lonely = NULL;
	TRY(ALLOCATE(sums, profile->functions.count));
	TRY(ALLOCATE(is_lonely, profile->functions.count));
	for (size_t i = 0; i < profile->functions.count; i++)
		is_lonely[i] = overlay->functions.at[pair_of[i]].id[!side] == NONE;
	vec_for_each(cost, &metric->of[side]->costs) {
		if (cost->place == PERUN_ROOT)
			continue;
		uint32_t function = profile->nodes.at[cost->place].function;
		sums[function] += cost->value;
		uint32_t host = is_lonely[function] ? find_host(overlay, side, cost->place) : NONE;
		if (host != NONE)
			TRY(vec_push(guests,
				     (struct guest){ pair_of[function], host,
						     metric_mean(metric, side, cost->value) }));
	}
	for (size_t i = 0; i < profile->functions.count; i++)
		accounts[pair_of[i]].self[side] += metric_mean(metric, side, sums[i]);
	vec_for_each(guest, guests)
		accounts[guest->host].below[side] += guest->value;
	return NULL;
}

static struct perun_error *find_absorbed(const struct overlay *overlay, enum side side,
					 const guest_vec *guests, struct account *accounts,
					 struct perun_profile *profile, struct matching *matching)
{
	const struct metric_pair *metric = overlay->metrics.at;
	double quantum = metric_quantum(metric->of[side]) / metric->divisor[side];
	vec_for_each(guest, guests) {
		if (has_absorbed(overlay, accounts, side, guest->host, quantum)) {
			accounts[guest->pair].explained += guest->value;
			accounts[guest->pair].host = guest->host;
		}
	}
	for (uint32_t pair = 0; pair < overlay->functions.count; pair++) {
		const struct account *account = &accounts[pair];
		if (overlay->functions.at[pair].id[!side] != NONE ||
		    account->explained <= account->self[side] * 0.75)
			continue;
		struct function *function =
			&profile->functions.at[overlay->functions.at[pair].id[side]];
		const struct function *host = overlay_function(overlay, account->host);
		function->inlined = true;
		TRY(matching_add(matching, side == BASE ? function : host,
				 side == BASE ? host : function, MATCH_INLINED));
		vec_last(&matching->matches)->is_by_cost = true;
		vec_last(&matching->matches)->is_new = side == TARGET;
	}
	return NULL;
}

struct perun_error *match_overlay(struct overlay *overlay, struct perun_profile *profiles[SIDES],
				  struct matching *matching)
{
	bool has_lonely[SIDES] = { false, false };
	overlay->matches_traces = true;
	mark_pairs(overlay, matching);
	TRY(mark_frozen(overlay, has_lonely));
	if (!has_lonely[BASE] && !has_lonely[TARGET])
		return NULL;
	AUTO_FREE struct account *accounts = NULL;
	TRY(ALLOCATE(accounts, overlay->functions.count));
	SCOPED_VEC guest_vec of_base = { 0 };
	SCOPED_VEC guest_vec of_target = { 0 };
	TRY(add_up(overlay, BASE, accounts, &of_base));
	TRY(add_up(overlay, TARGET, accounts, &of_target));
	TRY(find_absorbed(overlay, BASE, &of_base, accounts, profiles[BASE], matching));
	return find_absorbed(overlay, TARGET, &of_target, accounts, profiles[TARGET], matching);
}
