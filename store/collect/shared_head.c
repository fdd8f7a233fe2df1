#include "collect/shared_head.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "model/run.h"

struct perun_error *shared_head_write(const char *path, const void *head, size_t head_size,
				      uint64_t file_size)
{
	/* A new file, as processes of an earlier recording may still have the old one mapped. */
	struct stat status;
	if (!lstat(path, &status) && S_ISREG(status.st_mode))
		unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0 || (file_size > head_size && ftruncate(fd, (off_t)file_size)))
		return fail("cannot create '%s': %m", path);
	return error_wrap(write_all(fd, head, head_size), "%s", path);
}

struct perun_error *shared_head_command(char *text, size_t size, const char *const *command)
{
	SCOPED(string_pool) strings = { 0 };
	struct run run = { 0 };
	size_t count = 0;
	while (command[count])
		count++;
	TRY(run_set_command(&run, &strings, command, count));
	snprintf(text, size, "%s", run.facts[RUN_COMMAND]);
	return NULL;
}
