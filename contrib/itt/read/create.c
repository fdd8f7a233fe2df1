#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/shared_file.h"
#include "contrib/itt/read/itt.h"

struct perun_error *itt_log_create(const char *path, const char *directory, uint64_t start,
				   bool starts_paused)
{
	struct itt_head head = { .version = ITT_VERSION,
				 .starts_paused = starts_paused,
				 .switches = starts_paused,
				 .start = start,
				 .size = (uint64_t)getpagesize() };
	memcpy(head.magic, ITT_MAGIC, sizeof(head.magic));
	if (!memccpy(head.directory, directory, '\0', sizeof(head.directory)))
		return fail("the path of '%.40s...' is too long; set TMPDIR", directory);

	/* A new file, as processes of an earlier recording may still have the old one mapped. */
	struct stat status;
	if (!lstat(path, &status) && S_ISREG(status.st_mode))
		unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0 || ftruncate(fd, (off_t)head.size))
		return fail("cannot create '%s': %m", path);
	give_to_sudo_user(path);
	return error_wrap(write_all(fd, &head, sizeof(head)), "%s", path);
}

void itt_log_note_end(const char *path, int32_t pid, uint64_t time)
{
	struct itt_head *head = shared_file_map(path, 0, sizeof(*head));
	if (!head)
		return;
	head->pid = pid;
	head->end = time - head->start;
	munmap(head, sizeof(*head));
}
