/*
 * Each kind of evidence proposes pairs that share a key, so the work is near linear. A pair is made
 * when each is clearly the other's best. New pairs are evidence for their neighbours in turn.
 */
#include <math.h>

#include "base/sort.h"
#include "engine/git_renames.h"
#include "engine/match_neighbours.h"
#include "engine/names.h"

enum {
	MOST_ROUNDS = 16,
	MOST_PAIRS_PER_KEY =
		256, /* a key that more share says little, and would take quadratic time */
};
#define ENOUGH_OVERLAP 0.7
#define CLEAR_LEAD 1.2

struct choice {
	uint32_t other;
	double score, runner_up;
};

struct contest {
	struct neighbourhood hood;
	VEC(struct keyed) keys; /* with candidates */
	struct choice *choices; /* by candidate */
	size_t joined;
};

static void contest_release(struct contest *contest)
{
	neighbourhood_release(&contest->hood);
	vec_release(&contest->keys);
	free(contest->choices);
}

static const struct member *member_of(const struct contest *contest,
				      const struct candidate *candidate)
{
	return &contest->hood.classes->members.at[candidate->member];
}

static bool is_open(const struct contest *contest, const struct candidate *candidate)
{
	return !is_paired(contest->hood.classes, candidate->member);
}

static struct perun_error *propose(struct contest *contest, const struct candidate *candidate,
				   uint64_t key)
{
	return is_open(contest, candidate)
		       ? vec_push(&contest->keys,
				  (struct keyed){ key, (uint64_t)(candidate -
								  contest->hood.candidates.at) })
		       : NULL;
}

/** How sure it is that two with a key in common are one function; 0 if they are not. */
typedef double scorer(const struct candidate *base, const struct candidate *target,
		      struct likeness likeness);

static double score_hint(const struct candidate *base, const struct candidate *target,
			 struct likeness likeness)
{
	(void)base, (void)target;
	return 1 + likeness.evidence + likeness.overlap;
}

static double score_name(const struct candidate *base, const struct candidate *target,
			 struct likeness likeness)
{
	bool same_code = base->code_hash && base->code_hash == target->code_hash;
	return same_code || (likeness.shared && likeness.overlap > 0)
		       ? score_hint(base, target, likeness)
		       : 0;
}

/* Small functions are often alike but for what they call. */
static double score_code(const struct candidate *base, const struct candidate *target,
			 struct likeness likeness)
{
	bool is_backed = likeness.shared || (base->is_significant && target->is_significant);
	return is_backed && likeness.overlap > 0 ? score_hint(base, target, likeness) : 0;
}

static double score_neighbours(const struct candidate *base, const struct candidate *target,
			       struct likeness likeness)
{
	if (!base->is_significant || !target->is_significant || likeness.overlap < ENOUGH_OVERLAP)
		return 0;
	/* With little else to go by, they must also do about as much of the work themselves. */
	bool same_shape = fabs(base->self / base->total - target->self / target->total) < 0.4;
	return likeness.evidence >= (same_shape ? 1 : 2) ? likeness.evidence * likeness.overlap : 0;
}

static void offer(struct choice *choice, uint32_t other, double score)
{
	if (choice->score > 0 && choice->other == other)
		return;
	choice->runner_up = fmax(choice->runner_up, fmin(score, choice->score));
	if (score > choice->score)
		*choice = (struct choice){ other, score, choice->runner_up };
}

static void score_group(struct contest *contest, const struct keyed *first, const struct keyed *end,
			scorer *score)
{
	const struct candidate *all = contest->hood.candidates.at;
	const struct keyed *targets = first;
	while (targets < end &&
	       side_of(contest->hood.classes, all[targets->payload].member) == BASE)
		targets++;
	if ((targets - first) * (end - targets) > MOST_PAIRS_PER_KEY)
		return;
	for (const struct keyed *a = first; a < targets; a++) {
		for (const struct keyed *b = targets; b < end; b++) {
			const struct candidate *base = &all[a->payload], *target = &all[b->payload];
			double points =
				score(base, target, likeness_of(&contest->hood, base, target));
			offer(&contest->choices[a->payload], (uint32_t)b->payload, points);
			offer(&contest->choices[b->payload], (uint32_t)a->payload, points);
		}
	}
}

static bool is_clear(const struct choice *choice)
{
	return choice->score > CLEAR_LEAD * choice->runner_up;
}

