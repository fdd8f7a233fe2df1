#include "base/cpu.h"

#include "base/input.h"

static struct perun_error *read_model(char **ret)
{
	AUTO(input) *input = NULL;
	TRY(input_open("/proc/cpuinfo", NULL, &input));
	for (struct span line;;) {
		TRY(input_line(input, &line));
		if (!line.at)
			return NULL;
		if (span_drop_prefix(&line, "model name\t: "))
			return (*ret = strndup(line.at, line.length)) ? NULL : &out_of_memory;
	}
}

struct perun_error *cpu_model(char **ret)
{
	*ret = NULL;
	return error_forgive(read_model(ret));
}
