#include "cli/record.h"

#include "cli/console.h"
#include "cli/receipt.h"
#include "cli/redirection.h"
#include "cli/saving.h"
#include "cli/viewing.h"

struct record_choices {
	const char *with, *versus;
	pattern_vec commits;
	bool start_paused;
};

static const struct own_options options = {
	{ "Options",
	  (const struct option_spec[]){
		  OPTION_IN(
			  record_choices, "with", 0, "COLLECTOR,...", with,
			  "perf (default), time, itt, llvm, valgrind, heap, gdb, callgrind, cachegrind, massif, dhat, memcheck"),
		  OPTION_IN(record_choices, "versus", 0, "NAME", versus,
			    "take turns with the command after '" SEPARATOR "', stored as NAME"),
		  OPTION_IN(record_choices, "commit", 0, "REV", commits,
			    "the commit that is measured; else HEAD; a second is for --versus"),
		  OPTION_IN(record_choices, "start-paused", 0, NULL, start_paused,
			    "with perf, valgrind, llvm or itt: count nothing until resumed"),
		  { 0 },
	  } },
	sizeof(struct record_choices),
};

static const struct own_options *own_options(size_t index)
{
	if (index == 1)
		return &target_options;
	index -= index > 1;
	for (const struct collector *const *row = collectors; index && *row; row++)
		if ((*row)->options && (row == collectors || row[-1]->options != (*row)->options) &&
		    !--index)
			return (*row)->options;
	return index ? NULL : &options;
}

static bool uses_options(const struct plan *plan, const struct own_options *group)
{
	for (const struct collector *const *row = collectors; *row; row++)
		if ((*row)->options == group && plan_has(plan, *row))
			return true;
	return false;
}

static struct perun_error *configure(const struct arguments *arguments,
				     const struct recording *recording, struct plan *plan)
{
	for (const struct collector *const *row = collectors; *row; row++) {
		const char *given =
			(*row)->options ? values_of(arguments, (*row)->options)->given : NULL;
		if (given && !uses_options(plan, (*row)->options))
			return fail("--%s is an option of %s; add that to --with", given,
				    (*row)->name);
	}
	vec_for_each(step, &plan->steps) {
		vec_for_each(member, &step->members) {
			const struct collector *row = member->collector;
			if (!row->attaches && (recording->pids || recording->all_cpus))
				return fail("--with %s goes with neither --pid nor --all-cpus",
					    row->name);
			if (!row->pauses && recording->start_paused && !step_is_steered(step))
				return fail("--with %s cannot --start-paused", row->name);
			const void *values =
				row->options ? values_of(arguments, row->options)->values : NULL;
			if (row->configure)
				TRY(row->configure(member->state, values, recording));
		}
	}
	return NULL;
}

static bool is_brief(const struct plan *plan)
{
	vec_for_each(step, &plan->steps)
		vec_for_each(member, &step->members)
			if (!member->collector->is_brief ||
			    !member->collector->is_brief(member->state))
				return false;
	return true;
}

static struct perun_error *find_commits(const pattern_vec *revisions, size_t sides,
					struct git_head ret[2])
{
	if (revisions->count && revisions->count != MAX(sides, 1))
		return fail("give one --commit for each command");
	for (size_t i = 0; i < revisions->count; i++)
		TRY(head_of_revision(revisions->at[i], &ret[i]));
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct record_choices *choices = values_of(arguments, &options)->values;
	struct recording recording = { .start_paused = choices->start_paused };
	SCOPED(plan) plan = { 0 };
	TRY(check_collector_files(arguments, store));
	TRY(plan_make(&plan, collectors, choices->with ? choices->with : "perf"));
	TRY(describe_recording(arguments, choices->versus, &recording));
	TRY(configure(arguments, &recording, &plan));

	struct series_request request = {
		&recording, &plan, { arguments->name, choices->versus }, &arguments->figures
	};
	TRY(check_series(&request));
	struct git_head heads[2];
	TRY(find_commits(&choices->commits, recording.command_count, heads));
	request.heads = choices->commits.count ? heads : NULL;
	SCOPED(batch) batch = { store, arguments->name, .labels = &arguments->labels };
	TRY(batch_start(&batch));
	if (!recording.command_count && !recording.duration && !is_brief(&plan))
		say("recording until Ctrl-C");
	SCOPED(redirection) redirection = { 0 };
	if (arguments->json)
		TRY(redirect_output(&redirection, STDERR_FILENO));
	TRY(record_series(&request, &batch, status));
	redirection_release(&redirection);
	return print_added(arguments, store, &batch.stored);
}

static const struct option_group output_options = {
	"Output",
	(const struct option_spec[]){
		OPTION("json", 0, NULL, json,
		       "write JSON; COMMAND's output goes to standard error"),
		{ 0 },
	},
};

const struct command record_command = {
	.name = "record",
	.operands = "[-- COMMAND [ARGUMENT...] [" SEPARATOR " COMMAND...]]",
	.summary = "run a program under a profiler, and store the run",
	.description =
		"Record COMMAND, running processes or the whole system, and store the run. If\n"
		"COMMAND fails, the run is marked failed and its exit status is passed on.\n"
		"A --figure can come from the output: 'speed=/([0-9.]+) ops/ ops/s higher'.",
	.max_operands = SIZE_MAX,
	.runs_program = true,
	.own_options = own_options,
	.groups = { &output_options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