/* Judge what was proposed, in the order of the candidates, so that the base's come first. */
static struct perun_error *decide(struct contest *contest, scorer *score, unsigned evidence)
{
	struct choice *choices = contest->choices;
	const struct candidate *all = contest->hood.candidates.at;
	memset(choices, 0, contest->hood.candidates.count * sizeof(*choices));
	TRY(sort_keyed(contest->keys.at, contest->keys.count));
	for (size_t first = 0, end = 0; first < contest->keys.count; first = end) {
		while (end < contest->keys.count &&
		       contest->keys.at[end].key == contest->keys.at[first].key)
			end++;
		score_group(contest, contest->keys.at + first, contest->keys.at + end, score);
	}
	contest->keys.count = 0;
	size_t before = contest->joined;
	for (uint32_t id = 0; id < contest->hood.candidates.count; id++) {
		uint32_t other = choices[id].other;
		if (other < id || !is_clear(&choices[id]) || !is_clear(&choices[other]) ||
		    choices[other].other != id)
			continue;
		bool same_name = !strcmp(member_of(contest, &all[id])->function->name,
					 member_of(contest, &all[other])->function->name);
		classes_join(contest->hood.classes, all[id].member, all[other].member,
			     same_name ? MATCH_MOVED : evidence);
		contest->joined++;
	}
	return contest->joined > before ? neighbourhood_refresh(&contest->hood) : NULL;
}

static uint64_t hash_span(struct span text)
{
	return XXH3_64bits(text.at, text.length);
}

static struct perun_error *try_git(struct contest *contest)
{
	const struct perun_profile *const *profiles = contest->hood.classes->profiles;
	const char *base = vec_last(&profiles[BASE]->runs)->facts[RUN_COMMIT],
		   *target = vec_last(&profiles[TARGET]->runs)->facts[RUN_COMMIT];
	if (!*base || !*target || !strcmp(base, target))
		return NULL;
	SCOPED(rename_hints) hints = { 0 };
	SCOPED_VEC VEC(struct keyed) renames = { 0 };
	TRY(git_find_renames(base, target, &hints));
	vec_for_each(hint, &hints.all)
		TRY(vec_push(&renames, (struct keyed){ hash_span(span_of(hint->old_name)),
						       hash_span(span_of(hint->new_name)) }));
	TRY(sort_keyed(renames.at, renames.count));
	vec_for_each(candidate, &contest->hood.candidates) {
		uint64_t key =
			hash_span(name_identifier(member_of(contest, candidate)->function->name));
		size_t after = vec_upper_bound(&renames, key, key);
		if (side_of(contest->hood.classes, candidate->member) == TARGET)
			TRY(propose(contest, candidate, key));
		else if (after && renames.at[after - 1].key == key)
			TRY(propose(contest, candidate, renames.at[after - 1].payload));
	}
	return decide(contest, score_hint, MATCH_BY_GIT);
}

static struct perun_error *try_round(struct contest *contest)
{
	const struct neighbourhood *hood = &contest->hood;
	SCOPED_VEC byte_vec name = { 0 };
	vec_for_each(candidate, &hood->candidates) {
		TRY(name_without_build(member_of(contest, candidate)->function->name, &name));
		TRY(propose(contest, candidate, hash_span(span_of_bytes(&name))));
	}
	TRY(decide(contest, score_name, MATCH_MOVED));
	vec_for_each(candidate, &hood->candidates)
		if (candidate->code_hash)
			TRY(propose(contest, candidate, candidate->code_hash));
	TRY(decide(contest, score_code, MATCH_BY_CODE));
	/* Neighbours alone do not show that a function has moved to another library. */
	vec_for_each(neighbour, &hood->paired) {
		const struct candidate *candidate = &hood->candidates.at[neighbour->owner];
		if (candidate->is_significant)
			TRY(propose(contest, candidate,
				    (uint64_t)member_of(contest, candidate)->object << 32 |
					    neighbour->member));
	}
	return decide(contest, score_neighbours, MATCH_BY_NEIGHBOURS);
}

struct perun_error *join_renamed(struct classes *classes)
{
	SCOPED(contest) contest = { 0 };
	TRY(neighbourhood_init(&contest.hood, classes));
	if (contest.hood.sides != BOTH_SIDES)
		return NULL;
	TRY(ALLOCATE(contest.choices, contest.hood.candidates.count));
	TRY(neighbourhood_refresh(&contest.hood));
	TRY(try_git(&contest));
	for (size_t round = 0, before = SIZE_MAX; round < MOST_ROUNDS && contest.joined != before;
	     round++) {
		before = contest.joined;
		TRY(try_round(&contest));
	}
	return NULL;
}
