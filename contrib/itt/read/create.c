#include <sys/mman.h>

#include "base/files.h"
#include "base/shared_file.h"
#include "collect/shared_head.h"
#include "contrib/itt/read/itt.h"

struct perun_error *itt_log_create(const char *path, const char *directory, uint64_t start,
				   bool starts_paused)
{
	struct itt_head head = { .shared = shared_head_of(ITT_MAGIC, ITT_VERSION),
				 .starts_paused = starts_paused,
				 .switches = starts_paused,
				 .start = start,
				 .size = (uint64_t)getpagesize() };
	if (!memccpy(head.directory, directory, '\0', sizeof(head.directory)))
		return fail("the path of '%.40s...' is too long; set TMPDIR", directory);

	TRY(shared_head_write(path, &head, sizeof(head), head.size));
	give_to_sudo_user(path);
	return NULL;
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
