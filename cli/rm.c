#include "cli/command.h"
#include "cli/console.h"
#include "views/amounts.h"

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	size_t removed = 0;
	TRY(store_remove(store, (const char *const *)arguments->operands, arguments->operand_count,
			 arguments->all, &removed));
	say("removed %zu run%s", removed, plural(removed));
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("all", 0, NULL, all, "remove the earlier generations of each name too"),
		{ 0 },
	},
};

const struct command rm_command = {
	.name = "rm",
	.operands = "NAME|NAME~N|run:ID...",
	.summary = "remove profiles or runs",
	.description = "Remove runs from the store, which shrinks. NAME is its newest generation.\n"
		       "If one is not found, none is removed.",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.groups = { &options, &common_options },
	.run = run,
};
