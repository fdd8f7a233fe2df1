/* Passes one of a program's output streams on, and keeps a copy in a file. */
#pragma once

#include "base/error.h"

/** All zeros is one that is not in use. */
struct relay {
	int program_end, our_end, copy; /* 0 when closed */
	int destination;
	char *path; /* of the copy */
};

struct perun_error *relay_open(struct relay *relay, int destination,
			       const char *directory) MUST_CHECK;
void relay_release(struct relay *relay);

/** Call once the program has its end. */
void relay_hand_over(struct relay *relay);

/** Pass on what has been written so far. */
struct perun_error *relay_pump(struct relay *relay) MUST_CHECK;
