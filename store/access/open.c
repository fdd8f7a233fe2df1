#include "access/open.h"

#include "engine/align.h"
#include "engine/namesakes.h"
#include "engine/query/where.h"
#include "engine/selection.h"

static bool is_empty(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (metric->costs.count)
			return false;
	return profile->nodes.count == 1;
}

static struct perun_error *finish(struct perun_builder *builder, const struct filter *filter,
				  struct perun_profile **ret)
{
	AUTO(perun_profile) *profile = NULL;
	TRY(builder_finish_copy(builder, &profile));
	int64_t duration = vec_last(&profile->runs)->duration;
	if (filter->by_time && filter->from > duration)
		TRY(profile_warn(profile, "--time leaves nothing, as the run lasts %s s",
				 quotient_format(duration / 1000000, 1000).text));
	else if (!filter_is_empty(filter) && is_empty(profile))
		TRY(profile_warn(
			profile,
			"the filters leave nothing; note that a pattern must match a whole name"));
	*ret = TAKE(profile);
	return NULL;
}

/* Takes over @profile. */
static struct perun_error *filter_one(struct perun_profile *profile, const char *name,
				      const struct filter *filter, struct perun_profile **ret)
{
	AUTO(perun_profile) *whole = profile;
	if (filter_is_empty(filter) && !filter->expand_inlined &&
	    (filter->keep_inlined || !profile_has_inlined(whole))) {
		*ret = TAKE(whole);
		return NULL;
	}
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(error_wrap(filter_add_profile(filter, builder, whole), "%s", name));
	perun_profile_free(TAKE(whole));
	return finish(TAKE(builder), filter, ret);
}

static struct perun_error *open_file(const char *path, const struct open_options *options,
				     struct perun_profile **ret)
{
	struct perun_profile *whole = NULL;
	TRY(read_profile(path, &options->read, &whole));
	return filter_one(whole, path, &options->filter, ret);
}

/* A run that failed did only part of the work, and would lower the mean. */
static struct perun_error *drop_failed(struct perun_store *store, run_id_vec *runs, size_t *failed)
{
	size_t kept = 0;
	vec_for_each(id, runs) {
		AUTO(perun_profile) *summary = NULL;
		TRY(store_load_run(store, *id, LOAD_SUMMARY, &summary));
		if (!summary->runs.at[0].failed)
			runs->at[kept++] = *id;
	}
	*failed = runs->count - kept;
	if (kept)
		runs->count = kept;
	return NULL;
}

/** The runs of one collector, which see stacks alike. */
struct collections {
	VEC(struct perun_builder *) builders;
	struct profile_list profiles;
};

static void collections_release(struct collections *all)
{
	vec_for_each(builder, &all->builders)
		perun_builder_free(*builder);
	vec_release(&all->builders);
	profile_list_release(&all->profiles);
}

static struct perun_error *collect(struct collections *all, const struct perun_profile *run,
				   const struct filter *filter)
{
	size_t at = 0;
	while (at < all->builders.count &&
	       strcmp(builder_run(all->builders.at[at])->facts[RUN_SOURCE],
		      run->runs.at->facts[RUN_SOURCE]) != 0)
		at++;
	if (at == all->builders.count) {
		TRY(vec_resize(&all->builders, at + 1));
		TRY(builder_create(&all->builders.at[at]));
	}
	return filter_add_profile(filter, all->builders.at[at], run);
}

static struct perun_error *combine(struct collections *all, const struct filter *filter,
				   struct perun_profile **ret)
{
	if (all->builders.count == 1)
		return finish(TAKE(all->builders.at[0]), filter, ret);
	TRY(vec_resize(&all->profiles.all, all->builders.count));
	for (size_t i = 0; i < all->builders.count; i++)
		TRY(builder_finish_copy(TAKE(all->builders.at[i]), &all->profiles.all.at[i]));
	TRY(complete_from_namesakes(all->profiles.all.at, all->profiles.all.count));
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(add_aligned(builder, all->profiles.all.at, all->profiles.all.count));
	return finish(TAKE(builder), filter, ret);
}

