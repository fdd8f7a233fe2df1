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
	if (merger->only) {
		TRY(builder_create(&merger->builder));
		TRY(builder_add_profile(merger->builder, merger->only, &(struct selection){ 0 }));
		perun_profile_free(TAKE(merger->only));
	}
	return builder_add_profile(merger->builder, run, &(struct selection){ 0 });
}

struct perun_error *run_merger_finish(struct run_merger *merger, struct perun_profile **ret)
{
	if (merger->builder)
		TRY(builder_finish_copy(TAKE(merger->builder), &merger->only));
	if (merger->failed && merger->succeeded)
		TRY(profile_warn(merger->only, "%zu of its %zu runs failed, and are left out",
				 merger->failed, merger->failed + merger->succeeded));
	else if (merger->failed > 1)
		TRY(profile_warn(merger->only,
				 "it has only failed runs, which may lack part of the work"));
	*ret = TAKE(merger->only);
	return NULL;
}
