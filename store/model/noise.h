/* The noise models, as files and reports name them. */
#pragma once

#include "perun.h"

extern const char *const noise_names[PERUN_TIMED + 1];
