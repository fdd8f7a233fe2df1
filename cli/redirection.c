#include "cli/redirection.h"

#include <fcntl.h>

#include "cli/viewing.h"

struct perun_error *redirect_output(struct redirection *redirection, int fd)
{
	fflush(stdout);
	redirection->original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	redirection->is_active = redirection->original >= 0;
	return redirection->is_active && dup2(fd, STDOUT_FILENO) >= 0
		       ? NULL
		       : fail("cannot redirect the output: %m");
}

void redirection_release(struct redirection *redirection)
{
	if (!redirection->is_active)
		return;
	fflush(stdout);
	dup2(redirection->original, STDOUT_FILENO);
	close(redirection->original);
	redirection->is_active = false;
}

struct perun_error *run_into_file(const struct command *command, struct arguments *arguments,
				  struct perun_store *store, int *status)
{
	const char *path = arguments->result_file;
	if (arguments->html && strcmp(arguments->html, "-") != 0 && !arguments->json)
		return fail("--html names its own file; leave out --output");
	SCOPED(output_file) file = { 0 };
	SCOPED(redirection) redirection = { 0 };
	TRY(open_output(&file, path, "--output", arguments, store));
	TRY(redirect_output(&redirection, fileno(file.stream)));
	TRY(command->run(arguments, store, status));
	if (fflush(stdout) || ferror(stdout))
		return fail("cannot write '%s': %m", path);
	return output_file_commit(&file);
}
