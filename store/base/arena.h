/* Strings that are freed together and never move. All zeros is an empty arena. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct arena {
	struct arena_block *newest;
	char *free;
	size_t room;
};

void arena_release(struct arena *arena);

/** Copy @text and terminate it. */
struct perun_error *arena_copy(struct arena *arena, struct span text, const char **ret) MUST_CHECK;
