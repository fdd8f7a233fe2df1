#include "engine/gate.h"

#include <math.h>

#include "model/counters.h"

#define DEFAULT_MIN_SHARE 0.01

void gate_release(struct gate *gate)
{
	vec_release(&gate->findings);
	error_list_release(&gate->errors);
}

static struct perun_error *add(struct gate *gate, struct finding finding,
			       const struct limits *limits)
{
	const struct metric_pair *metric = finding.metric;
	double change = metric_change(metric, finding.values[BASE], finding.values[TARGET]);
	double harm = metric->of[BASE]->higher_is_better ? -change : change;
	finding.threshold = limits->threshold;
	finding.is_suspect =
		finding.judgement.verdict == VERDICT_UNCLEAR && harm > 0 &&
		harm >= limits->threshold * fabs(metric_mean(metric, BASE, finding.values[BASE]));
	finding.outcome = finding.judgement.verdict == VERDICT_WORSE ? OUTCOME_FAIL
			  : finding.is_suspect			     ? limits->unclear
								     : OUTCOME_PASS;
	gate->regressions += finding.judgement.verdict == VERDICT_WORSE;
	gate->suspects += finding.is_suspect;
	gate->outcome = MAX(gate->outcome, finding.outcome);
	return vec_push(&gate->findings, finding);
}

static bool reaches_share(const struct metric_pair *metric, const int64_t values[SIDES],
			  double share)
{
	for (int side = BASE; side < SIDES; side++)
		if (values[side] &&
		    fabs((double)values[side]) >= share * fabs((double)metric->of[side]->total))
			return true;
	return false;
}

/* User and system time are parts of a run's time as functions are, and one may be a tiny part. */
static bool is_minor_time(const struct metric_pair *metric, double share)
{
	for (int side = BASE; side < SIDES; side++) {
		const struct metric *part = metric->of[side];
		uint32_t id = profile_find_metric(metric->profiles[side], "time:wall_time");
		if (id == NONE)
			return false;
		const struct metric *wall = &metric->profiles[side]->metrics.at[id];
		if (part == wall || strcmp(part->source, wall->source) != 0 ||
		    strcmp(part->unit, wall->unit) != 0 ||
		    (double)part->total >= share * (double)wall->total)
			return false;
	}
	return true;
}

static struct perun_error *judge_whole(struct gate *gate, const struct metric_pair *metric,
				       const struct limits *limits)
{
	struct finding finding = { metric, .values = { metric->of[BASE]->total,
						       metric->of[TARGET]->total } };
	struct metric_pair judged = *metric;
	judged.threshold = limits->threshold;
	TRY(judge_total(&judged, &finding.judgement));
	return add(gate, finding, limits);
}

static struct finding finding_of(const struct overlay *overlay, const struct metric_pair *metric,
				 const struct function_row *row)
{
	struct finding finding = { metric, overlay_function(overlay, row->function),
				   .judgement = row->judgement };
	memcpy(finding.values, row->cost[SELF_COST], sizeof(finding.values));
	finding.was = overlay->functions.at[row->function].was;
	return finding;
}

/* A verdict depends on the threshold, so there is a pass for each one in use, the smallest first.
 */
static struct perun_error *judge_functions(struct gate *gate, const struct overlay *overlay,
					   const struct metric_pair *metric,
					   const struct policy *policy, const struct limits *shared)
{
	SCOPED_VEC function_row_vec rows = { 0 };
	struct metric_pair judged = *metric;
	judged.threshold = shared->threshold;
	for (double done = -1; !isinf(judged.threshold);) {
		double next = INFINITY;
		TRY(rank_functions(overlay, &judged, SELF_COST, &rows));
		vec_for_each(row, &rows) {
			struct finding finding = finding_of(overlay, metric, row);
			struct limits limits = *shared;
			policy_apply(policy, RULE_FUNCTION, finding.function->name, finding.was,
				     &limits);
			if (limits.is_ignored || limits.threshold <= done ||
			    !reaches_share(metric, finding.values, limits.min_share))
				continue;
			if (limits.threshold == judged.threshold)
				TRY(add(gate, finding, &limits));
			else if (limits.threshold != shared->threshold)
				next = fmin(next, limits.threshold);
		}
		if (judged.threshold != shared->threshold)
			done = judged.threshold;
		judged.threshold = next;
	}
	return NULL;
}

