#include "engine/verify/tree.h"

#include "model/counters.h"
#include "model/subtrees.h"

struct labelling {
	struct evaluation *evaluation;
	uint8_t **holds;  /* by term, then by node; NULL for a term inside a test */
	int64_t *weights; /* by node: the total of the first metric, to choose among witnesses */
};

static void labelling_release(struct labelling *labelling)
{
	for (size_t i = 0; labelling->holds && i < labelling->evaluation->property->terms.count;
	     i++)
		free(labelling->holds[i]);
	free(labelling->holds);
	free(labelling->weights);
}

static const struct metric *first_with_stacks(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (metric_has_stacks(metric))
			return metric;
	return profile->metrics.at;
}

const struct metric *metric_of_term(const struct perun_profile *profile, const struct term *term)
{
	uint32_t id = term->name ? profile_find_metric(profile, term->name) : NONE;
	return !term->name  ? first_with_stacks(profile)
	       : id == NONE ? NULL
			    : &profile->metrics.at[id];
}

static struct perun_error *prepare_numbers(struct evaluation *evaluation)
{
	const struct perun_profile *profile = evaluation->profile;
	vec_for_each(term, &evaluation->property->terms) {
		struct term_state *state =
			&evaluation->states[term - evaluation->property->terms.at];
		if (term->kind == TERM_SELF || term->kind == TERM_TOTAL) {
			const struct metric *metric = metric_of_term(profile, term);
			state->divisor = term->is_share ? (double)metric->total / 100
							: (double)metric_divisor(metric);
			TRY(costs_by_node(profile, metric, term->kind == TERM_TOTAL,
					  &state->by_node));
		} else if (term->kind == TERM_DEPTH) {
			state->divisor = 1;
			TRY(ALLOCATE(state->by_node, profile->nodes.count));
			for (size_t node = 1; node < profile->nodes.count; node++)
				state->by_node[node] =
					state->by_node[profile->nodes.at[node].parent] + 1;
		}
	}
	return NULL;
}

