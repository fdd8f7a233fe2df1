#include "cli/saving.h"

#include "cli/console.h"
#include "views/amounts.h"

const struct option_group saving_options = {
	"Saving",
	(const struct option_spec[]){
		OPTION("name", 'n', "NAME", name, "the profile to add to; else the program's name"),
		OPTION("label", 0, "KEY=VALUE", labels, "attach a label; may be repeated"),
		{ 0 },
	},
};

struct perun_error *batch_start(struct batch *batch, const struct arguments *arguments,
				struct perun_store *store)
{
	*batch = (struct batch){ .arguments = arguments, .store = store };
	if (arguments->name)
		TRY(store_check_name(arguments->name));
	vec_for_each(label, &arguments->labels)
		if (**label == '=' || !strchr(*label, '='))
			return fail("--label takes KEY=VALUE, not '%s'", *label);
	TRY(store_check_writable(store));
	return git_read_head(&batch->head);
}

void batch_release(struct batch *batch)
{
	vec_for_each(addition, &batch->additions)
		packed_run_free(addition->packed);
	vec_for_each(profile, &batch->profiles)
		perun_profile_free(*profile);
	vec_release(&batch->additions);
	vec_release(&batch->profiles);
}

static struct perun_error *describe(const struct batch *batch, struct perun_profile *profile)
{
	struct run *run = profile->runs.at;
	vec_for_each(label, &batch->arguments->labels) {
		const char *equals = strchr(*label, '=');
		TRY(run_set_label(run, &profile->strings, span_between(*label, equals),
				  span_of(equals + 1)));
	}
	run->dirty = batch->head.dirty;
	return profile_keep(profile, span_of(batch->head.commit), &run->facts[RUN_COMMIT]);
}

struct perun_error *batch_add(struct batch *batch, struct perun_profile *profile,
			      struct span fallback_name)
{
	AUTO(perun_profile) *owned = profile;
	TRY(vec_push(&batch->profiles, profile));
	owned = NULL;
	TRY(describe(batch, profile));
	TRY(vec_resize(&batch->additions, batch->additions.count + 1));
	struct addition *addition = vec_last(&batch->additions);
	addition->name = batch->arguments->name;
	if (!addition->name) {
		TRY(profile_keep(profile, fallback_name, &addition->name));
		TRY(error_wrap(store_check_name(addition->name), "give a --name"));
	}
	TRY(packed_run_create(profile, &addition->packed));
	profile_release_columns(profile);
	return NULL;
}

static void announce(const struct addition *addition, const struct perun_profile *profile)
{
	const struct metric *metric = profile->metrics.at;
	char samples[64] = "", runs[48] = "";
	if (metric->samples)
		snprintf(samples, sizeof(samples), " in %s sample%s",
			 format_amount((double)metric->samples, "").text,
			 plural((size_t)metric->samples));
	if (addition->siblings > 1)
		snprintf(runs, sizeof(runs), ", which now has %" PRId64 " runs",
			 addition->siblings);
	say_warnings(addition->name, profile);
	if (*addition->change)
		say("%s, so the earlier runs are now '%s~1'", addition->change, addition->name);
	say("stored %srun %" PRId64 " as '%s'%s: %s %s%s",
	    profile->runs.at->failed ? "failed " : "", addition->id, addition->name, runs,
	    metric->label,
	    format_amount((double)metric->total / (double)metric_divisor(metric), metric->unit)
		    .text,
	    samples);
}

struct perun_error *batch_commit(struct batch *batch)
{
	TRY(store_write(batch->store, batch->additions.at, batch->additions.count));
	for (size_t i = 0; i < batch->additions.count; i++)
		announce(&batch->additions.at[i], batch->profiles.at[i]);
	return NULL;
}
