#include "model/noise.h"

const char *const noise_names[] = { "exact", "sampled", "timed" };
