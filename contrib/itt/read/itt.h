/* What "record" needs of an ITT log. The format "itt" reads one by itself. */
#pragma once

#include "contrib/itt/log.h"
#include "model/profile.h"

/** Make a log whose times count from @start, and whose jitdumps go into @directory. */
struct perun_error *itt_log_create(const char *path, const char *directory, uint64_t start,
				   bool starts_paused) MUST_CHECK;

/** Note when process @pid ended, which it cannot do itself if it is killed. */
void itt_log_note_end(const char *path, int32_t pid, uint64_t time);

/** Add the log to the one run of *@profile, and put each sample below its thread's tasks. */
struct perun_error *itt_log_join(const char *path, struct perun_profile **profile) MUST_CHECK;
