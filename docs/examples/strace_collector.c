/* The example collector of docs/extending.md: "record --with strace" counts system calls. */
#include "base/child.h"
#include "record/execution.h"

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	(void)state, (void)values, (void)recording;
	AUTO_FREE char *strace = NULL;
	TRY(find_program("strace", &strace));
	return strace ? NULL : fail("strace is not on PATH; install it");
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	(void)state;
	TRY(execution_file(execution, "calls.txt", &execution->raw_file));
	const char *words[] = { "strace", "-c", "-f", "-o", execution->raw_file, "--" };
	return execution_wrap(execution, words, COUNT_OF(words));
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	(void)state;
	return execution_read(execution, ret);
}

const struct collector strace_collector = {
	.name = "strace",
	.distorts = true,
	.configure = configure,
	.prepare = prepare,
	.read = read_output,
};
