#include "engine/match_neighbours.h"

#include <math.h>

#include "base/sort.h"
#include "engine/verdict.h"
#include "model/counters.h"

enum {
	SIGNIFICANT_SAMPLES = 8
};

void neighbourhood_release(struct neighbourhood *hood)
{
	vec_release(&hood->candidates);
	vec_release(&hood->all);
	vec_release(&hood->paired);
	free(hood->totals);
}

static uint64_t neighbour_key(const void *element)
{
	const struct neighbour *neighbour = element;
	return (uint64_t)neighbour->owner << 32 | neighbour->member;
}

/* Sort, and add up the entries of each pair. */
static struct perun_error *combine(struct neighbour *neighbours, size_t *count)
{
	TRY(sort_by_key(neighbours, *count, sizeof(*neighbours), neighbour_key));
	size_t kept = 0;
	for (size_t i = 0; i < *count; i++) {
		if (kept && neighbour_key(&neighbours[kept - 1]) == neighbour_key(&neighbours[i]))
			neighbours[kept - 1].cost += neighbours[i].cost;
		else
			neighbours[kept++] = neighbours[i];
	}
	*count = kept;
	return NULL;
}

static struct perun_error *survey(struct neighbourhood *hood, enum side side,
				  const uint32_t *candidate_of)
{
	const struct perun_profile *profile = hood->classes->profiles[side];
	const struct metric *metric = profile->metrics.at;
	while (!metric_has_stacks(metric) && metric != vec_last(&profile->metrics))
		metric++;
	const struct node *nodes = profile->nodes.at;
	uint32_t first = hood->classes->first[side];
	AUTO_FREE float *below = NULL;
	TRY(ALLOCATE(below, profile->nodes.count));
	vec_for_each(cost, &metric->costs) {
		below[cost->place] += fabsf((float)cost->value);
		uint32_t own =
			cost->place ? candidate_of[first + nodes[cost->place].function] : NONE;
		if (own != NONE)
			hood->candidates.at[own].self += fabs((double)cost->value);
	}
	for (size_t i = profile->nodes.count - 1; i > 0; i--) {
		uint32_t parent = nodes[i].parent, callee = first + nodes[i].function;
		uint32_t caller = parent == PERUN_ROOT ? NONE : first + nodes[parent].function;
		uint32_t inner = candidate_of[callee],
			 outer = caller == NONE ? NONE : candidate_of[caller];
		below[parent] += below[i];
		hood->totals[callee] += caller == callee ? 0 : below[i];
		if (LIKELY(inner == outer))
			continue;
		if (inner != NONE)
			hood->candidates.at[inner].total += below[i];
		if (inner != NONE && caller != NONE)
			TRY(vec_push(&hood->all, (struct neighbour){ inner, caller, below[i], 0 }));
		if (outer != NONE)
			TRY(vec_push(&hood->all,
				     (struct neighbour){ outer, callee | NEIGHBOUR_IS_CALLEE,
							 below[i], 0 }));
	}
	double enough = SIGNIFICANT_SAMPLES * metric_quantum(metric);
	vec_for_each(candidate, &hood->candidates)
		if (side_of(hood->classes, candidate->member) == side)
			candidate->is_significant = candidate->total >= enough;
	return NULL;
}

struct perun_error *neighbourhood_init(struct neighbourhood *hood, struct classes *classes)
{
	hood->classes = classes;
	AUTO_FREE uint32_t *candidate_of = NULL;
	TRY(ALLOCATE(candidate_of, classes->members.count));
	for (uint32_t id = 0; id < classes->members.count; id++) {
		const struct member *member = &classes->members.at[id];
		bool is_open = member->parent == id && member->sides != BOTH_SIDES &&
			       !member->is_frozen && *member->function->name != '[';
		candidate_of[id] = is_open ? (uint32_t)hood->candidates.count : NONE;
		if (is_open)
			TRY(vec_push(
				&hood->candidates,
				(struct candidate){ .member = id,
						    .code_hash = member->function->code_hash }));
		hood->sides |= is_open ? member->sides : 0;
	}
	if (hood->sides != BOTH_SIDES)
		return NULL;
	for (uint32_t id = 0; id < classes->members.count; id++)
		candidate_of[id] = candidate_of[class_of(classes, id)];
	TRY(ALLOCATE(hood->totals, classes->members.count));
	TRY(survey(hood, BASE, candidate_of));
	TRY(survey(hood, TARGET, candidate_of));
	return combine(hood->all.at, &hood->all.count);
}

