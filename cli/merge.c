#include "cli/console.h"
#include "cli/receipt.h"
#include "cli/viewing.h"
#include "engine/metric_choice.h"
#include "engine/selection.h"
#include "views/amounts.h"

struct members {
	VEC(struct perun_profile *) profiles;
	VEC(struct addition) additions;
	run_id_vec taken;
};

static void members_release(struct members *members)
{
	vec_for_each(addition, &members->additions)
		packed_run_free(addition->packed);
	vec_for_each(profile, &members->profiles)
		perun_profile_free(*profile);
	vec_release(&members->profiles);
	vec_release(&members->additions);
	vec_release(&members->taken);
}

/* Pack the run that was loaded last. */
static struct perun_error *pack(struct members *members, const char *name)
{
	struct perun_profile *profile = *vec_last(&members->profiles);
	TRY(vec_push(&members->additions,
		     (struct addition){ .name = name,
					.generation = members->additions.count ? GENERATION_SAME
									       : GENERATION_NEW }));
	TRY(packed_run_create(profile, &vec_last(&members->additions)->packed));
	profile_release_columns(profile);
	return NULL;
}

static bool is_taken(const struct members *members, int64_t run)
{
	vec_for_each(taken, &members->taken)
		if (*taken == run)
			return true;
	return false;
}

static struct perun_error *add_stored(struct members *members, struct perun_store *store,
				      const char *name, const struct arguments *arguments,
				      bool *is_file)
{
	SCOPED(run_selection) selection = { 0 };
	TRY(select_runs(store, name, *is_file, false, &selection));
	*is_file = !selection.runs.count;
	if (selection.warning)
		say("warning: %s: %s", name, selection.warning);
	vec_for_each(run, &selection.runs) {
		if (is_taken(members, *run))
			continue;
		TRY(vec_push(&members->taken, *run));
		TRY(vec_push(&members->profiles, NULL));
		TRY(store_load_run(store, *run, LOAD_ALL, vec_last(&members->profiles)));
		TRY(pack(members, arguments->name));
	}
	return NULL;
}

struct file_member {
	struct members *members;
	const char *name;
};

static struct perun_error *add_file_run(void *context, struct perun_profile *run)
{
	const struct file_member *file = context;
	AUTO(perun_profile) *owned = run;
	TRY(vec_push(&file->members->profiles, NULL));
	*vec_last(&file->members->profiles) = TAKE(owned);
	return pack(file->members, file->name);
}

static struct perun_error *add_member(struct members *members, struct perun_store *store,
				      const char *name, const struct arguments *arguments)
{
	bool is_file = name_may_be_file(name);
	if (!name_is_path(name)) {
		TRY(store_begin_read(store));
		TRY(store_end(store, add_stored(members, store, name, arguments, &is_file)));
		if (!is_file)
			return NULL;
	}
	struct file_member file = { members, arguments->name };
	return read_runs(name, &arguments->open.read, &(struct run_sink){ add_file_run, &file });
}

/* Runs with a metric in two units could be stored, but never opened together. */
static struct perun_error *list_all_metrics(const struct members *members, char **ret)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	uint32_t id;
	vec_for_each(profile, &members->profiles)
		vec_for_each(metric, &(*profile)->metrics)
			TRY(builder_metric(builder, metric, &id));
	TRY(profile_sum_up(builder->profile));
	return list_metrics(builder->profile, ret);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	if (!arguments->name)
		return fail("give the merged profile a --name");
	TRY(store_check_name(arguments->name));
	TRY(store_check_writable(store));
	SCOPED(members) members = { 0 };
	AUTO_FREE char *metrics = NULL;
	for (char **name = arguments->operands; *name; name++)
		TRY(add_member(&members, store, *name, arguments));
	TRY(list_all_metrics(&members, &metrics));
	TRY(store_write(store, members.additions.at, members.additions.count));
	if (*members.additions.at->change)
		say("the earlier runs of that name are now '%s~1'", arguments->name);
	say("merged %zu run%s into '%s', with %s", members.additions.count,
	    plural(members.additions.count), arguments->name, metrics);
	return print_written(arguments, store, members.additions.at, members.additions.count);
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("name", 'n', "NAME", name, "the profile to make"),
		JSON_OPTION,
		{ 0 },
	},
};

const struct command merge_command = {
	.name = "merge",
	.operands = "--name NAME PROFILE...",
	.summary = "make one profile with the metrics of several",
	.description =
		"Copy the runs of each PROFILE into one profile, which opens as one tree with a\n"
		"column for each metric. Runs that share a metric give its mean.\n" PROFILE_HELP,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.groups = { &options, &symbol_options, &common_options },
	.run = run,
};