static struct perun_error *load_runs(struct perun_store *store, const char *name,
				     const run_id_vec *runs, const struct open_options *options,
				     struct perun_profile **ret)
{
	const struct filter *filter = &options->filter;
	if (options->totals_suffice && filter_is_empty(filter) && !filter->expand_inlined) {
		TRY(store_load_totals(store, runs, ret));
		if (*ret)
			return NULL;
	}
	bool may_need_times =
		filter->by_time || (filter->where && where_may_use_time(filter->where));
	enum load_depth depth = options->with_streams || may_need_times ? LOAD_ALL : LOAD_TREE;
	if (runs->count == 1) {
		struct perun_profile *whole = NULL;
		TRY(store_load_run(store, runs->at[0], depth, &whole));
		return filter_one(whole, name, &options->filter, ret);
	}
	SCOPED(collections) all = { 0 };
	for (size_t i = 0; i < runs->count; i++) {
		AUTO(perun_profile) *run = NULL;
		progress_update(options->read.progress, name, i, runs->count);
		TRY(store_load_run(store, runs->at[i], depth, &run));
		TRY(error_wrap(collect(&all, run, &options->filter), "%s", name));
	}
	return error_wrap(combine(&all, &options->filter, ret), "%s", name);
}

void profile_list_release(struct profile_list *list)
{
	vec_for_each(profile, &list->all)
		perun_profile_free(*profile);
	vec_release(&list->all);
}

struct perun_error *profile_of_collectors(struct profile_list *list, const char *name,
					  const struct filter *filter, struct perun_profile **ret)
{
	if (list->all.count == 1)
		return filter_one(TAKE(list->all.at[0]), name, filter, ret);
	SCOPED(collections) all = { 0 };
	vec_for_each(profile, &list->all)
		TRY(error_wrap(collect(&all, *profile, filter), "%s", name));
	return error_wrap(combine(&all, filter, ret), "%s", name);
}

static struct perun_error *open_runs(struct perun_store *store, const char *name, run_id_vec *runs,
				     const struct open_options *options, struct perun_profile **ret)
{
	size_t all = runs->count, failed = 0;
	AUTO(perun_profile) *profile = NULL;
	TRY(drop_failed(store, runs, &failed));
	TRY(load_runs(store, name, runs, options, &profile));
	TRY(warn_of_failed_runs(profile, failed, all));
	*ret = TAKE(profile);
	return NULL;
}

bool name_is_path(const char *name)
{
	struct span text = span_of(name);
	return span_is(text, "-") || span_starts(text, "/") || span_starts(text, "./") ||
	       span_starts(text, "../");
}

bool name_may_be_file(const char *name)
{
	return !span_starts(span_of(name), "run:") && !span_starts(span_of(name), "rev:") &&
	       !access(name, F_OK);
}

/* Leaves *@ret NULL if @name stands for the file. */
static struct perun_error *open_stored(struct perun_store *store, const char *name, bool is_file,
				       const struct open_options *options,
				       struct perun_profile **ret)
{
	SCOPED(run_selection) selection = { 0 };
	struct perun_error *error =
		select_runs(store, name, is_file, options->exact_revision, &selection);
	if (options->not_found)
		*options->not_found = selection.not_found;
	if (error || !selection.runs.count)
		return error;
	TRY(open_runs(store, name, &selection.runs, options, ret));
	return selection.warning ? profile_warn(*ret, "%s", selection.warning) : NULL;
}

struct perun_error *profile_open(struct perun_store *store, const char *name,
				 const struct open_options *options, struct perun_profile **ret)
{
	if (options->source)
		return options->source->open(options->source, name, options, ret);
	if (name_is_path(name))
		return open_file(name, options, ret);
	bool is_file = name_may_be_file(name);
	AUTO(perun_profile) *profile = NULL;
	TRY(store_begin_read(store));
	TRY(store_end(store, open_stored(store, name, is_file, options, &profile)));
	if (!profile)
		return open_file(name, options, ret);
	/* A profile is often named after its program, which nobody means to read. */
	struct stat status;
	if (is_file && !stat(name, &status) && S_ISREG(status.st_mode) &&
	    !(status.st_mode & S_IXUSR))
		TRY(profile_warn(profile, "this is the stored profile; for the file, write './%s'",
				 name));
	*ret = TAKE(profile);
	return NULL;
}

struct perun_error *perun_store_load(struct perun_store *store, const char *name,
				     struct perun_profile **ret)
{
	return profile_open(store, name, &(struct open_options){ .with_streams = true }, ret);
}
