#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "contrib/llvm/read/reader.h"

struct perun_error *tally_create(const char *path, const char *const *command, bool starts_paused)
{
	/* Chunks are mapped, so they begin at the machine's own pages. */
	struct tally_head head = { .version = TALLY_VERSION,
				   .starts_paused = starts_paused,
				   .size = (uint64_t)getpagesize() };
	memcpy(head.magic, TALLY_MAGIC, sizeof(head.magic));
	struct utsname here;
	if (!uname(&here)) {
		snprintf(head.machine, sizeof(head.machine), "%s", here.nodename);
		snprintf(head.kernel, sizeof(head.kernel), "%s", here.release);
		snprintf(head.architecture, sizeof(head.architecture), "%s", here.machine);
	}
	SCOPED(string_pool) strings = { 0 };
	struct run run = { 0 };
	size_t count = 0;
	while (command[count])
		count++;
	TRY(run_set_command(&run, &strings, command, count));
	snprintf(head.command, sizeof(head.command), "%s", run.facts[RUN_COMMAND]);

	/* A new file, as processes of an earlier recording may still have the old one mapped. */
	struct stat status;
	if (!lstat(path, &status) && S_ISREG(status.st_mode))
		unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0 || ftruncate(fd, (off_t)head.size))
		return fail("cannot create '%s': %m", path);
	return error_wrap(write_all(fd, &head, sizeof(head)), "%s", path);
}
