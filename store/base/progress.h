/* How library code tells its caller that long work is advancing. */
#pragma once

#include "base/common.h"

struct progress {
	/** Called often. @total is 0 when it is not known. */
	void (*update)(struct progress *self, const char *what, uint64_t done, uint64_t total);
};

static inline void progress_update(struct progress *progress, const char *what, uint64_t done,
				   uint64_t total)
{
	if (progress)
		progress->update(progress, what, done, total);
}
