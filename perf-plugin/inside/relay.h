/* perf takes a pipe that ends within a record for a whole one, so its input goes through us. */
#pragma once

#include "base/common.h"

/** Call it between two records. It does nothing unless standard input is the only pipe to read. */
void relay_start(void);

/** Whether the input has ended within a record. */
bool relay_was_cut(void);