/* One new error fails, however many there were before, and although another is fixed. */
static struct perun_error *judge_errors(struct gate *gate, const struct policy *policy,
					const struct limits *shared)
{
	vec_for_each(row, &gate->errors.rows) {
		if (row->status > ERROR_MORE)
			break;
		const int64_t *places = row->amounts[ERROR_PLACES];
		double change = metric_change(gate->errors.metric, places[BASE], places[TARGET]);
		struct finding finding = { gate->errors.metric, error_function(&gate->errors, row),
					   .values = { places[BASE], places[TARGET] },
					   .judgement = { VERDICT_WORSE, METHOD_THRESHOLD, change,
							  .high = change },
					   .error_kind = row->kind };
		struct limits limits = *shared;
		policy_apply(policy, RULE_FUNCTION, finding.function->name, NULL, &limits);
		limits.threshold = 0;
		if (!limits.is_ignored)
			TRY(add(gate, finding, &limits));
	}
	return NULL;
}

static int gravity(const struct finding *finding)
{
	return 4 * (int)finding->outcome + 2 * (finding->judgement.verdict == VERDICT_WORSE) +
	       finding->is_suspect;
}

static int compare_findings(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;
	int order = COMPARE(gravity(b), gravity(a));
	if (!order)
		order = COMPARE(!b->function, !a->function);
	if (!order)
		order = COMPARE(a->metric, b->metric);
	if (order || !a->function || !b->function)
		return order;
	double of_a = fabs(metric_change(a->metric, a->values[BASE], a->values[TARGET]));
	double of_b = fabs(metric_change(b->metric, b->values[BASE], b->values[TARGET]));
	return of_a != of_b ? COMPARE(of_b, of_a) : function_compare(a->function, b->function);
}

static struct perun_error *judge_metric(struct gate *gate, const struct overlay *overlay,
					const struct metric_pair *metric,
					const struct policy *policy)
{
	const struct metric *base = metric->of[BASE], *target = metric->of[TARGET];
	/* A count of samples repeats the metric that they were taken of. */
	if ((base->derived && metric != overlay->metrics.at) ||
	    (!base->costs.count && !target->costs.count && metric != gate->errors.metric))
		return NULL;
	AUTO_FREE char *full_name = NULL;
	TRY(format_string(&full_name, "%s:%s", base->source, base->name));
	struct limits limits = { .threshold = metric->threshold, .min_share = DEFAULT_MIN_SHARE };
	limits_override(&limits, &policy->global);
	policy_apply(policy, RULE_METRIC, base->name, full_name, &limits);
	if (limits.is_ignored ||
	    (overlay->metrics.count > 1 && is_minor_time(metric, limits.min_share)))
		return NULL;
	TRY(judge_whole(gate, metric, &limits));
	if (metric == gate->errors.metric)
		return judge_errors(gate, policy, &limits);
	return metric_has_stacks(base) && metric_has_stacks(target)
		       ? judge_functions(gate, overlay, metric, policy, &limits)
		       : NULL;
}

struct perun_error *gate_judge(struct gate *gate, const struct overlay *overlay,
			       const struct policy *policy)
{
	TRY(error_list_build(&gate->errors, overlay));
	vec_for_each(metric, &overlay->metrics)
		TRY(judge_metric(gate, overlay, metric, policy));
	if (!gate->findings.count)
		return fail(
			"nothing is left to compare; loosen the filters, or ignore fewer metrics");
	vec_sort(&gate->findings, compare_findings);
	vec_for_each(finding, &gate->findings)
		if (finding->judgement.method != METHOD_NONE)
			return NULL;
	if (gate->outcome != OUTCOME_FAIL) {
		gate->outcome = OUTCOME_INCONCLUSIVE;
		gate->obstacle = "one timed run a side cannot be tested; record with --repeat";
	}
	return NULL;
}
