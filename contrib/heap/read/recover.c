/*
 * Walks the observed call graph backwards from the allocators. A caller is tried by peeling it off
 * the hash, and is followed only if the filter holds what is left. A stack is found when nothing is
 * left. The true one is always among those found, so the search goes on to see that it is alone.
 */
#include "contrib/heap/read/reader.h"

/* Steps are edges tried. A real stack takes some hundreds. */
#define STEPS_PER_STACK UINT64_C(2000000)
/* So that the time for a whole file is linear in its size. */
#define STEPS_PER_IMAGE_RECORD UINT64_C(20000)

void recovery_release(struct recovery *recovery)
{
	vec_release(&recovery->first_edge);
	vec_release(&recovery->peeled);
	vec_release(&recovery->levels);
	vec_release(&recovery->tails);
	id_table_release(&recovery->tails_by_rest);
	vec_release(&recovery->found);
	vec_release(&recovery->sites);
}

static uint64_t divided(uint64_t number)
{
	return multiply_add(number, STACK_FACTOR_INVERSE, 0);
}

static struct perun_error *index_edges(struct recovery *recovery)
{
	const struct heap_image *image = recovery->image;
	TRY(vec_resize(&recovery->first_edge, FIRST_SITE + image->sites.count + 1));
	vec_for_each(edge, &image->edges) {
		recovery->first_edge.at[edge->callee + 1]++;
		TRY(vec_push(&recovery->peeled, divided(site_weight(edge->caller))));
	}
	for (size_t i = 1; i < recovery->first_edge.count; i++)
		recovery->first_edge.at[i] += recovery->first_edge.at[i - 1];
	recovery->steps_left =
		STEPS_PER_IMAGE_RECORD * (image->contexts.count + image->edges.count);
	return NULL;
}

static struct perun_error *descend(struct recovery *recovery, uint32_t site, uint64_t rest)
{
	const uint32_t *first = &recovery->first_edge.at[site];
	return vec_push(&recovery->levels,
			(struct search_level){ rest, divided(rest), first[0], first[1] });
}

static uint32_t find_tail(const struct recovery *recovery, uint32_t site, uint64_t rest)
{
	const struct known_tail *all = recovery->tails.at;
	return id_table_find(&recovery->tails_by_rest, hash_pair(rest, site), id,
			     all[id].rest == rest && all[id].site == site);
}

/* The last level's frame leaves @rest, which is that of @tail unless that is NONE. */
static struct perun_error *keep_path(struct recovery *recovery, uint64_t rest, uint32_t tail)
{
	vec_for_each(level, &recovery->levels) {
		bool is_last = level == vec_last(&recovery->levels);
		struct known_tail frame = { is_last ? rest : level[1].rest,
					    recovery->image->edges.at[level->edge - 1].caller,
					    tail };
		if (is_last && tail != NONE)
			break;
		TRY(vec_push(&recovery->found, frame));
		TRY(vec_push(&recovery->sites, frame.site));
	}
	for (; tail != NONE && recovery->sites.count <= recovery->head->max_depth;
	     tail = recovery->tails.at[tail].caller)
		TRY(vec_push(&recovery->sites, recovery->tails.at[tail].site));
	return NULL;
}

/* As the whole stack was the only answer, so is each of its outer parts. */
static struct perun_error *remember_tails(struct recovery *recovery)
{
	for (size_t i = recovery->found.count; i-- > 1;) {
		struct known_tail tail = recovery->found.at[i];
		if (i + 1 < recovery->found.count)
			tail.caller = (uint32_t)recovery->tails.count - 1;
		TRY(id_table_add(&recovery->tails_by_rest, hash_pair(tail.rest, tail.site),
				 recovery->tails.count));
		TRY(vec_push(&recovery->tails, tail));
	}
	return NULL;
}

static struct perun_error *search(struct recovery *recovery, uint64_t hash,
				  enum recovery_outcome *ret)
{
	const struct heap_image *image = recovery->image;
	recovery->levels.count = recovery->found.count = 0;
	*ret = UNRESOLVED;
	TRY(descend(recovery, SITE_START, hash));
	for (uint64_t steps = 0; recovery->levels.count;) {
		struct search_level *level = vec_last(&recovery->levels);
		if (level->edge == level->end) {
			recovery->levels.count--;
			continue;
		}
		if (++steps > STEPS_PER_STACK || !recovery->steps_left)
			return NULL;
		recovery->steps_left--;
		uint32_t edge = level->edge++;
		uint64_t rest = stack_subtract(level->divided, recovery->peeled.at[edge]);
		if (rest && !filter_holds(image->layers.at, image->layers.count, rest))
			continue;
		uint32_t site = image->edges.at[edge].caller,
			 tail = find_tail(recovery, site, rest);
		if (rest && tail == NONE) {
			if (recovery->levels.count <= recovery->head->max_depth)
				TRY(descend(recovery, site, rest));
		} else if (recovery->sites.count) {
			*ret = AMBIGUOUS;
			return NULL;
		} else {
			TRY(keep_path(recovery, rest, tail));
		}
	}
	*ret = recovery->sites.count ? RECOVERED : UNRESOLVED;
	return remember_tails(recovery);
}

struct perun_error *recover_stack(struct recovery *recovery, const struct ledger_record *record,
				  enum recovery_outcome *ret)
{
	const struct ledger_context *context = payload_of(record);
	recovery->sites.count = 0;
	if (!recovery->head->is_exact) {
		if (!recovery->first_edge.count)
			TRY(index_edges(recovery));
		return search(recovery, context->hash, ret);
	}
	size_t count = (payload_size(record) - sizeof(*context)) / sizeof(*context->sites);
	for (size_t i = 0; i < count && context->sites[i] != SITE_START; i++)
		TRY(vec_push(&recovery->sites, context->sites[i]));
	*ret = recovery->sites.count ? RECOVERED : UNRESOLVED;
	return NULL;
}
