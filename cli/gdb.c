#include "cli/gdb.h"

#include "base/child.h"
#include "cli/command.h"
#include "cli/installation.h"

struct perun_error *find_gdb_extension(char **ret)
{
	AUTO_FREE char *gdb = NULL;
	TRY(find_program("gdb", &gdb));
	if (!gdb)
		return fail("gdb is not installed; on Debian, run 'sudo apt install gdb'");
	TRY(own_part("lib/perun/gdb/load.py", ret));
	return access(*ret, R_OK) ? fail("there is no '%s'; run make again", *ret) : NULL;
}

struct gdb_choices {
	const char *pid;
	pattern_vec commands;
	bool batch, has_arguments;
};

static const struct own_options options = {
	{ "Options",
	  (const struct option_spec[]){
		  OPTION_IN(gdb_choices, "pid", 'p', "PID", pid, "attach to this process"),
		  OPTION_IN(gdb_choices, "ex", 0, "COMMAND", commands,
			    "run this command of GDB's; may be repeated"),
		  OPTION_IN(gdb_choices, "batch", 0, NULL, batch, "quit after those commands"),
		  OPTION_IN(gdb_choices, "args", 0, NULL, has_arguments,
			    "the words after PROGRAM are its arguments"),
		  { 0 },
	  } },
	sizeof(struct gdb_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)store, (void)status;
	const struct gdb_choices *choices = values_of(arguments, &options)->values;
	AUTO_FREE char *extension = NULL;
	AUTO_FREE char *attach = NULL;
	TRY(find_gdb_extension(&extension));
	if (arguments->store && setenv("PERUN_STORE", arguments->store, true))
		return &out_of_memory;

	SCOPED_VEC pattern_vec words = { 0 };
	TRY(vec_append(&words, ((const char *[]){ "gdb", "-q", "-ix", extension }), 4));
	if (choices->batch)
		TRY(vec_push(&words, "-batch"));
	if (choices->pid) {
		uint64_t pid;
		if (!span_to_decimal(span_of(choices->pid), &pid) || !pid || pid > INT32_MAX)
			return fail("--pid takes a process id, not '%s'", choices->pid);
		TRY(format_string(&attach, "perun attach %" PRIu64, pid));
		TRY(vec_append(&words, ((const char *[]){ "-ex", attach }), 2));
	}
	vec_for_each(command, &choices->commands)
		TRY(vec_append(&words, ((const char *[]){ "-ex", *command }), 2));
	if (choices->has_arguments)
		TRY(vec_push(&words, "--args"));
	TRY(vec_append(&words, (const char **)arguments->operands, arguments->operand_count));
	TRY(vec_push(&words, NULL));
	execvp("gdb", (char *const *)words.at);
	return fail("cannot run gdb: %m");
}

const struct command gdb_command = {
	.name = "gdb",
	.operands = "[PROGRAM [CORE]]",
	.summary = "start GDB with commands that sample, count and show costs",
	.description =
		"Start GDB with Perun's extension; 'help perun' there lists its commands. All from\n"
		"PROGRAM or '--' on is for GDB, so any of its own options can be given there.",
	.max_operands = SIZE_MAX,
	.runs_program = true,
	.own_options = own_options,
	.groups = { &common_options },
	.run = run,
};