/* Children come after their parent. The root is no frame, so an "until" only passes through it. */
static void label_branches(const struct perun_profile *profile, enum term_kind kind,
			   const uint8_t *left, const uint8_t *right, uint8_t *holds)
{
	enum {
		SOME_CHILD_HOLDS = 1,
		SOME_CHILD_FAILS = 2
	};
	for (size_t node = profile->nodes.count; node-- > 0;) {
		bool below = kind == TERM_AU ? holds[node] == SOME_CHILD_HOLDS
					     : holds[node] & SOME_CHILD_HOLDS;
		holds[node] =
			kind == TERM_EX || !node ? below : right[node] || (left[node] && below);
		if (node)
			holds[profile->nodes.at[node].parent] |=
				(kind == TERM_EX ? right[node] : holds[node]) ? SOME_CHILD_HOLDS
									      : SOME_CHILD_FAILS;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): there are at most MAX_TERMS */
static struct perun_error *label(struct labelling *labelling, uint32_t id)
{
	struct evaluation *evaluation = labelling->evaluation;
	const struct term *term = &evaluation->property->terms.at[id];
	size_t count = evaluation->profile->nodes.count;
	TRY(ALLOCATE(labelling->holds[id], count));
	uint8_t *holds = labelling->holds[id];
	if (!(term->needs & NEEDS_BRANCHES)) {
		for (evaluation->node = 0; evaluation->node < count && !evaluation->error;
		     evaluation->node++)
			holds[evaluation->node] = term_holds(evaluation, id);
		return TAKE(evaluation->error);
	}
	if (term->left != NONE)
		TRY(label(labelling, term->left));
	TRY(label(labelling, term->right));
	const uint8_t *right = labelling->holds[term->right],
		      *left = term->left == NONE ? right : labelling->holds[term->left];
	if (term->kind >= TERM_EX)
		label_branches(evaluation->profile, term->kind, left, right, holds);
	for (size_t i = 0; term->kind < TERM_EX && i < count; i++)
		holds[i] = term->kind == TERM_NOT   ? !right[i]
			   : term->kind == TERM_AND ? left[i] & right[i]
						    : left[i] | right[i];
	return NULL;
}

/* The costliest child at which @holds is @wanted, or NONE. */
static uint32_t choose_child(const struct labelling *labelling, const uint32_t *ends, uint32_t node,
			     const uint8_t *holds, bool wanted)
{
	uint32_t best = NONE;
	for (uint32_t child = node + 1; child < ends[node]; child = ends[child])
		if (holds[child] == wanted &&
		    (best == NONE || labelling->weights[child] > labelling->weights[best]))
			best = child;
	return best;
}

/* Of two operands, one that decides; and of those, one that leads further down. */
static uint32_t choose_operand(const struct labelling *labelling, const struct term *term,
			       uint32_t node, bool value)
{
	const struct term *terms = labelling->evaluation->property->terms.at;
	bool left_decides = labelling->holds[term->left][node] == value,
	     right_decides = labelling->holds[term->right][node] == value;
	return !right_decides || (left_decides && !(terms[term->right].needs & NEEDS_BRANCHES))
		       ? term->left
		       : term->right;
}

/* Follow the reason for the property's value down the tree, as far as one stack shows it. */
static uint32_t find_witness(const struct labelling *labelling, const uint32_t *ends)
{
	const struct property *property = labelling->evaluation->property;
	for (uint32_t id = property_root(property), node = PERUN_ROOT;;) {
		const struct term *term = &property->terms.at[id];
		if (!(term->needs & NEEDS_BRANCHES))
			return node;
		const uint8_t *holds = labelling->holds[id], *right = labelling->holds[term->right];
		bool value = holds[node];
		uint32_t child = NONE;
		if (term->kind < TERM_EX) {
			id = term->kind == TERM_NOT ? term->right
						    : choose_operand(labelling, term, node, value);
			continue;
		}
		if (term->kind == TERM_EU && value && node && right[node]) {
			id = term->right;
			continue;
		}
		if (term->kind == TERM_AU ? !value && (!node || labelling->holds[term->left][node])
					  : value)
			child = choose_child(labelling, ends, node,
					     term->kind == TERM_EX ? right : holds, value);
		if (child == NONE)
			return node;
		node = child;
		id = term->kind == TERM_EX ? term->right : id;
	}
}

static struct perun_error *keep_witness(struct labelling *labelling,
					struct property_finding *finding)
{
	struct evaluation *evaluation = labelling->evaluation;
	const struct perun_profile *profile = evaluation->profile;
	const struct metric *metric = first_with_stacks(profile);
	AUTO_FREE uint32_t *ends = NULL;
	TRY(subtree_ends(&profile->nodes, &ends));
	TRY(costs_by_node(profile, metric, true, &labelling->weights));
	evaluation->node = find_witness(labelling, ends);
	struct witness *witness = &finding->violated;
	TRY(keep_stack(finding, profile, evaluation->node, &witness->stack));
	vec_for_each(term, &evaluation->property->terms) {
		uint32_t id = (uint32_t)(term - evaluation->property->terms.at);
		if (evaluation->states[id].by_node)
			TRY(keep_value(finding, &witness->values, term->text,
				       (struct named_value){ .value = term_value(evaluation, id),
							     term->unit }));
	}
	if (witness->values.count || !evaluation->node)
		return NULL;
	return keep_value(
		finding, &witness->values, span_of(metric->label),
		(struct named_value){ .value = quotient_value(labelling->weights[evaluation->node],
							      metric_divisor(metric)),
				      metric->unit });
}

/* For "AG p", the contexts at which p fails. */
static uint64_t count_violations(const struct labelling *labelling)
{
	const struct property *property = labelling->evaluation->property;
	const struct term *root = vec_last(&property->terms),
			  *inner = &property->terms.at[root->right];
	uint64_t count = 0;
	if (root->kind != TERM_NOT || inner->kind != TERM_EU ||
	    property->terms.at[inner->left].kind != TERM_CONSTANT)
		return 1;
	for (size_t node = 1; node < labelling->evaluation->profile->nodes.count; node++)
		count += labelling->holds[inner->right][node];
	return count;
}

/* Say so if it is a sample of the stacks, or an estimate. */
static struct perun_error *note_inexact_stacks(const struct perun_profile *profile,
					       struct property_finding *finding)
{
	vec_for_each(metric, &profile->metrics) {
		if (metric_is_estimated(profile, metric))
			TRY(finding_say(
				finding, &finding->notes,
				"the stacks are estimated from the costs of calls, so some may never have run"));
		else if (metric->noise == PERUN_SAMPLED && metric_has_stacks(metric) &&
			 !finding->violated.stack.count)
			TRY(finding_say(
				finding, &finding->notes,
				"this speaks for the samples only; what ran between them was not seen"));
	}
	return NULL;
}

static bool relates_frames(const struct property *property)
{
	vec_for_each(term, &property->terms)
		if (term->kind == TERM_UNDER ||
		    (term->kind >= TERM_EX && term->kind <= TERM_AU &&
		     property->terms.at[term->right].needs & NEEDS_BRANCHES))
			return true;
	return false;
}

struct perun_error *check_tree(struct evaluation *evaluation, struct property_finding *finding)
{
	const struct property *property = evaluation->property;
	if (evaluation->profile->nodes.count == 1)
		return finding_give_up(finding, "the profile has no stacks");
	if (evaluation->profile->depth == 1 && relates_frames(property))
		TRY(finding_say(
			finding, &finding->warnings,
			"no function has a caller in this profile, and the verdict may rest on that alone"));
	SCOPED(labelling) labelling = { evaluation };
	TRY(ALLOCATE(labelling.holds, property->terms.count));
	TRY(prepare_numbers(evaluation));
	TRY(label(&labelling, property_root(property)));
	if (!labelling.holds[property_root(property)][PERUN_ROOT]) {
		finding->outcome = OUTCOME_FAIL;
		finding->violations = count_violations(&labelling);
		TRY(keep_witness(&labelling, finding));
	}
	return note_inexact_stacks(evaluation->profile, finding);
}
