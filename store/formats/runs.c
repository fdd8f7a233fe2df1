#include "formats/runs.h"

#include "model/copy.h"

void run_merger_release(struct run_merger *merger)
{
	perun_profile_free(TAKE(merger->only));
	perun_builder_free(TAKE(merger->builder));
}

struct perun_error *run_merger_take(void *context, struct perun_profile *run)
{
	struct run_merger *merger = context;
	AUTO(perun_profile) *owned = run;
	bool failed = run->runs.at->failed;
	merger->failed += failed;
	if (failed && merger->succeeded)
		return NULL;
	if (!failed && !merger->succeeded++)
		run_merger_release(merger);
	if (!merger->only && !merger->builder) {
		merger->only = TAKE(owned);
		return NULL;
	}
	const struct selection all = { .inlined = INLINED_KEPT };
	if (merger->only) {
		TRY(builder_create(&merger->builder));
		TRY(builder_add_profile(merger->builder, merger->only, &all));
		perun_profile_free(TAKE(merger->only));
	}
	return builder_add_profile(merger->builder, run, &all);
}

struct perun_error *warn_of_failed_runs(struct perun_profile *profile, size_t failed, size_t all)
{
	if (failed == all)
		return profile_warn(profile,
				    "it has only failed runs, which may lack part of the work");
	return failed ? profile_warn(profile, "%zu of its %zu runs failed, and are left out",
				     failed, all)
		      : NULL;
}

struct perun_error *run_merger_finish(struct run_merger *merger, struct perun_profile **ret)
{
	if (merger->builder)
		TRY(builder_finish_copy(TAKE(merger->builder), &merger->only));
	size_t runs = merger->failed + merger->succeeded;
	if (runs > 1)
		TRY(warn_of_failed_runs(merger->only, merger->failed, runs));
	*ret = TAKE(merger->only);
	return NULL;
}
