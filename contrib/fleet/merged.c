/* Opens a selector as a profile: one tree for each collector, which the engine treats as any. */
#include "contrib/fleet/merged.h"

#include "contrib/fleet/fleet.h"
#include "contrib/fleet/tree.h"

void merged_side_free(struct merged_side *side)
{
	if (!side)
		return;
	vec_for_each(metric, &side->metrics) {
		if (!*metric)
			continue;
		vec_release(&(*metric)->parts);
		id_set_release(&(*metric)->uploads);
		vec_release(&(*metric)->totals);
		vec_release(&(*metric)->stacks);
		free(*metric);
	}
	vec_release(&side->metrics);
	catalogue_release(&side->catalogue);
	id_set_release(&side->stacks);
	id_set_release(&side->functions);
	vec_release(&side->owners);
	free(side);
}

static struct perun_error *find_merged(struct merged_side *side, const struct metric *metric,
				       struct merged_metric **ret)
{
	vec_for_each(known, &side->metrics)
		if (*ret = *known,
		    !strcmp((*ret)->name, metric->name) && !strcmp((*ret)->source, metric->source))
			return NULL;
	TRY(vec_push(&side->metrics, NULL));
	TRY(ALLOCATE(*vec_last(&side->metrics), 1));
	*ret = *vec_last(&side->metrics);
	**ret = (struct merged_metric){
		{ split_merged_costs }, side, metric->source, metric->name
	};
	return NULL;
}

static struct perun_error *add_part(struct merged_metric *merged, struct metric_part part)
{
	vec_for_each(known, &merged->parts)
		if (known->id == part.id && known->is_of_samples == part.is_of_samples)
			return NULL;
	return vec_push(&merged->parts, part);
}

static struct perun_error *note_metric(struct merged_side *side, const struct fleet_run *run,
				       const struct run_metric *own)
{
	const struct metric *metric = &own->metric;
	struct merged_metric *merged, *tally;
	uint32_t column;
	int64_t total;
	TRY(find_merged(side, metric, &merged));
	int64_t factor = power_of_ten(merged->scale - metric->scale);
	if (__builtin_mul_overflow(metric->total, factor, &total))
		return fleet_too_large(metric->name);
	TRY(id_set_add(&merged->uploads, run->upload, &column));
	if (column < merged->totals.count)
		return fleet_damaged("a run has a metric twice");
	TRY(vec_push(&merged->totals, total));
	merged->costs.divisor =
		greatest_common_divisor(merged->costs.divisor, own->divisor * (uint64_t)factor);
	merged->costs.count += own->count;
	if (metric->derived)
		return NULL;
	TRY(add_part(merged, (struct metric_part){ metric_content_id(metric), factor }));
	for (size_t i = 0; has_error_kinds(metric) && i < run->error_kinds.count; i++) {
		uint64_t id =
			kind_content_id(metric_content_id(metric), run->error_kinds.at[i].name);
		TRY(add_part(merged, (struct metric_part){ id, factor }));
	}
	if (metric->tally == NONE)
		return NULL;
	TRY(find_merged(side, &run->metrics.at[metric->tally].metric, &tally));
	return add_part(tally, (struct metric_part){ metric_content_id(metric), 1, true });
}

static struct perun_error *find_scales(struct merged_side *side)
{
	struct merged_metric *merged;
	vec_for_each(run, &side->catalogue.runs) {
		vec_for_each(own, &run->metrics) {
			TRY(find_merged(side, &own->metric, &merged));
			merged->scale = MAX(merged->scale, own->metric.scale);
		}
	}
	return NULL;
}

static struct perun_error *expect_rows(struct tree_request *request, const struct fleet_run *run,
				       size_t own, const uint32_t *ids)
{
	const struct metric *metric = &run->metrics.at[own].metric;
	uint32_t merged = ids[own], tally = metric->tally == NONE ? NONE : ids[metric->tally];
	uint64_t id = metric_content_id(metric);
	uint32_t whole, index;
	TRY(id_set_add(&request->metric_ids, id, &whole));
	TRY(vec_resize(&request->metrics, request->metric_ids.ids.count));
	struct expected_metric *expected = &request->metrics.at[whole];
	*expected = (struct expected_metric){
		merged, metric->scale, expected->total + (uint64_t)metric->total, tally, whole, ""
	};
	for (size_t i = 0; has_error_kinds(metric) && i < run->error_kinds.count; i++) {
		const char *kind = run->error_kinds.at[i].name;
		TRY(id_set_add(&request->metric_ids, kind_content_id(id, kind), &index));
		if (index == request->metrics.count)
			TRY(vec_push(&request->metrics,
				     (struct expected_metric){ merged, metric->scale, 0, tally,
							       whole, kind }));
	}
	return NULL;
}

