#include "access/open_query.h"

#include "engine/metric_choice.h"

static struct perun_error *compare(struct perun_query *query, struct opened *opened,
				   const char *metric)
{
	struct comparison_options options = query->options->comparison;
	options.metric = metric ? metric : options.metric;
	SCOPED_VEC difference_vec differences = { 0 };
	TRY(compare_profiles(opened->profiles, &options, &opened->overlay, &opened->matching));
	TRY(find_differences(&opened->overlay, &differences));
	vec_for_each(difference, &differences) {
		AUTO_FREE char *message = NULL;
		TRY(format_string(&message, "the %s differs: '%s' before, '%s' after",
				  difference->what, difference->of[BASE], difference->of[TARGET]));
		TRY(query_host_warn(&query->host, NULL, message));
	}
	return NULL;
}

static struct perun_error *open_named(struct perun_query *query, const char *const names[SIDES],
				      const char *metric, struct source *source)
{
	enum source_need need = source->kind->need;
	struct open_options options = query->options->open;
	options.with_streams = need == NEEDS_STREAMS;
	options.totals_suffice = need == NEEDS_TOTALS;
	options.filter.keep_inlined = names[TARGET] && !query->options->comparison.exact;
	if (options.read.symbols.debug_depth == DEBUG_OWN && !options.with_streams &&
	    !options.filter.keep_inlined)
		options.read.symbols.debug_depth = DEBUG_NONE;

	struct opened *opened = NULL;
	TRY(vec_reserve(&query->opened, 1));
	TRY(ALLOCATE(opened, 1));
	query->opened.at[query->opened.count++] = opened;
	for (int side = BASE; side < SIDES && names[side]; side++) {
		TRY(profile_open(query->options->store, names[side], &options,
				 &opened->profiles[side]));
		TRY(string_keep(&query->host.strings, span_of(names[side]), &opened->names[side]));
	}
	if (names[TARGET])
		TRY(compare(query, opened, metric));
	source->overlay = names[TARGET] ? &opened->overlay : NULL;
	source->profile = opened->profiles[BASE];
	return NULL;
}

static bool is_estimated(const struct source *source)
{
	const struct perun_profile *profile = source->profile;
	if (source->kind == &stack_source ||
	    (source->kind == &edge_source && !profile->call_edges.count))
		vec_for_each(metric, &profile->metrics)
			if (metric_is_estimated(profile, metric))
				return true;
	return false;
}

/* "self" must mean one metric on both sides of a join, whichever each has first. */
static struct perun_error *choose_default(struct perun_query *query, const char *name,
					  struct source *source)
{
	const struct perun_profile *profile = source->profile;
	const char *metric = query->options->comparison.metric;
	if (metric || !profile->metrics.count)
		return choose_metric(profile, metric, &source->default_metric);
	if (!query->first_metric)
		query->first_metric = profile->metrics.at->name;
	for (uint32_t i = 0; i < profile->metrics.count; i++)
		if (!strcmp(profile->metrics.at[i].name, query->first_metric)) {
			source->default_metric = i;
			return NULL;
		}
	AUTO_FREE char *message = NULL;
	TRY(format_string(&message, "it has no '%s', so its 'self', 'total' and 'value' are '%s'",
			  query->first_metric, profile->metrics.at->label));
	return query_host_warn(&query->host, name, message);
}

static struct perun_error *open_source(struct query_host *host, struct origin origin,
				       struct source *source)
{
	const char *name = origin.profile, *target = origin.target;
	struct perun_query *query = (struct perun_query *)host;
	const struct query_options *options = query->options;
	bool is_diff = source->kind->need == NEEDS_TARGET;
	const char *names[SIDES] = { name ? name : options->name,
				     target || !is_diff ? target : options->target };
	if (is_diff && !names[TARGET])
		return fail("a diff needs a second profile; write it like %s(\"after\")",
			    source->kind->name);
	if (!name && options->target && (!is_diff || target))
		return fail("the second profile is for the source 'diff'; for another, use 'join'");
	if (!options->store && (name || is_diff))
		return fail("a join or a diff needs a store; use perun_store_query()");
	if (names[BASE])
		TRY(open_named(query, names, origin.metric, source));
	else
		source->profile = options->profile;
	if (source_is_missing(source->kind, source->profile)) {
		AUTO_FREE char *message = NULL;
		TRY(format_string(&message, "it has no %s", source->kind->name));
		TRY(query_host_warn(&query->host, names[BASE], message));
	}
	if (is_estimated(source))
		TRY(query_host_warn(
			host, names[BASE],
			source->kind == &stack_source
				? "its stacks are estimated from the costs of calls; 'edges' has those"
				: "these edges are estimates; the measured ones cannot be filtered by stack"));
	return is_diff ? NULL : choose_default(query, names[BASE], source);
}

struct perun_error *query_open(const struct query_options *options, const char *text,
			       struct perun_query **ret)
{
	AUTO(perun_query) *query = NULL;
	TRY(ALLOCATE(query, 1));
	query->host.open = open_source;
	query->options = options;
	TRY(parse_query(&query->host, text, &query->pipeline));
	query->options = NULL;
	TRY(pipeline_run(query->pipeline));
	vec_for_each(stage, &query->pipeline->stages)
		if ((*stage)->has_implied_keys && (*stage)->repeats_rows)
			TRY(query_host_warn(&query->host, NULL,
					    "the join repeats rows that match several others; "
					    "group both sides first, and join 'on' the groups"));
	TRY(ALLOCATE(query->row, query->pipeline->columns.count));
	*ret = TAKE(query);
	return NULL;
}

struct perun_error *perun_store_query(struct perun_store *store, const char *name, const char *text,
				      struct perun_query **ret)
{
	return query_open(&(struct query_options){ store, name }, text, ret);
}

struct perun_error *perun_profile_query(const struct perun_profile *profile, const char *text,
					struct perun_query **ret)
{
	return query_open(&(struct query_options){ .profile = profile }, text, ret);
}
