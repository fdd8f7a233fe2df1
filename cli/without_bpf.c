#include "base/without.h"
#include "cli/ktrace.h"

const char *ktrace_obstacle(void)
{
	return WITHOUT("ktrace, which is for x86-64,", "libbpf-dev, bpftool and clang");
}

struct perun_error *ktrace_run(struct arguments *arguments, const struct ktrace_choices *choices,
			       const struct recording *recording, struct perun_store *store,
			       int *status)
{
	return fail("%s", ktrace_obstacle());
}
