#include "cli/ktrace.h"

#include "cli/saving.h"
#include "cli/viewing.h"

#define CHOICE(...) OPTION_IN(ktrace_choices, __VA_ARGS__)

static const struct own_options options = {
	{ "Probes and tasks",
	  (const struct option_spec[]){
		  CHOICE("probe", 0, "PROBE", probes, "see above; may be repeated"),
		  CHOICE("probe-file", 0, "FILE", probe_files,
			 "probes, one a line; may be repeated"),
		  CHOICE("from", 0, "PROFILE", from, "the kernel functions on its stacks"),
		  CHOICE("plan", 0, "FILE", plans, "a saved plan; this kernel may lack some of it"),
		  CHOICE("save-plan", 0, "FILE", save_plan, "save the probes with their kinds"),
		  CHOICE("skip", 0, "GLOB", skip, "do not probe these; may be repeated"),
		  CHOICE("skip-from", 0, "FILE", skip_from,
			 "such globs, one a line, as 'perun advise' writes them"),
		  CHOICE("kind", 0, "KIND", kind,
			 "fentry, kprobe, multi or session; else what suits"),
		  CHOICE("overhead", 0, "P", overhead,
			 "drop hot tiny functions to add at most P percent; 50 if sampled"),
		  CHOICE("max-probes", 0, "N", max_probes,
			 "of a profile's functions, take only the costliest"),
		  CHOICE("frequency", 'F', "HZ", frequency, "samples per second, to find probes"),
		  CHOICE("comm", 0, "NAME", comm, "follow the processes of this name"),
		  CHOICE("cgroup", 0, "DIR", cgroup, "follow the tasks in and below this cgroup"),
		  CHOICE("as-root", 0, NULL, as_root, "do not run COMMAND as the caller of sudo"),
		  CHOICE("timeline", 0, NULL, timeline, "also keep each event, with its time"),
		  CHOICE("verify", 0, "PROPERTY", verify,
			 "monitor it while COMMAND runs, and exit as 'verify' does"),
		  CHOICE("properties", 0, "FILE", properties, "likewise, those in FILE"),
		  CHOICE("buffer", 0, "MIB", buffer, "the size of the timeline's buffer; else 32"),
		  CHOICE("contexts", 0, "N", contexts, "room in the tree; else 262144"),
		  { 0 },
	  } },
	sizeof(struct ktrace_choices),
};

static const struct own_options *own_options(size_t index)
{
	return !index ? &target_options : index == 1 ? &options : NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct ktrace_choices *choices = values_of(arguments, &options)->values;
	const char *others = choices->comm ? choices->comm : choices->cgroup;
	struct recording recording = { .others = others, .as_sudo_user = !choices->as_root };
	if (arguments->dry_run && !others && !arguments->operand_count)
		recording.others = "";
	TRY(check_collector_files(arguments, store));
	TRY(describe_recording(arguments, false, &recording));
	return ktrace_run(arguments, choices, &recording, store, status);
}

static const struct option_group output_options = {
	"Output",
	(const struct option_spec[]){
		OPTION("dry-run", 0, NULL, dry_run,
		       "only list each function's probe, or why it has none"),
		OPTION("json", 0, NULL, json,
		       "write JSON; COMMAND's output goes to standard error"),
		{ 0 },
	},
};

const struct command ktrace_command = {
	.name = "ktrace",
	.operands = "[-- COMMAND [ARGUMENT...]]",
	.summary = "trace a benchmark's calls in the kernel, and store the run",
	.description =
		"Count and time each call of the probed functions by COMMAND and its descendants.\n"
		"Without probes, COMMAND first runs under perf to find them, then once to weigh them.\n"
		"A PROBE is [KIND:]GLOB[@MODULE], inline:[FILE:]GLOB, tracepoint:SYSTEM:GLOB,\n"
		"uprobe:FILE:GLOB or usdt:FILE:PROVIDER:GLOB.",
	.max_operands = SIZE_MAX,
	.runs_program = true,
	.own_options = own_options,
	.groups = { &output_options, &saving_options, &symbol_options, &common_options },
	.run = run,
};
