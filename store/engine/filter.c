#include "engine/filter.h"

#include <fnmatch.h>

#include "engine/folded_path.h"
#include "engine/names.h"
#include "engine/query/where.h"
#include "engine/slice_costs.h"

void filter_release(struct filter *filter)
{
	vec_release(&filter->threads);
	vec_release(&filter->processes);
	vec_release(&filter->tasks);
	vec_release(&filter->focus);
	vec_release(&filter->exclude);
	vec_release(&filter->hide);
}

static bool by_thread(const struct filter *filter)
{
	return filter->threads.count || filter->processes.count;
}

static bool by_stack(const struct filter *filter)
{
	return filter->focus.count || filter->exclude.count;
}

bool filter_is_empty(const struct filter *filter)
{
	return !by_thread(filter) && !by_stack(filter) && !filter->hide.count && !filter->by_time &&
	       !filter->tasks.count && !filter->where && !filter->fold_recursion &&
	       !filter->hide_templates;
}

struct perun_error *filter_set_time(struct filter *filter, const char *range)
{
	const char *dots = strstr(range, "..");
	int64_t from = 0, until = INT64_MAX;
	if (!dots || (dots > range && !duration_parse(span_between(range, dots), &from)) ||
	    (dots[2] && !duration_parse(span_of(dots + 2), &until)))
		return fail("'%s' is not a time range; write it like 1s..2.5s, 500ms.. or ..2s",
			    range);
	if (from >= until)
		return fail("the time range '%s' is empty; its end must come after its start",
			    range);
	filter->by_time = true;
	filter->from = from;
	filter->until = until;
	return NULL;
}

bool pattern_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || (strpbrk(pattern, "*?") && !fnmatch(pattern, name, 0));
}

static bool any_matches(const pattern_vec *patterns, const char *name)
{
	vec_for_each(pattern, patterns)
		if (pattern_matches(*pattern, name))
			return true;
	return false;
}

static bool task_matches(const pattern_vec *patterns, int32_t id, const char *name)
{
	vec_for_each(pattern, patterns) {
		uint64_t number;
		if (span_to_decimal(span_of(*pattern), &number) && number == (uint64_t)id)
			return true;
	}
	return !patterns->count || any_matches(patterns, name);
}

static struct perun_error *select_threads(const struct filter *filter,
					  const struct perun_profile *profile, bool **ret)
{
	if (profile->threads.count == 1 && profile->metrics.at[0].costs.count)
		return fail("it does not tell threads or processes apart; leave out that filter");
	TRY(ALLOCATE(*ret, profile->threads.count));
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.at[i];
		(*ret)[i] =
			task_matches(&filter->threads, thread->tid, thread->name) &&
			task_matches(&filter->processes,
				     thread->pid < 0 ? thread->tid : thread->pid, thread->process);
	}
	return NULL;
}

/* Without its pid a thread passes for a process, so --process cannot find its siblings. */
static struct perun_error *check_pids(struct perun_builder *builder,
				      const struct perun_profile *profile, const bool *selected)
{
	bool is_script = !strcmp(profile->runs.at->facts[RUN_SOURCE], "perf");
	for (size_t i = 1; i < profile->threads.count; i++)
		if (!selected[i] && profile->threads.at[i].pid < 0 &&
		    profile->threads.at[i].tid > 0)
			return profile_warn(
				builder->profile,
				"it does not say which threads form a process, so --process "
				"keeps only the threads of that id or name%s",
				is_script ? "; write it with 'perf script -F +pid'" : "");
	return NULL;
}

static struct perun_error *select_functions(const pattern_vec *patterns,
					    const struct perun_profile *profile, bool **ret)
{
	TRY(ALLOCATE(*ret, profile->functions.count));
	for (size_t i = 0; i < profile->functions.count; i++)
		(*ret)[i] = any_matches(patterns, profile->functions.at[i].name);
	return NULL;
}

