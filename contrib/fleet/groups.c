#include "contrib/fleet/groups.h"

#include <math.h>

#include "access/open.h"
#include "base/sort.h"
#include "engine/diff.h"

void fleet_groups_release(struct fleet_groups *groups)
{
	vec_release(&groups->all);
	string_pool_release(&groups->values);
	string_pool_release(&groups->strings);
}

struct grouper {
	struct catalogue catalogues[SIDES];
	VEC(struct keyed) members[SIDES]; /* each run under its group */
	struct perun_profile *profiles[SIDES];
	struct overlay overlay;
};

static void forget_group(struct grouper *grouper)
{
	overlay_release(&grouper->overlay);
	grouper->overlay = (struct overlay){ 0 };
	for (int side = BASE; side < SIDES; side++)
		perun_profile_free(TAKE(grouper->profiles[side]));
}

static void grouper_release(struct grouper *grouper)
{
	forget_group(grouper);
	for (int side = BASE; side < SIDES; side++) {
		catalogue_release(&grouper->catalogues[side]);
		vec_release(&grouper->members[side]);
	}
}

static struct perun_error *add_totals(struct perun_builder *builder, const struct fleet_run *run)
{
	AUTO_FREE uint32_t *ids = NULL;
	struct cost cost = { PERUN_ROOT };
	TRY(ALLOCATE(ids, run->metrics.count));
	TRY(builder_add_fleet_run(builder, run, ids));
	TRY(builder_thread(builder,
			   &(struct thread){ -1, -1, "", "", "", builder->profile->runs.count - 1 },
			   &cost.thread));
	for (size_t i = 0; i < run->metrics.count; i++) {
		const struct run_metric *own = &run->metrics.at[i];
		uint64_t period = period_of_weights(own->divisor, own->count);
		cost.samples = own->metric.samples || period == 1
				       ? MAX(own->metric.samples, 0)
				       : (int64_t)(magnitude_of(own->metric.total) / period);
		if (__builtin_mul_overflow(own->metric.total,
					   power_of_ten(builder->profile->metrics.at[ids[i]].scale -
							own->metric.scale),
					   &cost.value))
			return fleet_too_large(own->metric.name);
		TRY(builder_cost(builder, ids[i], cost));
	}
	return NULL;
}

/* A profile of counters, with the members from *@next on that are of @group; of all for NONE. */
static struct perun_error *make_profile(struct grouper *grouper, enum side side, uint32_t group,
					size_t *next)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	for (const struct keyed *members = grouper->members[side].at;
	     *next < grouper->members[side].count && (group == NONE || members[*next].key == group);
	     ++*next)
		TRY(add_totals(builder,
			       &grouper->catalogues[side].runs.at[members[*next].payload]));
	return builder_finish_copy(TAKE(builder), &grouper->profiles[side]);
}

/* It is the one that all runs together are compared by. */
static struct perun_error *choose_common_metric(struct grouper *grouper, char **selectors,
						const char *name, struct fleet_groups *groups)
{
	for (int side = BASE; side < groups->sides; side++)
		TRY(error_wrap(make_profile(grouper, (enum side)side, NONE, &(size_t){ 0 }), "%s",
			       selectors[side]));
	TRY(overlay_init(&grouper->overlay, grouper->profiles[BASE], grouper->profiles[TARGET],
			 name));
	const struct metric *metric = grouper->overlay.metrics.at->of[BASE];

	TRY(string_keep(&groups->strings, span_of(metric->label), &groups->metric));
	TRY(string_keep(&groups->strings, span_of(metric->unit), &groups->unit));

	forget_group(grouper);
	return NULL;
}

static struct perun_error *judge_group(struct grouper *grouper, const char *name,
				       const struct comparison_options *options,
				       struct fleet_group *group)
{
	for (int side = BASE; side < SIDES && grouper->profiles[side]; side++) {
		uint32_t id = profile_find_metric(grouper->profiles[side], name);
		if (id == NONE)
			continue;
		const struct metric *metric = &grouper->profiles[side]->metrics.at[id];
		group->runs[side] = metric->runs;
		group->means[side] = (double)metric->total / (double)metric_divisor(metric);
	}
	if (!group_is_judged(group))
		return NULL;
	TRY(overlay_init(&grouper->overlay, grouper->profiles[BASE], grouper->profiles[TARGET],
			 name));
	struct metric_pair *pair = grouper->overlay.metrics.at;
	pair->threshold = options->has_threshold ? options->threshold : pair->threshold;
	return judge_total(pair, &group->judgement);
}

static int compare_groups(const void *first, const void *second)
{
	static const int gravity[] = {
		[VERDICT_WORSE] = 4, [VERDICT_BETTER] = 3, [VERDICT_UNCLEAR] = 2, [VERDICT_SAME] = 1
	};
	const struct fleet_group *both[] = { first, second };
	int ranks[2];
	double sizes[2];

	for (int i = 0; i < 2; i++) {
		const double *means = both[i]->means;
		bool is_judged = group_is_judged(both[i]);
		ranks[i] = is_judged ? gravity[both[i]->judgement.verdict] : 0;
		sizes[i] = !is_judged			  ? means[BASE] + means[TARGET]
			   : means[BASE] == means[TARGET] ? 0
							  : fabs(means[TARGET] / means[BASE] - 1);
	}
	return ranks[0] != ranks[1]   ? COMPARE(ranks[1], ranks[0])
	       : sizes[0] != sizes[1] ? COMPARE(sizes[1], sizes[0])
				      : strcmp(both[0]->value, both[1]->value);
}

static struct perun_error *list_members(struct grouper *grouper, enum side side,
					struct fleet_groups *groups)
{
	struct catalogue *catalogue = &grouper->catalogues[side];
	size_t all = catalogue->runs.count;
	catalogue_drop_failed(catalogue);
	groups->failed[side] = all - catalogue->runs.count;
	for (size_t i = 0; i < catalogue->runs.count; i++) {
		uint32_t id;
		TRY(string_id(&groups->values,
			      span_of(run_value(&catalogue->runs.at[i].run, groups->key)), &id));
		TRY(vec_push(&grouper->members[side], (struct keyed){ id, i }));
	}
	return sort_keyed(grouper->members[side].at, grouper->members[side].count);
}

struct perun_error *fleet_groups_build(struct client *client, char **selectors, const char *key,
				       const struct comparison_options *options,
				       struct fleet_groups *ret)
{
	SCOPED(grouper) grouper = { 0 };
	for (ret->key = key; selectors[ret->sides]; ret->sides++) {
		TRY(catalogue_require(client, selectors[ret->sides],
				      &grouper.catalogues[ret->sides]));
		TRY(list_members(&grouper, (enum side)ret->sides, ret));
	}
	if (ret->values.strings.count == 1 && !ret->values.strings.at->length)
		return fail("none of these runs has the label '%s'; see 'perun fleet list --runs'",
			    key);
	TRY(choose_common_metric(&grouper, selectors, options->metric, ret));
	size_t next[SIDES] = { 0 };
	for (uint32_t id = 0; id < ret->values.strings.count; id++) {
		TRY(vec_push(&ret->all, (struct fleet_group){ string_at(&ret->values, id) }));
		for (int side = BASE; side < ret->sides; side++)
			TRY(make_profile(&grouper, (enum side)side, id, &next[side]));
		TRY(judge_group(&grouper, ret->metric, options, vec_last(&ret->all)));
		forget_group(&grouper);
	}
	vec_sort(&ret->all, compare_groups);
	return NULL;
}
