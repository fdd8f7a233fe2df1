/* The collector "llvm": it runs a program that "perun cc" has built. */
#include "cli/record.h"
#include "contrib/llvm/read/reader.h"

struct llvm_choices {
	const char *tally;
};

static const struct own_options options = {
	{ "With llvm",
	  (const struct option_spec[]){
		  OPTION_IN(llvm_choices, "tally", 0, "FILE", tally,
			    "count in FILE and keep it, for 'perun import'"),
		  { 0 },
	  } },
	sizeof(struct llvm_choices),
};

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct llvm_choices *choices = state;
	*choices = *(const struct llvm_choices *)values;
	return choices->tally && recording_is_series(recording)
		       ? fail("--tally is for a single run")
		       : NULL;
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	const char *path = ((const struct llvm_choices *)state)->tally;
	if (!path)
		TRY(execution_file(execution, "run.tally", &path));
	TRY(tally_create(path, execution->command, execution->recording->start_paused));
	return execution_share_file(execution, TALLY_VARIABLE, path, &execution->raw_file);
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	(void)state;
	return execution_read(execution, ret);
}

const struct collector llvm_collector = {
	.name = "llvm",
	.distorts = true,
	.pauses = true,
	.options = &options,
	.state_size = sizeof(struct llvm_choices),
	.configure = configure,
	.prepare = prepare,
	.read = read_output,
};
