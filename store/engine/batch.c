#include "engine/batch.h"

struct perun_error *batch_start(struct batch *batch)
{
	if (batch->name)
		TRY(store_check_name(batch->name));
	vec_for_each(label, batch->labels)
		if (**label == '=' || !strchr(*label, '='))
			return fail("a label is KEY=VALUE, not '%s'", *label);
	TRY(store_check_writable(batch->store));
	return git_read_head(&batch->head);
}

void batch_clear(struct batch *batch)
{
	vec_for_each(addition, &batch->additions)
		packed_run_free(addition->packed);
	vec_for_each(profile, &batch->profiles)
		perun_profile_free(*profile);
	vec_release(&batch->additions);
	vec_release(&batch->profiles);
}

void batch_release(struct batch *batch)
{
	batch_clear(batch);
	vec_release(&batch->stored);
	figures_release(&batch->figures);
}

static bool has_own_commit(const struct batch *batch, const struct run *run)
{
	return *run->facts[RUN_COMMIT] && !batch->head_is_given;
}

static struct perun_error *describe(const struct batch *batch, struct perun_profile *profile)
{
	struct run *run = profile->runs.at;
	vec_for_each(label, batch->labels) {
		const char *equals = strchr(*label, '=');
		TRY(run_set_label(run, &profile->strings, span_between(*label, equals),
				  span_of(equals + 1)));
	}
	vec_for_each(figure, &batch->figures.all)
		vec_for_each(metric, &profile->metrics)
			if (!strcmp(metric->name, figure->name) &&
			    !strcmp(metric->source, "figure"))
				return fail("it has a figure '%s' already; leave out that --figure",
					    figure->name);
	TRY(add_figures(profile, &batch->figures));
	if (has_own_commit(batch, run))
		return NULL;
	run->dirty = batch->head.dirty;
	return profile_keep(profile, span_of(batch->head.commit), &run->facts[RUN_COMMIT]);
}

struct perun_error *batch_add(struct batch *batch, struct perun_profile *profile,
			      struct span fallback_name)
{
	AUTO(perun_profile) *owned = profile;
	TRY(vec_push(&batch->profiles, profile));
	owned = NULL;
	TRY(vec_resize(&batch->additions, batch->additions.count + 1));
	struct addition *addition = vec_last(&batch->additions);
	if (has_own_commit(batch, profile->runs.at))
		addition->generation = GENERATION_BY_COMMIT;
	TRY(describe(batch, profile));
	addition->name = batch->name;
	if (!addition->name) {
		TRY(profile_keep(profile, fallback_name, &addition->name));
		TRY(error_wrap(store_check_name(addition->name), "give a --name"));
	}
	TRY(packed_run_create(profile, &addition->packed));
	profile_release_columns(profile);
	return NULL;
}

struct perun_error *batch_commit(struct batch *batch)
{
	TRY(vec_reserve(&batch->stored, batch->additions.count));
	TRY(store_write(batch->store, batch->additions.at, batch->additions.count));
	vec_for_each(addition, &batch->additions)
		batch->stored.at[batch->stored.count++] = addition->id;
	return NULL;
}
