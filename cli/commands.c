#include "cli/command.h"

const struct command *const commands[] = {
	&record_command,
	&ktrace_command,
	&import_command,
	&list_command,
	&log_command,
	&bisect_command,
	&rm_command,
	&report_command,
	&diff_command,
	&check_command,
	&explain_command,
	&verify_command,
	&query_command,
	&sql_command,
	&merge_command,
	&loops_command,
	&paths_command,
	&export_command,
	&fleet_command,
	&gdb_command,
	&callgraph_command,
	&reconstruct_command,
	&cc_command,
	&cxx_command,
	&predict_command,
	&advise_command,
	&fsck_command,
	&doctor_command,
	&completion_command,
	&manual_command,
	NULL,
};

const struct command *nth_command(size_t index)
{
	for (const struct command *const *outer = commands; *outer; outer++) {
		if (!index--)
			return *outer;
		for (const struct command *inner = (*outer)->subcommands; inner && inner->name;
		     inner++)
			if (!index--)
				return inner;
	}
	return NULL;
}

const struct option_group *nth_group(const struct command *command, size_t index)
{
	for (size_t own = 0; command->own_options && command->own_options(own); own++)
		if (!index--)
			return &command->own_options(own)->group;
	return index < COUNT_OF(command->groups) ? command->groups[index] : NULL;
}

const char *last_word(const struct command *command)
{
	const char *space = strchr(command->name, ' ');
	return space ? space + 1 : command->name;
}
