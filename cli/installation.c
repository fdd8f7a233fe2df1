#include "cli/installation.h"

#include <libgen.h>

struct perun_error *own_program(char **ret)
{
	*ret = realpath("/proc/self/exe", NULL);
	return *ret ? NULL : fail("cannot find this program: %m; mount /proc");
}

struct perun_error *own_part(const char *part, char **ret)
{
	AUTO_FREE char *program = NULL;
	TRY(own_program(&program));
	return format_string(ret, "%s/%s", dirname(dirname(program)), part);
}
