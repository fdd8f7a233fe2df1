#include <stdio.h>
#include <sys/utsname.h>

#include "collect/shared_head.h"
#include "contrib/llvm/read/reader.h"

struct perun_error *tally_create(const char *path, const char *const *command, bool starts_paused)
{
	/* Chunks are mapped, so they begin at the machine's own pages. */
	struct tally_head head = { .shared = shared_head_of(TALLY_MAGIC, TALLY_VERSION),
				   .starts_paused = starts_paused,
				   .size = (uint64_t)getpagesize() };
	struct utsname here;
	if (!uname(&here)) {
		snprintf(head.machine, sizeof(head.machine), "%s", here.nodename);
		snprintf(head.kernel, sizeof(head.kernel), "%s", here.release);
		snprintf(head.architecture, sizeof(head.architecture), "%s", here.machine);
	}
	TRY(shared_head_command(head.command, sizeof(head.command), command));
	return shared_head_write(path, &head, sizeof(head), head.size);
}