/* Any function may call the C library or be interrupted by the kernel. */
static bool is_commonplace(const struct member *caller, const struct member *callee)
{
	static const char *const prefixes[] = { "_",	   "[",		"std::",    "core::",
						"alloc::", "operator ", "pthread_", "asm_" };
	static const char *const names[] = { "malloc",	"calloc",   "realloc", "free",	 "cfree",
					     "memcpy",	"memmove",  "memset",  "memcmp", "strlen",
					     "strcmp",	"strcpy",   "read",    "write",	 "printf",
					     "fprintf", "snprintf", "qsort" };
	if (*caller->function->object)
		return strcmp(caller->function->object, callee->function->object) != 0 ||
		       *callee->function->name == '[' || strstr(callee->function->name, "@plt");
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (span_starts(span_of(callee->function->name), prefixes[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(callee->function->name, names[i]))
			return true;
	return false;
}

struct perun_error *neighbourhood_refresh(struct neighbourhood *hood)
{
	const struct classes *classes = hood->classes;
	hood->paired.count = 0;
	vec_for_each(neighbour, &hood->all) {
		uint32_t member = neighbour->member & ~NEIGHBOUR_IS_CALLEE,
			 own = hood->candidates.at[neighbour->owner].member;
		bool is_callee = neighbour->member & NEIGHBOUR_IS_CALLEE;
		if (is_paired(classes, own) || !is_paired(classes, member) ||
		    neighbour->cost <= 0 ||
		    (is_callee &&
		     is_commonplace(&classes->members.at[own], &classes->members.at[member])))
			continue;
		struct neighbour known = *neighbour;
		known.member =
			class_of(classes, member) | (neighbour->member & NEIGHBOUR_IS_CALLEE);
		known.exclusive = (float)(neighbour->cost / hood->totals[member]);
		TRY(vec_push(&hood->paired, known));
	}
	TRY(combine(hood->paired.at, &hood->paired.count));
	size_t at = 0;
	vec_for_each(candidate, &hood->candidates) {
		for (candidate->first = at;
		     at < hood->paired.count &&
		     hood->paired.at[at].owner == candidate - hood->candidates.at;)
			at++;
		candidate->end = at;
	}
	return NULL;
}

struct likeness likeness_of(const struct neighbourhood *hood, const struct candidate *base,
			    const struct candidate *target)
{
	const struct neighbour *all = hood->paired.at;
	double sums[SIDES][2] = { 0 }, overlap[2] = { 0 }, callers = 0;
	for (size_t i = base->first; i < base->end; i++)
		sums[BASE][all[i].member >> 31] += all[i].cost;
	for (size_t i = target->first; i < target->end; i++)
		sums[TARGET][all[i].member >> 31] += all[i].cost;
	struct likeness likeness = { .overlap = 1 };
	for (size_t a = base->first, b = target->first; a < base->end && b < target->end;) {
		uint32_t one = all[a].member, other = all[b].member, is_callee = one >> 31;
		if (one == other) {
			likeness.shared++;
			overlap[is_callee] += sqrt(all[a].cost / sums[BASE][is_callee] *
						   all[b].cost / sums[TARGET][is_callee]);
			callers += !is_callee;
			likeness.evidence += is_callee ? 0.34 + 0.7 * fmin(fminf(all[a].exclusive,
										 all[b].exclusive),
									   1)
						       : 0;
		}
		a += one <= other;
		b += other <= one;
	}
	likeness.evidence += callers > 1 ? (callers - 1) / 2 : 0;
	/* A side may have no paired caller yet; but one with callees is unlike one without. */
	if (sums[BASE][0] > 0 && sums[TARGET][0] > 0)
		likeness.overlap = overlap[0];
	if (sums[BASE][1] > base->total / 10 || sums[TARGET][1] > target->total / 10)
		likeness.overlap = fmin(likeness.overlap, overlap[1]);
	return likeness;
}