/* Mark the nodes that have a matching function in their stack. */
static struct perun_error *select_below(const pattern_vec *patterns,
					const struct perun_profile *profile, bool **ret)
{
	AUTO_FREE bool *matching = NULL;
	TRY(select_functions(patterns, profile, &matching));
	TRY(ALLOCATE(*ret, profile->nodes.count));
	for (size_t i = 1; i < profile->nodes.count; i++)
		(*ret)[i] = (*ret)[profile->nodes.at[i].parent] ||
			    matching[profile->nodes.at[i].function];
	return NULL;
}

static struct perun_error *select_stacks(const struct filter *filter,
					 const struct perun_profile *profile, bool **ret)
{
	AUTO_FREE bool *excluded = NULL;
	TRY(select_below(&filter->focus, profile, ret));
	TRY(select_below(&filter->exclude, profile, &excluded));
	for (size_t i = 0; i < profile->nodes.count; i++)
		(*ret)[i] = ((*ret)[i] || !filter->focus.count) && !excluded[i];
	return NULL;
}

/* Start *@selected as all true, unless another filter has made it. */
static struct perun_error *select_all_at_first(bool **selected, size_t count)
{
	if (*selected)
		return NULL;
	TRY(ALLOCATE(*selected, count));
	memset(*selected, true, count);
	return NULL;
}

/* A label names only the innermost task, so regions come first: they hold those inside them. */
static struct perun_error *select_tasks(const pattern_vec *patterns,
					const struct perun_profile *profile, bool **stacks,
					bool **threads)
{
	AUTO_FREE bool *matching = NULL;
	AUTO_FREE bool *inside = NULL;
	bool has_regions = false;
	TRY(select_functions(patterns, profile, &matching));
	for (size_t i = 0; i < profile->functions.count; i++) {
		bool is_region = !strcmp(profile->functions.at[i].object, REGION_OBJECT);
		matching[i] &= is_region;
		has_regions |= is_region;
	}
	if (!has_regions) {
		TRY(select_all_at_first(threads, profile->threads.count));
		for (size_t i = 0; i < profile->threads.count; i++)
			(*threads)[i] &= *profile->threads.at[i].task &&
					 any_matches(patterns, profile->threads.at[i].task);
		return NULL;
	}
	TRY(ALLOCATE(inside, profile->nodes.count));
	TRY(select_all_at_first(stacks, profile->nodes.count));
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.at[i];
		inside[i] = i && (inside[node->parent] || matching[node->function]);
		(*stacks)[i] &= inside[i];
	}
	return NULL;
}

static struct perun_error *check_times(struct perun_builder *builder,
				       const struct perun_profile *profile,
				       const struct slice_costs *slices, const char *option)
{
	if (!profile->samples.count && !slices->knows_any)
		return fail("it has no timed samples; leave out %s", option);
	AUTO_FREE bool *timed = NULL;
	TRY(ALLOCATE(timed, profile->metrics.count));
	if (slices->knows_any)
		memcpy(timed, slices->is_known.at, profile->metrics.count);
	vec_for_each(sample, &profile->samples)
		timed[sample->metric] = true;
	vec_for_each(metric, &profile->metrics)
		if (!timed[metric - profile->metrics.at] && !metric->derived && metric->costs.count)
			TRY(profile_warn(builder->profile,
					 "'%s' has no times, so %s leaves none of it",
					 metric->label, option));
	return NULL;
}

static struct perun_error *shorten_templates(const struct perun_profile *profile,
					     struct string_pool *names, struct function **ret)
{
	SCOPED_VEC byte_vec name = { 0 };
	TRY(ALLOCATE(*ret, profile->functions.count));
	for (size_t i = 0; i < profile->functions.count; i++) {
		(*ret)[i] = profile->functions.at[i];
		TRY(name_without_templates((*ret)[i].name, &name));
		TRY(string_keep(names, span_of_bytes(&name), &(*ret)[i].name));
	}
	return NULL;
}