static struct perun_error *add_run(struct merged_side *side, const struct fleet_run *run,
				   struct perun_builder *builder, struct tree_request *request)
{
	AUTO_FREE uint32_t *ids = NULL;
	TRY(ALLOCATE(ids, run->metrics.count));
	size_t known = builder->profile->metrics.count;
	bool agrees = true;
	TRY(builder_add_fleet_run(builder, run, ids));
	for (size_t i = 0; i < run->metrics.count; i++)
		agrees &= ids[i] >= known ||
			  metrics_tally_alike(&builder->profile->metrics.at[ids[i]],
					      &run->metrics.at[i].metric);
	if (!agrees)
		TRY(builder_end_tallies(builder));
	put_number(&request->uploads, run->upload);
	for (size_t i = 0; i < run->metrics.count; i++) {
		const struct metric *metric = &run->metrics.at[i].metric;
		struct merged_metric *merged;
		TRY(note_metric(side, run, &run->metrics.at[i]));
		TRY(find_merged(side, metric, &merged));
		builder->profile->metrics.at[ids[i]].merged = &merged->costs;
		if (agrees && metric->tally != NONE)
			TRY(builder_tally(builder, ids[i]));
		if (!metric->derived)
			TRY(expect_rows(request, run, i, ids));
	}
	return NULL;
}

static struct perun_error *open_collector(struct merged_side *side, const char *source,
					  struct perun_profile **ret)
{
	AUTO(perun_builder) *builder = NULL;
	SCOPED(tree_request) request = { 0 };
	TRY(builder_create(&builder));
	vec_for_each(run, &side->catalogue.runs)
		if (run->run.facts[RUN_SOURCE] == source)
			TRY(add_run(side, run, builder, &request));
	TRY(fetch_tree(side, &request, builder));
	TRY(builder_finish_copy(TAKE(builder), ret));
	vec_for_each(metric, &(*ret)->metrics) {
		struct merged_metric *merged = (struct merged_metric *)metric->merged;
		if (!merged)
			return fleet_damaged("a run lacks its count of samples");
		vec_for_each(cost, &metric->costs)
			TRY(vec_push(&merged->stacks,
				     (uint32_t)(*ret)->threads.at[cost->thread].tid));
	}
	return NULL;
}

static struct perun_error *open_collectors(struct merged_side *side, struct profile_list *profiles)
{
	SCOPED(string_pool) sources = { 0 };
	TRY(find_scales(side));
	vec_for_each(run, &side->catalogue.runs) {
		uint32_t id;
		TRY(string_id(&sources, span_of(run->run.facts[RUN_SOURCE]), &id));
		if (id < profiles->all.count)
			continue;
		TRY(vec_push(&profiles->all, NULL));
		TRY(open_collector(side, run->run.facts[RUN_SOURCE], vec_last(&profiles->all)));
	}
	return NULL;
}

struct perun_error *fleet_open_profile(struct profile_source *source, const char *selector,
				       const struct open_options *options,
				       struct perun_profile **ret)
{
	struct fleet *fleet = (struct fleet *)source;
	SCOPED(profile_list) profiles = { 0 };
	AUTO(perun_profile) *profile = NULL;
	TRY(vec_push(&fleet->sides, NULL));
	TRY(ALLOCATE(*vec_last(&fleet->sides), 1));
	struct merged_side *side = *vec_last(&fleet->sides);
	struct catalogue *catalogue = &side->catalogue;
	side->client = &fleet->client;
	TRY(catalogue_require(side->client, selector, catalogue));
	size_t all = catalogue->runs.count, failed = catalogue_drop_failed(catalogue);
	TRY(error_wrap(open_collectors(side, &profiles), "%s", selector));
	TRY(profile_of_collectors(&profiles, selector, &options->filter, &profile));
	TRY(warn_of_failed_runs(profile, failed, all));
	vec_for_each(run, &catalogue->runs) {
		if (run->run.name == catalogue->runs.at->run.name)
			continue;
		TRY(profile_warn(
			profile,
			"it mixes the runs of several names, such as '%s' and '%s'; add one to the selector",
			catalogue->runs.at->run.name, run->run.name));
		break;
	}
	*ret = TAKE(profile);
	return NULL;
}