static struct perun_error *find_recursion(const struct perun_profile *profile,
					  const struct selection *selection, uint32_t **ret)
{
	SCOPED(folded_path) path = { 0 };
	TRY(folded_path_init(&path, profile->functions.count));
	TRY(ALLOCATE(*ret, profile->nodes.count));
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.at[i];
		TRY(folded_path_enter(&path, node.parent, i));
		(*ret)[i] = NONE;
		if ((selection->hidden && selection->hidden[node.function]) ||
		    (profile->functions.at[node.function].inlined &&
		     selection->inlined != INLINED_EXPANDED) ||
		    !strcmp(profile->functions.at[node.function].name, UNKNOWN_FUNCTION))
			continue;
		if (folded_path_fold(&path, node.function))
			(*ret)[i] = path.frames.at[path.length - 1].node;
		else
			TRY(folded_path_push(&path, path.length, node.function));
	}
	return NULL;
}

static struct perun_error *add_selected(const struct filter *filter, struct where *where,
					struct perun_builder *builder,
					const struct perun_profile *profile)
{
	AUTO_FREE bool *threads = NULL;
	AUTO_FREE bool *stacks = NULL;
	AUTO_FREE bool *hidden = NULL;
	bool by_time = filter->by_time || (where && where_uses_time(where));
	SCOPED(slice_costs) slices = { 0 };
	if (filter->by_time && !(where && where_uses_time(where)))
		TRY(slice_costs_find(profile, filter->from, filter->until, &slices));
	if (by_time)
		TRY(check_times(builder, profile, &slices,
				filter->by_time ? "--time" : "the time or CPU in --where"));
	if (filter->expand_inlined && !profile_has_inlined(profile))
		TRY(profile_warn(
			builder->profile,
			"it has no inlined functions; they need a build with -g, and in a distribution's libraries 'import --inline'"));
	if (by_thread(filter))
		TRY(select_threads(filter, profile, &threads));
	if (threads && filter->processes.count)
		TRY(check_pids(builder, profile, threads));
	if (by_stack(filter))
		TRY(select_stacks(filter, profile, &stacks));
	if (filter->tasks.count)
		TRY(select_tasks(&filter->tasks, profile, &stacks, &threads));
	if (filter->hide.count)
		TRY(select_functions(&filter->hide, profile, &hidden));
	struct selection selection = {
		.threads = threads,
		.stacks = stacks,
		.hidden = hidden,
		.inlined = filter->expand_inlined ? INLINED_EXPANDED
			   : filter->keep_inlined ? INLINED_KEPT
						  : INLINED_HIDDEN,
		.by_time = by_time,
		.from = filter->from,
		.until = filter->by_time ? filter->until : INT64_MAX,
		.timed_costs = slices.by_metric.at,
		.accepts = where ? where_accepts : NULL,
		.context = where,
		.accepts_by_stack = where && where_uses_stacks(where),
	};
	SCOPED(string_pool) names = { 0 };
	AUTO_FREE struct function *identities = NULL;
	AUTO_FREE uint32_t *folds_into = NULL;
	if (filter->hide_templates)
		TRY(shorten_templates(profile, &names, &identities));
	if (filter->fold_recursion)
		TRY(find_recursion(profile, &selection, &folds_into));
	selection.identities = identities;
	selection.folds_into = folds_into;
	return builder_add_profile(builder, profile, &selection);
}

struct perun_error *filter_add_profile(const struct filter *filter, struct perun_builder *builder,
				       const struct perun_profile *profile)
{
	if (!filter->where)
		return add_selected(filter, NULL, builder, profile);
	AUTO(perun_profile) *physical = NULL;
	AUTO(where) *where = NULL;
	TRY(error_wrap(where_create(filter->where, filter->metric, profile, !filter->expand_inlined,
				    &where),
		       "--where"));
	/* The cost of a stack is spread over the functions that are inlined into it. */
	if (where_uses_costs(where) && !filter->expand_inlined && profile_has_inlined(profile)) {
		AUTO(perun_builder) *copy = NULL;
		TRY(builder_create(&copy));
		TRY(builder_add_profile(copy, profile, &(struct selection){ 0 }));
		TRY(builder_finish_copy(TAKE(copy), &physical));
		where_free(TAKE(where));
		TRY(where_create(filter->where, filter->metric, profile = physical, true, &where));
	}
	TRY(add_selected(filter, where, builder, profile));
	return where_finish(where, builder->profile);
}
